// SPDX-License-Identifier: MIT
/* The constructors that list or repeat blocks. */
#include <limits.h>

#include "lib/mpi/type/calls.h"
#include "lib/mpi/type/typemap.h"

#define CONTIGUOUS_RECIPE(count, type) \
	((struct recipe){ MPI_COMBINER_CONTIGUOUS, { NUMBERS(COUNTS, count) }, .old = (type) })

static int repeat_as(const struct recipe *recipe, MPI_Count count, struct datatype *old,
		     struct datatype **newtype)
{
	struct datatype *type;
	int err = datatype_create(1, &type);

	if (err)
		return err;
	typemap_add(type, 0, count, old->extent, old);
	return datatype_publish(type, recipe, newtype);
}

/*
 * MPI-3.1, which is the version that we report, cannot decode a count beyond an int. So such a type
 * decodes as a struct of a vector and the remainder, which is what mpi4py expects of that version.
 */
static int repeat_in_two_parts(MPI_Count count, struct datatype *old, struct datatype **newtype)
{
	MPI_Count rest = count % INT_MAX;
	struct recipe recipe = {
		.combiner = MPI_COMBINER_STRUCT,
		.numbers = { NUMBERS(COUNTS, 2, 1, 1), NUMBERS(ADDRESSES, 0, (count - rest) * old->extent) },
	};
	int err = type_vector(MPI_COMBINER_VECTOR, count / INT_MAX, INT_MAX, INT_MAX, old,
			      &recipe.old);

	if (err)
		return err;
	err = repeat_as(&CONTIGUOUS_RECIPE(rest, old), rest, old, &recipe.second);
	if (!err) {
		err = repeat_as(&recipe, count, old, newtype);
		type_free(recipe.second);
	}
	type_free(recipe.old);
	return err;
}

int type_contiguous(MPI_Count count, struct datatype *old, struct datatype **newtype)
{
	MPI_Count bytes;

	if (__builtin_mul_overflow(count, old->extent, &bytes))
		return fail(MPI_ERR_COUNT, "count is %lld, which is more than memory holds", count);
	return fits_int(count) ? repeat_as(&CONTIGUOUS_RECIPE(count, old), count, old, newtype) :
				 repeat_in_two_parts(count, old, newtype);
}

int type_resized(struct datatype *old, MPI_Aint lb, MPI_Aint extent, struct datatype **newtype)
{
	struct recipe recipe = { MPI_COMBINER_RESIZED,
				 { NUMBERS(ADDRESSES, lb, extent) },
				 .old = old };
	struct datatype *type;
	int err = datatype_create(1, &type);

	if (err)
		return err;
	typemap_add(type, 0, 1, 0, old);
	typemap_resize(type, lb, extent);
	return datatype_publish(type, &recipe, newtype);
}

static int create_vector(int combiner, MPI_Count count, MPI_Count blocklength, MPI_Count stride,
			 struct datatype *old, struct datatype **newtype)
{
	bool in_bytes = combiner == MPI_COMBINER_HVECTOR;
	struct recipe recipe = {
		.combiner = combiner,
		.numbers = {
			NUMBERS(COUNTS, count, blocklength),
			NUMBERS(in_bytes ? ADDRESSES : COUNTS, stride),
		},
		.old = old,
	};
	int128 stride_bytes = (int128)stride * (in_bytes ? 1 : old->extent);
	struct datatype *block = NULL, *type;
	MPI_Count total;
	int err;

	/* Libraries make a vector for each message, and it often has no gaps. */
	if (count && blocklength &&
	    (count == 1 || stride_bytes == (int128)blocklength * old->extent) &&
	    !__builtin_mul_overflow(count, blocklength, &total))
		return repeat_as(&recipe, total, old, newtype);
	err = blocklength == 1 ? MPI_SUCCESS :
				 datatype_repeat(blocklength, old->extent, old, &block);
	err = err ?: datatype_create(1, &type);
	if (!err)
		typemap_add(type, 0, count, stride_bytes, block ?: old);
	datatype_put(block);
	return err ?: datatype_publish(type, &recipe, newtype);
}

int type_vector(int combiner, MPI_Count count, MPI_Count blocklength, MPI_Count stride,
		struct datatype *old, struct datatype **newtype)
{
	struct vector_key key = { count, blocklength, stride, combiner, old->named };
	int err;

	*newtype = vector_cache_take(&key);
	if (*newtype)
		return MPI_SUCCESS;
	err = create_vector(combiner, count, blocklength, stride, old, newtype);
	if (!err)
		(*newtype)->vector = key;
	return err;
}

static bool has_one_length(const struct block_list *blocks)
{
	return blocks->combiner == MPI_COMBINER_INDEXED_BLOCK ||
	       blocks->combiner == MPI_COMBINER_HINDEXED_BLOCK;
}

/* Other displacements count extents of the old type. */
static bool is_in_bytes(const struct block_list *blocks)
{
	return blocks->combiner != MPI_COMBINER_INDEXED &&
	       blocks->combiner != MPI_COMBINER_INDEXED_BLOCK;
}

/* Adds the blocks from @first up to @end, which are all of the type @old. */
static int add_blocks(struct datatype *type, const struct block_list *given, MPI_Count first,
		      MPI_Count end, struct datatype *old)
{
	const struct block_list blocks = *given; /* a copy can stay in registers */
	MPI_Aint unit, extent;
	size_t nr_written = 0;

	if (!old)
		return check_type(old, "an item of array_of_types");
	extent = old->extent;
	unit = is_in_bytes(&blocks) ? 1 : extent;
	for (MPI_Count i = first; i < end; i++) {
		MPI_Count length = has_one_length(&blocks) ? blocks.length :
							     count_at(blocks.lengths, i);

		if (length < 0)
			return fail(MPI_ERR_ARG, "array_of_blocklengths[%lld] is %lld", i, length);
		nr_written = typemap_write(type, nr_written,
					   (int128)count_at(blocks.displacements, i) * unit, length,
					   extent, old);
	}
	typemap_add_written(type, nr_written, old);
	return MPI_SUCCESS;
}

int type_from_blocks(const struct block_list *blocks, struct datatype **newtype)
{
	MPI_Count count = blocks->count;
	struct recipe recipe = {
		.combiner = blocks->combiner,
		.numbers = {
			NUMBERS(COUNTS, count),
			{ COUNTS, COUNTS_IN(&blocks->length), has_one_length(blocks) },
			{ COUNTS, blocks->lengths, has_one_length(blocks) ? 0 : count },
			{ is_in_bytes(blocks) ? ADDRESSES : COUNTS, blocks->displacements, count },
		},
		.old = blocks->type,
		.types = blocks->types,
		.nr_types = blocks->type ? 0 : count,
	};
	struct datatype *type;
	int err = datatype_create(count, &type);

	if (!err)
		type->pads = blocks->combiner == MPI_COMBINER_STRUCT;
	if (!err && blocks->type && count)
		err = add_blocks(type, blocks, 0, count, blocks->type);
	for (MPI_Count i = 0; !err && !blocks->type && i < count; i++)
		err = add_blocks(type, blocks, i, i + 1, abi_type_at(blocks->types, i));
	if (err)
		datatype_put(type);
	return err ?: datatype_publish(type, &recipe, newtype);
}
