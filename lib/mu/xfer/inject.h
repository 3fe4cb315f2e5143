/* SPDX-License-Identifier: MIT */
/*
 * Executing descriptors: at once when nothing is queued ahead and there is space, otherwise later.
 *
 * The injection FIFO holds the front descriptor of each flow that has had to queue; the rest of the
 * flow waits behind it in private memory, without limit. The executor works on every slot in turn,
 * so a full destination holds up only its own flow.
 */
#ifndef LIB_MU_XFER_INJECT_H
#define LIB_MU_XFER_INJECT_H

#include "lib/mu/xfer/typed_move.h"

/* This descriptor stores the flow's mark in the struct mu_mark at .put.target. */
#define MU_DESCRIPTOR_MARK MU_DESCRIPTOR_USER
/* This descriptor executes the struct mu_move at .put.source. */
#define MU_DESCRIPTOR_MOVE (MU_DESCRIPTOR_USER + 1)

enum mu_inject_result { MU_QUEUED = 0, MU_EXECUTED = 1 };

enum mu_data_lifetime {
	MU_DATA_STABLE,	   /* valid until the sent counter reaches zero */
	MU_DATA_TRANSIENT, /* valid only during the call; for packets only */
};

/*
 * For the flow's producer. The descriptor, a packet's header and a remote get's descriptors need
 * not outlive the call. On MU_EXECUTED the sent counter is left to the caller. On -ENOMEM nothing
 * has been sent.
 */
int mu_inject(struct mu_flow *flow, struct mu_descriptor *descriptor,
	      enum mu_data_lifetime lifetime);

/* As mu_inject(), for one packet. */
int mu_inject_packet(struct mu_flow *flow, const struct mu_packet *packet,
		     enum mu_data_lifetime lifetime, struct mu_counter *sent);

/* As mu_inject(), for a move. A shape that is not small must last until the move is complete. */
int mu_inject_move(struct mu_flow *flow, const struct mu_move *move, uint64_t sent_counter);

/* After this has succeeded, @role's next injection of at most a line of payload cannot fail. */
int mu_inject_reserve(struct mu_unit *unit, enum mu_role role);

/*
 * Ensures that *@prealloc can queue @bytes of header and data, and at least a line. *@prealloc is
 * NULL at first, and the caller frees it with free(). Returns 0 or -ENOMEM.
 */
int mu_request_prealloc(struct mu_request **prealloc, size_t bytes);

/* Injects a packet of at most a line, and cannot fail: it uses up *@prealloc if it needs memory. */
void mu_inject_reserved(struct mu_flow *flow, const struct mu_packet *packet,
			struct mu_request **prealloc);

/* For the executor: gives each queued flow a turn. Returns 0 if there was no progress. */
int mu_run_backlog(struct mu_unit *unit);

/* For a thread about to sleep: asks peers to ring our engine when a blocked flow can continue. */
void mu_backlog_want_space(struct mu_unit *unit);

/* Frees all that is queued, when no other thread can reach the unit. */
void mu_inject_discard(struct mu_unit *unit);

#endif
