// SPDX-License-Identifier: MIT
/* What follows from a type's pieces: its bounds, its layout, and where its elements fall. */
#include "lib/mpi/type/typemap.h"

#include <stdlib.h>

int typemap_start(struct datatype *type, size_t capacity)
{
	type->data = type->lb_markers = type->ub_markers = NO_RANGE;
	type->alignment = 1;
	type->dense = true;
	type->pieces = capacity ? reallocarray(NULL, capacity, sizeof(*type->pieces)) : NULL;
	return type->pieces || !capacity ? MPI_SUCCESS : fail_memory();
}

/* typemap_finish() reports what does not fit. */
static MPI_Aint to_aint(struct datatype *type, int128 value)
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
	int128 first = piece->offset, last = first + (int128)(piece->count - 1) * piece->stride;

	if (is_empty(inner))
		return;
	inner.low = to_aint(type, inner.low + (first < last ? first : last));
	inner.high = to_aint(type, inner.high + (first < last ? last : first));
	*range = hull(*range, inner);
}

static bool continues_densely(const struct datatype *type, const struct piece *piece)
{
	const struct datatype *inner = piece->type;

	return inner->dense && (piece->count == 1 || piece->stride == inner->size) &&
	       (!type->size || (int128)piece->offset + inner->true_lb == type->data.high);
}

static void add_data(struct datatype *type, const struct piece *piece)
{
	struct datatype *inner = piece->type;
	int128 count = piece->count;

	type->pads |= inner->pads;
	type->dense &= continues_densely(type, piece);
	type->element = !type->size || type->element == inner->element ? inner->element : NULL;
	cover(type, &type->data, piece, inner->data);
	type->size = to_aint(type, type->size + count * inner->size);
	type->nr_basics = to_aint(type, type->nr_basics + count * inner->nr_basics);
	type->external_size = to_aint(type, type->external_size + count * inner->external_size);
	if (inner->alignment > type->alignment)
		type->alignment = inner->alignment;
	if (inner->depth >= type->depth)
		type->depth = inner->depth + 1;
	type->pieces[type->nr_pieces++] = *piece;
	datatype_get(inner);
}

void typemap_add(struct datatype *type, int128 offset, MPI_Count count, int128 stride,
		 struct datatype *inner)
{
	struct piece piece = { .count = count, .type = inner };

	/* Even an empty type says what it would be made of. */
	if (!type->size && !type->element)
		type->element = inner->element;
	if (!count)
		return;
	piece.offset = to_aint(type, offset);
	piece.stride = count > 1 ? to_aint(type, stride) : 0;
	cover(type, &type->lb_markers, &piece, inner->lb_markers);
	cover(type, &type->ub_markers, &piece, inner->ub_markers);
	if (inner->size)
		add_data(type, &piece);
}

void typemap_resize(struct datatype *type, MPI_Aint lb, int128 extent)
{
	MPI_Aint ub = to_aint(type, lb + extent);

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
	int128 extent;

	if (is_empty(all))
		return;
	type->lb = is_empty(type->lb_markers) ? all.low : type->lb_markers.low;
	if (is_empty(type->ub_markers))
		extent = ((int128)all.high - type->lb + alignment - 1) & -alignment;
	else
		extent = (int128)type->ub_markers.high - type->lb;
	type->extent = to_aint(type, extent);
	to_aint(type, type->lb + extent);
	if (!type->size)
		return;
	type->true_lb = type->data.low;
	type->true_extent = to_aint(type, (int128)type->data.high - type->data.low);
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
	int128 result = 0;

	if (!type->size)
		return left ? -1 : 0;
	for (;;) {
		const struct piece *piece = type->pieces;

		result += (int128)(left / measure(type, from)) * measure(type, to);
		left %= measure(type, from);
		if (!left || !piece)
			return left || result > INT64_MAX ? -1 : (MPI_Count)result;
		for (; left >= piece->count * measure(piece->type, from); piece++) {
			left -= piece->count * measure(piece->type, from);
			result += (int128)piece->count * measure(piece->type, to);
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
