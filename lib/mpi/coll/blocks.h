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
int describe_typed_block(const struct blocks *blocks, int peer, struct data *data);

/* The buffer may be MPI_BOTTOM, and the offset may have wrapped to stand for a negative one. */
static inline void *address_in(const struct blocks *blocks, uint64_t offset)
{
	return pointer_to(address_of(blocks->buffer) + offset);
}

static always_inline struct data block_at(const struct blocks *blocks, int peer)
{
	uint64_t count = blocks->count, first = blocks->form == BLOCKS_EVEN ? peer * count : 0;
	struct datatype *type = blocks->type;
	struct data typed;

	if (unlikely(blocks->form == BLOCKS_TYPED)) {
		describe_typed_block(blocks, peer, &typed);
		return typed;
	}
	if (blocks->form == BLOCKS_VARIED) {
		first = count_at(blocks->displacements, peer);
		count = count_at(blocks->counts, peer);
	}
	if (likely(type->simple))
		return data_of(address_in(blocks, first * type->size), count * type->size);
	return data_in(address_in(blocks, first * type->extent), count, type);
}

#endif
