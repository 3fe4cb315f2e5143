// SPDX-License-Identifier: MIT
/* Checks a collective's buffer arguments, and finds each peer's block. */
#include "lib/mpi/coll/blocks.h"

#include <stdlib.h>

/* The buffer may be MPI_BOTTOM, and the offset may have wrapped to stand for a negative one. */
static void *address_in(const struct blocks *blocks, uint64_t offset)
{
	return pointer_to(address_of(blocks->buffer) + offset);
}

static int check_arrays(struct blocks *blocks, int nr_peers)
{
	if (nr_peers && !blocks->displacements.items)
		return fail(MPI_ERR_ARG, "the displacements of %s are NULL", blocks->names->buffer);
	if (nr_peers && blocks->form == BLOCKS_TYPED && !blocks->types.handles)
		return fail(MPI_ERR_ARG, "%s is NULL", blocks->names->type);
	return check_counts(blocks->counts, nr_peers, blocks->names->count);
}

static int describe_typed(const struct blocks *blocks, int peer, struct data *data)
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
		err = describe_typed(blocks, peer, &data);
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

int blocks_check(struct blocks *blocks, int nr_peers)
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
	return data_describe(&data, blocks->buffer, largest, blocks->type, blocks->names);
}

struct data block_at(const struct blocks *blocks, int peer)
{
	uint64_t first = blocks->form == BLOCKS_EVEN ? (uint64_t)peer * blocks->count : 0;
	MPI_Count count = blocks->count;
	struct data data;

	if (blocks->form == BLOCKS_TYPED) {
		describe_typed(blocks, peer, &data);
		return data;
	}
	if (blocks->form == BLOCKS_VARIED) {
		first = count_at(blocks->displacements, peer);
		count = count_at(blocks->counts, peer);
	}
	return data_in(address_in(blocks, first * blocks->type->extent), count, blocks->type);
}
