/* SPDX-License-Identifier: MIT */
/* Turns one descriptor into packets. */
#ifndef LIB_MU_XFER_DESCRIPTOR_H
#define LIB_MU_XFER_DESCRIPTOR_H

#include "lib/mu/fifo/peer.h"

#define MU_MAX_COPY_BYTES (2 << 20) /* in one piece, with the claim held */

/* A flow's turn, in lines of a FIFO: about one service FIFO's worth. */
#define MU_TURN_BUDGET MU_SERVICE_LINES

/*
 * Sends what FIFO space and *@budget allow, and updates the descriptor to what is left. Returns
 * true if nothing is left. The caller owns the flow's state, and lowers the sent counter.
 */
bool mu_descriptor_execute(struct mu_flow *flow, enum mu_role role,
			   struct mu_descriptor *descriptor, int *budget);

/* The rest is shared with the other files of this folder. */

/* Returns false if there is no space or no budget. */
bool mu_write_packet(struct mu_flow *flow, enum mu_role role, const struct mu_packet *packet,
		     int *budget);

/* Returns the size of a stream's next chunk. */
size_t mu_chunk_bytes(uint64_t remaining);

/* Copies to mapped memory of the peer, and lowers its @counter. Returns the bytes done. */
uint64_t mu_copy_and_count(struct mu_flow *flow, enum mu_role role, struct mu_iter to,
			   struct mu_iter from, uint64_t bytes, uint64_t counter, int *budget);

#endif
