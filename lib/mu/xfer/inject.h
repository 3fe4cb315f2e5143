/* SPDX-License-Identifier: MIT */
/*
 * Executing descriptors: at once when nothing is queued ahead and there is room, otherwise later.
 *
 * The injection FIFO holds the front descriptor of each flow that has had to queue; the rest of
 * the flow waits behind it in private memory, without limit. The executor works on every slot in
 * turn, so a full destination holds up only its own flow.
 */
#ifndef LIB_MU_XFER_INJECT_H
#define LIB_MU_XFER_INJECT_H

#include "lib/mu/xfer/typed_move.h"

/* When its turn comes, stores the flow's mark in the struct mu_mark at .put.target. */
#define MU_DESCRIPTOR_MARK MU_DESCRIPTOR_USER
/* Executes the struct mu_move at .put.source. */
#define MU_DESCRIPTOR_MOVE (MU_DESCRIPTOR_USER + 1)

enum mu_inject_result { MU_QUEUED = 0, MU_EXECUTED = 1 };

enum mu_data_life {
	MU_DATA_STAYS, /* until the sent counter falls */
	MU_DATA_GOES,  /* with the call; for packets only */
};

/*
 * For the flow's producer. The descriptor, a packet's header and a remote get's descriptors need
 * not outlive the call. On MU_EXECUTED the sent counter is left to the caller. On -ENOMEM nothing
 * has been sent.
 */
int mu_inject(struct mu_flow *flow, struct mu_descriptor *descriptor, enum mu_data_life life);

/* The same for one packet. */
int mu_inject_packet(struct mu_flow *flow, const struct mu_packet *packet, enum mu_data_life life,
		     struct mu_counter *sent);

/* The same for a move. A shape that is not small must last until the move is complete. */
int mu_inject_move(struct mu_flow *flow, const struct mu_move *move, uint64_t sent_counter);

/* After this has succeeded, @role's next injection of at most a line of payload cannot fail. */
int mu_inject_reserve(struct mu_unit *unit, enum mu_role role);

/*
 * Makes *@spare, which is NULL at first and is for free(), the memory to queue @bytes of header and
 * data, or a line if that is more. Returns 0 or -ENOMEM.
 */
int mu_spare_reserve(struct mu_request **spare, size_t bytes);

/* Injects a packet of at most a line, and cannot fail: it takes *@spare if it needs memory. */
void mu_inject_reserved(struct mu_flow *flow, const struct mu_packet *packet,
			struct mu_request **spare);

/* For the executor: one turn for each queued flow. Returns how many packets went. */
int mu_run_backlog(struct mu_unit *unit);

/* For a thread about to sleep: has our engine rung when a blocked flow can go on. */
void mu_backlog_want_room(struct mu_unit *unit);

/* Frees all that is queued, when no other thread can reach the unit. */
void mu_inject_discard(struct mu_unit *unit);

#endif
