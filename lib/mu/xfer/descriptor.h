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

struct mu_move;

/* As mu_descriptor_execute(), for a transfer that has shapes or a key. */
bool mu_move_execute(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget);

/* Returns false if there is no space or no budget. */
bool mu_write_packet(struct mu_flow *flow, enum mu_role role, const struct mu_packet *packet,
		     int *budget);

#endif
