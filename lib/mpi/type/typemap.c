// SPDX-License-Identifier: MIT
/* What follows from a type's pieces: its bounds, its layout, and where its elements fall. */
#include "lib/mpi/type/typemap.h"

#include <stdlib.h>

int typemap_start(struct datatype *type, size_t room)
{
	type->data = type->lb_markers = type->ub_markers = NO_RANGE;
	type->alignment = 1;
	type->dense = true;
	type->pieces = room ? reallocarray(NULL, room, sizeof(*type->pieces)) : NULL;
	return type->pieces || !room ? MPI_SUCCESS : fail_memory();
}

/* typemap_finish() reports what does not fit. */
static MPI_Aint narrow(struct datatype *type, wide_int value)
{
	type->overflowed |= value != (MPI_Aint)value;
	return (MPI_Aint)value;
}

static bool is_empty(struct range range)
{
	return range.low > range.high;
}

static struct range hull(struct range a, struct range b)
{
	return (struct range){ a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high };
}

/* Widens @range to take in @inner, at each repetition of @piece. */
static void cover(struct datatype *type, struct range *range, const struct piece *piece,
		  struct range inner)
{
	wide_int first = piece->offset, last = first + (wide_int)(piece->count - 1) * piece->stride;

	if (is_empty(inner))
		return;
	inner.low = narrow(type, inner.low + (first < last ? first : last));
	inner.high = narrow(type, inner.high + (first < last ? last : first));
	*range = hull(*range, inner);
}

static bool continues_densely(const struct datatype *type, const struct piece *piece)
{
	const struct datatype *inner = piece->type;

	return inner->dense && (piece->count == 1 || piece->stride == inner->size) &&
	       (!type->size || (wide_int)piece->offset + inner->true_lb == type->data.high);
}

static void add_data(struct datatype *type, const struct piece *piece)
{
	struct datatype *inner = piece->type;
	wide_int count = piece->count;

	type->pads |= inner->pads;
	type->dense &= continues_densely(type, piece);
	type->element = !type->size || type->element == inner->element ? inner->element : NULL;
	cover(type, &type->data, piece, inner->data);
	type->size = narrow(type, type->size + count * inner->size);
	type->nr_basics = narrow(type, type->nr_basics + count * inner->nr_basics);
	type->external_size = narrow(type, type->external_size + count * inner->external_size);
	if (inner->alignment > type->alignment)
		type->alignment = inner->alignment;
	if (inner->depth >= type->depth)
		type->depth = inner->depth + 1;
	type->pieces[type->nr_pieces++] = *piece;
	datatype_hold(inner);
}

void typemap_add(struct datatype *type, wide_int offset, MPI_Count count, wide_int stride,
		 struct datatype *inner)
{
	struct piece piece = { .count = count, .type = inner };

	/* Even an empty type says what it would be made of. */
	if (!type->size && !type->element)
		type->element = inner->element;
	if (!count)
		return;
	piece.offset = narrow(type, offset);
	piece.stride = count > 1 ? narrow(type, stride) : 0;
	cover(type, &type->lb_markers, &piece, inner->lb_markers);
	cover(type, &type->ub_markers, &piece, inner->ub_markers);
	if (inner->size)
		add_data(type, &piece);
}

void typemap_resize(struct datatype *type, MPI_Aint lb, wide_int extent)
{
	MPI_Aint ub = narrow(type, lb + extent);

	type->lb_markers = (struct range){ lb, lb };
	type->ub_markers = (struct range){ ub, ub };
}

/*
 * Markers win over data. Without an upper one, a struct's extent is padded to the strictest
 * alignment. The standard would pad a misaligned vector too; programs built for MPICH expect not.
 */
static void set_bounds(struct datatype *type)
{
	struct range all = hull(type->data, hull(type->lb_markers, type->ub_markers));
	MPI_Aint alignment = type->pads ? type->alignment : 1;
	wide_int extent;

	if (is_empty(all))
		return;
	type->lb = is_empty(type->lb_markers) ? all.low : type->lb_markers.low;
	if (is_empty(type->ub_markers))
		extent = ((wide_int)all.high - type->lb + alignment - 1) & -alignment;
	else
		extent = (wide_int)type->ub_markers.high - type->lb;
	type->extent = narrow(type, extent);
	narrow(type, type->lb + extent);
	if (!type->size)
		return;
	type->true_lb = type->data.low;
	type->true_extent = narrow(type, (wide_int)type->data.high - type->data.low);
}

/* PAMI's offsets count from where the last piece has ended, and wrap. */
static int fill_layout(const struct datatype *type)
{
	const struct datatype *element = type->size ? type->element : NULL;
	size_t atom = element && element->size == element->extent ? element->size : 1;
	size_t position = 0;

	for (size_t i = 0; i < type->nr_pieces; i++) {
		const struct piece *piece = &type->pieces[i];
		int err = pami_code(PAMI_Type_add_typed(type->layout, piece->type->layout,
							piece->offset - position, piece->count,
							piece->stride));

		if (err)
			return err;
		position = piece->offset + (size_t)piece->count * piece->stride;
	}
	return pami_code(PAMI_Type_add_simple(type->layout, 0, type->extent - position, 0, 0)) ?:
	       pami_code(PAMI_Type_complete(type->layout, atom));
}

int typemap_finish(struct datatype *type)
{
	set_bounds(type);
	if (type->overflowed)
		return fail(MPI_ERR_ARG, "the new type's size or bounds do not fit in an MPI_Aint");
	return pami_code(PAMI_Type_create(&type->layout)) ?: fill_layout(type);
}

enum measure { IN_BYTES, IN_BASICS };

static MPI_Count measure(const struct datatype *type, enum measure unit)
{
	return unit == IN_BYTES ? type->size : type->nr_basics;
}

/* Takes whole instances, then whole pieces, and goes down into the piece in which @left ends. */
static MPI_Count convert(const struct datatype *type, MPI_Count left, enum measure from,
			 enum measure to)
{
	wide_int result = 0;

	if (!type->size)
		return left ? -1 : 0;
	for (;;) {
		const struct piece *piece = type->pieces;

		result += (wide_int)(left / measure(type, from)) * measure(type, to);
		left %= measure(type, from);
		if (!left || !piece)
			return left || result > INT64_MAX ? -1 : (MPI_Count)result;
		for (; left >= piece->count * measure(piece->type, from); piece++) {
			left -= piece->count * measure(piece->type, from);
			result += (wide_int)piece->count * measure(piece->type, to);
		}
		type = piece->type;
	}
}

MPI_Count typemap_basics_in(const struct datatype *type, MPI_Count bytes)
{
	return convert(type, bytes, IN_BYTES, IN_BASICS);
}

MPI_Count typemap_bytes_of(const struct datatype *type, MPI_Count basics)
{
	return convert(type, basics, IN_BASICS, IN_BYTES);
}
