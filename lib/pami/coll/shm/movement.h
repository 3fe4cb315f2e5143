/* SPDX-License-Identifier: MIT */
/* Between the steps that move data and the thirteen calls that ask for them. */
#ifndef LIB_PAMI_COLL_SHM_MOVEMENT_H
#define LIB_PAMI_COLL_SHM_MOVEMENT_H

#include "lib/pami/coll/collective.h"

struct block {
	struct mu_view view;
	size_t bytes;
};

/* Item @rank of an array of counts or displacements. */
static always_inline size_t number_at(const struct blocks *blocks, const void *array, uint32_t rank)
{
	return blocks->kind == BLOCKS_VARIED ? ((const size_t *)array)[rank] :
					       (size_t)((const int *)array)[rank];
}

/* The block that goes to member @rank, or comes from it. */
static always_inline struct block block_at(const struct blocks *blocks, uint32_t rank)
{
	size_t displacement = blocks->kind == BLOCKS_EVEN ? rank * blocks->count : 0;
	size_t bytes = blocks->bytes;

	if (blocks->kind >= BLOCKS_VARIED) {
		displacement = number_at(blocks, blocks->displacements, rank);
		bytes = number_at(blocks, blocks->counts, rank) * blocks->type->size;
	}
	return (struct block){
		datatype_view(blocks->type, blocks->base + displacement * blocks->type->extent, 0),
		bytes,
	};
}

static inline bool exchange_is_rooted(const struct exchange *exchange)
{
	return exchange->to.end - exchange->to.first != exchange->from.end - exchange->from.first;
}

/* Where blocks do not vary: the length of those that we send, or else our room. */
static inline size_t exchange_own_length(const struct collective *collective)
{
	return collective->send.type ? collective->send.bytes : collective->receive.bytes;
}

/* Fills in the buffers and .exchange, and *@root if there is one. On false the reason is worded. */
bool exchange_read_call(const struct seat *seat, struct collective *collective,
			pami_xfer_type_t kind, const pami_collective_t *call, uint32_t *root);

/* The last thing that may fail in preparing a call. Returns false for lack of memory. */
bool exchange_save_source(const struct seat *seat, struct collective *collective);

/*
 * Sets the signature and the staged course from .exchange. Returns false for lack of memory.
 * *@maps says whether one copy should be tried first.
 */
bool exchange_plan(struct seat *seat, struct collective *collective,
		   const struct algorithm *algorithm, bool *maps);

#endif
