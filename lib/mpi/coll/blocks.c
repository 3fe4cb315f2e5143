// SPDX-License-Identifier: MIT
/* Checks a collective's buffer arguments, and finds each peer's block. */
#include "lib/mpi/coll/blocks.h"

#include <stdlib.h>

static int check_arrays(struct blocks *blocks, int nr_peers)
{
	if (nr_peers && !blocks->displacements.items)
		return fail(MPI_ERR_ARG, "the displacements of %s are NULL", blocks->names->buffer);
	if (nr_peers && blocks->form == BLOCKS_TYPED && !blocks->types.handles)
		return fail(MPI_ERR_ARG, "%s is NULL", blocks->names->type);
	return check_counts(blocks->counts, nr_peers, blocks->names->count);
}

int describe_typed_block(const struct blocks *blocks, int peer, struct data *data)
{
	return data_describe(data, address_in(blocks, count_at(blocks->displacements, peer)),
			     count_at(blocks->counts, peer), abi_type_at(blocks->types, peer),
			     blocks->names);
}

static int check_typed(const struct blocks *blocks, int nr_peers)
{
	struct data data;
	int err = MPI_SUCCESS;

	for (int peer = 0; !err && peer < nr_peers; peer++)
		err = describe_typed_block(blocks, peer, &data);
	return err;
}

static MPI_Count largest_count(const struct blocks *blocks, int nr_peers)
{
	MPI_Count largest = 0;

	if (blocks->form != BLOCKS_VARIED)
		return nr_peers || blocks->count < 0 ? blocks->count : 0;
	for (int peer = 0; peer < nr_peers; peer++)
		if (count_at(blocks->counts, peer) > largest)
			largest = count_at(blocks->counts, peer);
	return largest;
}

/* Whether the offset in bytes of the instance after @first + @count can be computed. */
static bool is_within_reach(const struct datatype *type, MPI_Count first, MPI_Count count)
{
	MPI_Count end, offset;

	return !__builtin_add_overflow(first, count, &end) &&
	       !__builtin_mul_overflow(first, type->extent, &offset) &&
	       !__builtin_mul_overflow(end, type->extent, &offset);
}

static int check_offsets(const struct blocks *blocks, int nr_peers)
{
	MPI_Count total, bytes;

	if (blocks->form == BLOCKS_EVEN &&
	    (__builtin_mul_overflow(blocks->count, nr_peers, &total) ||
	     __builtin_mul_overflow(total, blocks->type->size, &bytes) ||
	     !is_within_reach(blocks->type, 0, total)))
		return fail(MPI_ERR_COUNT,
			    "%s is %lld, which for %d ranks is more than memory holds",
			    blocks->names->count, blocks->count, nr_peers);
	for (int peer = 0; blocks->form == BLOCKS_VARIED && peer < nr_peers; peer++) {
		MPI_Count first = count_at(blocks->displacements, peer);
		MPI_Count count = count_at(blocks->counts, peer);

		if (count && !is_within_reach(blocks->type, first, count))
			return fail(MPI_ERR_ARG,
				    "displacement %d of %s is %lld, which is beyond memory", peer,
				    blocks->names->buffer, first);
	}
	return MPI_SUCCESS;
}

/* True if the blocks are valid, of a named type, and counted in ints, which cannot overflow. */
static always_inline bool are_plain(const struct blocks *blocks, int nr_peers)
{
	const int *counts = blocks->counts.items;
	int signs = 0;

	if (!blocks->given || !blocks->given->simple || !is_address(blocks->buffer))
		return false;
	if (blocks->form < BLOCKS_VARIED)
		return (uint64_t)blocks->count <= INT32_MAX && nr_peers < 1 << 24;
	if (blocks->form != BLOCKS_VARIED || !counts || !blocks->counts.are_ints ||
	    !blocks->displacements.items || !blocks->displacements.are_ints)
		return false;
	for (int peer = 0; peer < nr_peers; peer++)
		signs |= counts[peer];
	return signs >= 0;
}

/* The buffer's own address may lie outside its allocation, so this asks about a block that has data. */
static int find_memory(struct blocks *blocks, int nr_peers)
{
	for (int peer = 0; blocks->form == BLOCKS_VARIED && peer < nr_peers; peer++)
		if (count_at(blocks->counts, peer))
			return use_twin_if_on_device(
				&blocks->type,
				address_in(blocks, count_at(blocks->displacements, peer) *
							   blocks->type->extent));
	return use_twin_if_on_device(&blocks->type, blocks->buffer);
}

static noinline int check_fully(struct blocks *blocks, int nr_peers)
{
	MPI_Count largest;
	struct data data;
	int err = blocks->form >= BLOCKS_VARIED ? check_arrays(blocks, nr_peers) : MPI_SUCCESS;

	if (err)
		return err;
	if (blocks->buffer == IN_PLACE)
		return fail(MPI_ERR_BUFFER, "%s cannot be MPI_IN_PLACE here",
			    blocks->names->buffer);
	if (blocks->form == BLOCKS_TYPED)
		return check_typed(blocks, nr_peers);
	largest = largest_count(blocks, nr_peers);
	/* With no data, the program's handle may be null. */
	blocks->type = largest ? blocks->given : &named_types[NAMED_MPI_BYTE];
	return data_describe(&data, blocks->buffer, largest, blocks->type, blocks->names) ?:
	       check_offsets(blocks, nr_peers) ?:
	       (largest ? find_memory(blocks, nr_peers) : MPI_SUCCESS);
}

int blocks_check(struct blocks *blocks, int nr_peers)
{
	if (unlikely(!are_plain(blocks, nr_peers)))
		return check_fully(blocks, nr_peers);
	blocks->type = blocks->given;
	return MPI_SUCCESS;
}
