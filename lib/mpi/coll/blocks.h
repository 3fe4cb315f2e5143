/* SPDX-License-Identifier: MIT */
/* One side of a collective that moves data: a buffer with a block for each peer. */
#ifndef LIB_MPI_COLL_BLOCKS_H
#define LIB_MPI_COLL_BLOCKS_H

#include "lib/mpi/type/datatype.h"

enum blocks_form {
	BLOCKS_ONE,    /* the same for every peer */
	BLOCKS_EVEN,   /* one after another */
	BLOCKS_VARIED, /* each with a count, and a displacement in extents */
	BLOCKS_TYPED,  /* each with a count, a type, and a displacement in bytes */
};

struct blocks {
	/* These are the arguments, as they were given. */
	enum blocks_form form;
	const struct data_names *names;
	const void *buffer;
	MPI_Count count;
	struct datatype *given; /* NULL if the handle named no type */
	struct counts counts, displacements;
	struct type_array types;

	struct datatype *type; /* NULL until the blocks have been checked */
};

/* Check only the buffers that are significant at this rank, and use only checked ones. */
int blocks_check(struct blocks *blocks, int nr_peers);
struct data block_of_any_type(const struct blocks *blocks, int peer);

static always_inline struct data block_at(const struct blocks *blocks, int peer)
{
	const struct datatype *type = blocks->type;
	uint64_t count = blocks->count, first = blocks->form == BLOCKS_EVEN ? peer * count : 0;

	if (unlikely(!type || !type->simple))
		return block_of_any_type(blocks, peer);
	if (blocks->form == BLOCKS_VARIED) {
		first = count_at(blocks->displacements, peer);
		count = count_at(blocks->counts, peer);
	}
	return data_of(pointer_to(address_of(blocks->buffer) + first * type->size),
		       count * type->size);
}

#endif
