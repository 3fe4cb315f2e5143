/* SPDX-License-Identifier: MIT */
/*
 * A move is a put or a get with a shape on either side, or with a key for RDMA. Data is packed
 * straight into a FIFO, with no bounce buffer.
 */
#ifndef LIB_MU_XFER_TYPED_MOVE_H
#define LIB_MU_XFER_TYPED_MOVE_H

#include "lib/mu/fifo/peer.h"
#include "lib/mu/gpu/gpu.h"
#include "lib/mu/layout/iter.h"
#include "lib/net/link.h"

struct mu_move {
	struct mu_iter source, target; /* only the one in the peer's memory may be foreign */
	uint64_t bytes;		       /* not 0 */
	uint64_t reception_counter;    /* in the target's task */
	uint64_t ack_counter;	       /* in the source's task */
	uint64_t peer_sent_counter;    /* of a get: for the put that answers it */
	uint64_t milestone;	       /* of a get: .bytes when its latest batch of parts began */
	uint32_t parts;		       /* in that batch */
	struct link_key key;	       /* of the peer's buffer; or of ours, with .exports_key */
	struct mu_read_ahead ahead;    /* of a source on a device */
	bool keyed, exports_key;       /* .key is the peer's, or ours: see rdma.h */
	bool is_get;
	bool streams; /* the put goes through the service FIFO, mapped or not */
};

static inline size_t mu_shape_size(const struct mu_shape *shape)
{
	return shape ? mu_shape_bytes(shape->nr_runs) : 0;
}

/* Copies the shape to @space, unless it was built there as a partial shape. Returns its size. */
static inline size_t mu_store_shape(union mu_partial_shape *space, const struct mu_shape *shape)
{
	if (shape && shape != &space->shape)
		memcpy(space, shape, mu_shape_size(shape));
	return mu_shape_size(shape);
}

/* As mu_store_shape(), for a target. A foreign one has the address of its shape stored. */
static inline size_t mu_store_target(union mu_partial_shape *space, const struct mu_iter *target)
{
	if (!target->foreign)
		return mu_store_shape(space, target->shape);
	memcpy(space, &target->foreign, sizeof(target->foreign));
	return sizeof(target->foreign);
}

/* Returns the address that mu_store_target() has put at @offset of a header, or 0 for a shape. */
static inline uint64_t mu_shape_address_in(const void *header, size_t bytes, size_t offset)
{
	return bytes == offset + sizeof(uint64_t) ?
		       *(const uint64_t *)((const char *)header + offset) :
		       0;
}

/* Returns the shape at @offset of a packet's header or data, or NULL if there is none. */
static inline const struct mu_shape *mu_shape_in(const void *payload, size_t bytes, size_t offset)
{
	return bytes >= offset + sizeof(struct mu_shape) ?
		       (const void *)((const char *)payload + offset) :
		       NULL;
}

static always_inline void mu_move_advance(struct mu_move *move, uint64_t bytes)
{
	move->source.offset += bytes;
	move->target.offset += bytes;
	move->bytes -= bytes;
}

/* As mu_descriptor_execute(), for a move that the peer is to do: a get, or one with our key. */
bool mu_request_move(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget);

/* For the executor. Returns false for lack of memory, with nothing done. */
bool mu_serve_gather(struct mu_flow *replies, const struct mu_packet *packet);

#endif
