/* SPDX-License-Identifier: MIT */
/*
 * A move is a put or a get with a shape on either side, or with a key for RDMA.
 * Nothing is packed but into a FIFO.
 */
#ifndef LIB_MU_MOVE_H
#define LIB_MU_MOVE_H

#include "lib/mu/peer.h"
#include "lib/mu/view.h"
#include "lib/net/link.h"

struct mu_move {
	struct mu_view source, target; /* only a get's source may be foreign */
	uint64_t bytes;		       /* not 0 */
	uint64_t reception_counter;    /* in the target's task */
	uint64_t ack_counter;	       /* in the source's task */
	uint64_t peer_sent_counter;    /* of a get: for the put that answers it */
	uint64_t milestone;	       /* of a get: .bytes when its latest batch of parts began */
	uint32_t parts;		       /* in that batch */
	struct link_key key; /* to the peer's side; or with .lends, to ours */
	bool keyed, lends; /* see rdma.h */
	bool is_get;
	bool streams; /* the put goes through the service FIFO, mapped or not */
};

/* As mu_descriptor_execute(). */
bool mu_move_execute(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget);

/* For the executor. Returns false for lack of memory, with nothing done. */
bool mu_serve_gather(struct mu_flow *replies, const struct mu_packet *packet);
void mu_serve_scatter(const struct mu_packet *packet);

/* As mu_peer_reach(), for the next @bytes of a view. Returns whether it has set *@mapped. */
bool mu_peer_reach_view(struct mu_peer *peer, enum mu_role role, const struct mu_view *view,
			uint64_t bytes, enum mu_access access, struct mu_view *mapped);

#endif
