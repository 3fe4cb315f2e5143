/* SPDX-License-Identifier: MIT */
/* The data-movement collectives: what their thirteen calls and their steps share. */
#ifndef LIB_PAMI_COLL_SHM_MOVEMENT_H
#define LIB_PAMI_COLL_SHM_MOVEMENT_H

#include "lib/pami/coll/collective.h"

struct member_block {
	struct mu_iter iter;
	size_t bytes;
};

/* Item @rank of an array of counts or displacements. */
static always_inline size_t number_at(const struct coll_buffer *blocks, const void *array,
				      uint32_t rank)
{
	return blocks->kind == BLOCKS_VARIED ? ((const size_t *)array)[rank] :
					       (size_t)((const int *)array)[rank];
}

/* The block that goes to member @rank, or comes from it. */
static always_inline struct member_block block_at(const struct coll_buffer *blocks, uint32_t rank)
{
	size_t displacement = blocks->kind == BLOCKS_EVEN ? rank * blocks->count : 0;
	size_t bytes = blocks->bytes;

	if (blocks->kind >= BLOCKS_VARIED) {
		displacement = number_at(blocks, blocks->displacements, rank);
		bytes = number_at(blocks, blocks->counts, rank) * blocks->type->size;
	}
	return (struct member_block){
		datatype_iter(blocks->type, blocks->base + displacement * blocks->type->extent, 0),
		bytes,
	};
}

static inline bool movement_is_rooted(const struct coll_movement *movement)
{
	return movement->to.end - movement->to.first != movement->from.end - movement->from.first;
}

/* Where blocks do not vary: the length that we send, or else the length that we expect. */
static inline size_t movement_own_length(const struct collective *collective)
{
	return collective->send.type ? collective->send.bytes : collective->receive.bytes;
}

/* Fills in the buffers, .movement, and *@root if there is one. On false the error text is set. */
bool movement_read_call(const struct member *member, struct collective *collective,
			pami_xfer_type_t kind, const pami_collective_t *call, uint32_t *root);

/*
 * Copies a source that the result would overwrite. Call this last of all that may fail in preparing
 * a call. Returns false for lack of memory.
 */
bool movement_save_source(const struct member *member, struct collective *collective);

/*
 * Sets the signature and the buffered steps from .movement. Returns false for lack of memory.
 * *@maps says whether one copy should be tried first.
 */
bool movement_schedule(struct member *member, struct collective *collective,
		       const struct algorithm *algorithm, bool *maps);

#endif
