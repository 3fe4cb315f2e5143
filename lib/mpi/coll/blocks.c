// SPDX-License-Identifier: MIT
#include "lib/mpi/coll/blocks.h"

#include <stdlib.h>

#include "lib/mpi/abi/mpich/large_count.h"

int check_counts(const int *counts, int nr, const char *name)
{
	if (nr && !counts)
		return fail(MPI_ERR_ARG, "%s is NULL", name);
	for (int i = 0; i < nr; i++)
		if (counts[i] < 0)
			return fail(MPI_ERR_COUNT, "%s[%d] is %d", name, i, counts[i]);
	return MPI_SUCCESS;
}

/* The buffer may be MPI_BOTTOM, and the offset may have wrapped to stand for a negative one. */
static void *address_in(const struct blocks *blocks, uint64_t offset)
{
	return pointer_to(address_of(blocks->buffer) + offset);
}

static MPI_Aint displacement_at(const struct blocks *blocks, int peer)
{
	return blocks->displacements ? blocks->displacements[peer] :
				       blocks->wide_displacements[peer];
}

/* Displacements in bytes stay wide: they never reach PAMI. */
static int narrow_arrays(struct blocks *blocks, int nr_peers)
{
	struct large_arrays *large = blocks->large;
	int err = narrow_array(large->counts, nr_peers, MPI_ERR_COUNT, blocks->names->count,
			       &large->narrow_counts);

	if (!err && blocks->form == BLOCKS_VARIED)
		err = narrow_array(as_counts(blocks->wide_displacements), nr_peers,
				   MPI_ERR_VALUE_TOO_LARGE, large->displacements_name,
				   &large->narrow_displacements);
	blocks->counts = large->narrow_counts;
	blocks->displacements = large->narrow_displacements;
	return err;
}

static void free_arrays(const struct large_arrays *large)
{
	if (!large)
		return;
	free(large->narrow_counts);
	free(large->narrow_displacements);
}

int blocks_release(const struct blocks *send, const struct blocks *receive, int err)
{
	free_arrays(send->large);
	free_arrays(receive->large);
	return err;
}

static int check_arrays(struct blocks *blocks, int nr_peers)
{
	int err = blocks->large ? narrow_arrays(blocks, nr_peers) : MPI_SUCCESS;

	if (err)
		return err;
	if (nr_peers && !blocks->displacements && !blocks->wide_displacements)
		return fail(MPI_ERR_ARG, "the displacements of %s are NULL", blocks->names->buffer);
	if (nr_peers && blocks->form == BLOCKS_TYPED && !blocks->handles)
		return fail(MPI_ERR_ARG, "%s is NULL", blocks->names->type);
	return check_counts(blocks->counts, nr_peers, blocks->names->count);
}

static int describe_typed(const struct blocks *blocks, int peer, struct data *data)
{
	return data_describe(data, address_in(blocks, displacement_at(blocks, peer)),
			     blocks->counts[peer], blocks->handles[peer], blocks->names);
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
	int largest = 0;

	if (blocks->form != BLOCKS_VARIED)
		return nr_peers || blocks->count < 0 ? blocks->count : 0;
	for (int peer = 0; peer < nr_peers; peer++)
		if (blocks->counts[peer] > largest)
			largest = blocks->counts[peer];
	return largest;
}

int blocks_check(struct blocks *blocks, int nr_peers)
{
	MPI_Count largest;
	struct data data;
	int err = blocks->form >= BLOCKS_VARIED ? check_arrays(blocks, nr_peers) : MPI_SUCCESS;

	if (err)
		return err;
	if (nr_peers && !fits_int(blocks->count))
		return fail(MPI_ERR_COUNT, "%s is %lld, which does not fit an int",
			    blocks->names->count, blocks->count);
	if (blocks->buffer == MPI_IN_PLACE)
		return fail(MPI_ERR_BUFFER, "%s cannot be MPI_IN_PLACE here",
			    blocks->names->buffer);
	if (blocks->form == BLOCKS_TYPED)
		return check_typed(blocks, nr_peers);
	largest = largest_count(blocks, nr_peers);
	if (!largest)
		blocks->handle = MPI_BYTE; /* the program's may be null */
	return data_describe(&data, blocks->buffer, largest, blocks->handle, blocks->names) ?:
	       datatype_lookup(blocks->handle, blocks->names->type, &blocks->type);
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
		first = displacement_at(blocks, peer);
		count = blocks->counts[peer];
	}
	return data_in(address_in(blocks, first * blocks->type->extent), count, blocks->type);
}
