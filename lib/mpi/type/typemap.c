// SPDX-License-Identifier: MIT
/* What follows from a type's pieces: its bounds, its layout, and where its elements fall. */
#include "lib/mpi/type/typemap.h"

#include <stdlib.h>

#include "lib/pami/private.h"
#include "lib/util/spare.h"

#define ARRAYS_PER_BATCH 64

static struct spare spare_pieces;

int typemap_start(struct datatype *type, size_t capacity)
{
	type->data = type->lb_markers = type->ub_markers = NO_RANGE;
	type->alignment = 1;
	type->dense = true;
	type->pieces = capacity ? &type->only_piece : NULL;
	if (capacity > 1)
		type->pieces = capacity > PTRDIFF_MAX / sizeof(struct piece) ?
				       NULL :
				       spare_malloc(&spare_pieces, capacity * sizeof(struct piece));
	return type->pieces || !capacity ? MPI_SUCCESS : fail_memory();
}

void typemap_free(struct datatype *type)
{
	if (type->layout)
		PAMI_Type_destroy(&type->layout);
	if (type->pieces != &type->only_piece)
		spare_free(&spare_pieces, type->pieces, type->nr_pieces * sizeof(struct piece));
}

static bool is_empty(struct range range)
{
	return range.low > range.high;
}

static struct range hull(struct range a, struct range b)
{
	return (struct range){ a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high };
}

/* Where the instances of one inner type lie. */
struct placing {
	int128 low, high; /* the least and the greatest offset */
	int128 count;
	bool is_dense; /* each begins where the one before it ends */
};

/* Widens @range to take in @inner at each instance. */
static always_inline void cover(struct datatype *type, struct range *range,
				const struct placing *placing, struct range inner)
{
	if (is_empty(inner))
		return;
	inner.low = to_aint(type, inner.low + placing->low);
	inner.high = to_aint(type, inner.high + placing->high);
	*range = hull(*range, inner);
}

static void add_data(struct datatype *type, const struct placing *placing,
		     const struct datatype *inner)
{
	int128 count = to_aint(type, placing->count);

	type->pads |= inner->pads;
	type->dense &= inner->dense && placing->is_dense &&
		       (!type->size || placing->low + inner->true_lb == type->data.high);
	type->element = !type->size || type->element == inner->element ? inner->element : NULL;
	cover(type, &type->data, placing, inner->data);
	type->size = to_aint(type, type->size + count * inner->size);
	type->nr_basics = to_aint(type, type->nr_basics + count * inner->nr_basics);
	type->external_size = to_aint(type, type->external_size + count * inner->external_size);
	if (inner->alignment > type->alignment)
		type->alignment = inner->alignment;
	if (inner->depth >= type->depth)
		type->depth = inner->depth + 1;
}

static struct placing placing_of(const struct piece *pieces, size_t nr_pieces, MPI_Count size)
{
	struct placing placing = { pieces->offset, pieces->offset, 0, true };

	for (const struct piece *piece = pieces; piece < pieces + nr_pieces; piece++) {
		int128 first = piece->offset,
		       last = first + (int128)(piece->count - 1) * piece->stride;
		int128 low = piece->stride < 0 ? last : first,
		       high = piece->stride < 0 ? first : last;

		placing.is_dense = placing.is_dense &&
				   (piece->count == 1 || piece->stride == size) &&
				   (piece == pieces || first == placing.high + size);
		placing.low = low < placing.low ? low : placing.low;
		placing.high = high > placing.high ? high : placing.high;
		placing.count += piece->count;
	}
	return placing;
}

void typemap_add_written(struct datatype *type, size_t nr_pieces, struct datatype *inner)
{
	struct placing placing;

	/* Even an empty type says what it would be made of. */
	if (!type->size && !type->element)
		type->element = inner->element;
	if (!nr_pieces)
		return;
	placing = placing_of(type->pieces + type->nr_pieces, nr_pieces, inner->size);
	cover(type, &type->lb_markers, &placing, inner->lb_markers);
	cover(type, &type->ub_markers, &placing, inner->ub_markers);
	if (!inner->size)
		return;
	add_data(type, &placing, inner);
	type->nr_pieces += nr_pieces;
	for (size_t i = 0; !inner->predefined && i < nr_pieces; i++)
		datatype_get(inner);
}

void typemap_add(struct datatype *type, int128 offset, MPI_Count count, int128 stride,
		 struct datatype *inner)
{
	typemap_add_written(type, typemap_write(type, 0, offset, count, stride, inner), inner);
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

/* True for a derived type that is just an array of a named one. */
static bool is_plain_array(const struct datatype *type)
{
	return !type->named && type->size && type->dense && type->extent == type->size &&
	       !type->true_lb && type->element && type->element->simple;
}

static int add_to_layout(pami_type_t layout, const struct piece *piece, size_t offset)
{
	const struct datatype *inner = piece->type;

	if (!is_plain_array(inner))
		return pami_code(PAMI_Type_add_typed(layout, inner->layout, offset, piece->count,
						     piece->stride));
	return pami_code(softmu_type_add_arrays(layout, inner->element->layout, inner->size, offset,
						piece->count, piece->stride));
}

/* True if the type is a list of arrays of one named type, as most indexed types are. */
static bool is_list_of_arrays(const struct datatype *type)
{
	const struct piece *piece = type->pieces, *end = piece + type->nr_pieces;

	if (type->nr_pieces < 2 || !type->element || !type->element->simple)
		return false;
	while (piece < end && piece->type == type->element &&
	       (piece->count == 1 || piece->stride == type->element->size))
		piece++;
	return piece == end;
}

static int add_arrays_to_layout(pami_type_t layout, const struct datatype *type)
{
	const struct piece *piece = type->pieces;
	struct iovec batch[ARRAYS_PER_BATCH];
	int err = MPI_SUCCESS;

	for (size_t left = type->nr_pieces, count; !err && left; left -= count) {
		count = min_size(left, ARRAYS_PER_BATCH);
		for (size_t i = 0; i < count; i++, piece++)
			batch[i] = (struct iovec){ pointer_to(piece->offset),
						   piece->count * type->element->size };
		err = pami_code(
			softmu_type_add_list(layout, type->element->layout, batch, count, left));
	}
	return err;
}

/* PAMI's offsets count from where the last piece has ended, and wrap. */
static int build_layout(const struct datatype *type, pami_type_t *layout)
{
	const struct datatype *element = type->size ? type->element : NULL;
	size_t atom = element && element->size == element->extent ? element->size : 1;
	bool is_list = is_list_of_arrays(type);
	size_t position = 0;
	int err = pami_code(PAMI_Type_create(layout));

	if (!err && is_list)
		err = add_arrays_to_layout(*layout, type);
	for (size_t i = 0; !err && !is_list && i < type->nr_pieces; i++) {
		const struct piece *piece = &type->pieces[i];

		err = add_to_layout(*layout, piece, piece->offset - position);
		position = piece->offset + (size_t)piece->count * piece->stride;
	}
	return err ?: pami_code(PAMI_Type_add_simple(*layout, 0, type->extent - position, 0, 0)) ?:
	       pami_code(PAMI_Type_complete(*layout, atom));
}

int typemap_finish(struct datatype *type)
{
	set_bounds(type);
	if (type->overflowed)
		return fail(MPI_ERR_ARG, "the new type's size or bounds do not fit in an MPI_Aint");
	return is_plain_array(type) ? MPI_SUCCESS : build_layout(type, &type->layout);
}

pami_type_t datatype_layout(struct datatype *type)
{
	pami_type_t layout = smp_load_acquire(&type->layout), first = NULL; /* pairs with LAYOUT */

	if (layout)
		return layout;
	/* LAYOUT, pairs with the load above in another thread. */
	if (!build_layout(type, &layout) && try_cmpxchg(&type->layout, &first, layout))
		return layout;
	if (layout)
		PAMI_Type_destroy(&layout);
	return first;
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
