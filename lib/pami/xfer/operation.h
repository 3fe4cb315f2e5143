/* SPDX-License-Identifier: MIT */
/*
 * An operation in flight. It waits for up to two counters: the local one says that its source
 * may be reused, the remote one that its effect has arrived. Callbacks run in that order, and
 * only from an advance.
 */
#ifndef LIB_PAMI_XFER_OPERATION_H
#define LIB_PAMI_XFER_OPERATION_H

#include "lib/pami/core/context.h"
#include "lib/pami/type/datatype.h"

enum { EVENT_LOCAL = 1, EVENT_REMOTE = 2 };

struct event {
	struct mu_counter counter;
	uint32_t bit;
};

struct pami_op {
	struct event local, remote;
	uint32_t awaited; /* EVENT_ bits */
	pami_event_function local_fn, remote_fn;
	void *cookie;
	const char *call;
	void *scratch; /* freed with the operation */
	const struct pami_type *types[2]; /* a reference to each; may be NULL */
	struct net_memory *registration; /* of its buffer, whose key the peer has; or NULL */
	struct fence_part *fence; /* set for a part of a fence, which fence.c ends */
	struct peer_state *with; /* NULL if it waits for no peer */
	struct pami_op *older, *newer;
};

/* What a context keeps for a peer, beyond struct mu_peer. */
struct peer_state {
	struct mu_peer *peer;
	struct pami_op *oldest, *newest;
	struct slist_node node; /* in the context's .awaited, while .listed */
	bool listed;
	bool quiescing; /* see failure.h */
	bool exit_checked; /* PAMIX_Task_check() has seen it leave and requested a quiesce */

	/* A bit for each dispatch id with an unexpected message from this peer. */
	uint64_t unexpected_ids[NR_DISPATCH_IDS / 64];
	struct queue coll_unexpected, coll_expected; /* these five: see sched/messages.c */
	uint64_t coll_cost_sent; /* the cost of all that we have sent to the peer */
	struct mu_counter coll_credit; /* how much of that the peer has credited */
	uint32_t coll_cost_read; /* the cost of what we have read and not yet credited */
	uint8_t *long_header; /* a header that is arriving in parts */
};

/* Whether a callback or a fence waits for the peer. An acknowledgement alone can take its time. */
static inline bool peer_holds_us_up(const struct peer_state *state)
{
	for (const struct pami_op *op = state->oldest; op; op = op->newer)
		if (op->awaited & EVENT_LOCAL || op->remote_fn || op->fence)
			return true;
	return false;
}

/* These return NULL for lack of memory, with the error text set. */
struct peer_state *peer_state_create(struct mu_peer *peer);
struct pami_op *operation_allocate(void);

static inline struct peer_state *peer_state_of(struct mu_peer *peer)
{
	return likely(peer->upper) ? peer->upper : peer_state_create(peer);
}

/* Returns an operation that waits for nothing yet, or NULL for lack of memory. */
static always_inline struct pami_op *operation_get(struct context *context,
						   pami_event_function local_fn,
						   pami_event_function remote_fn, void *cookie)
{
	struct pami_op *op;

	if (likely(context->free_ops)) {
		op = container_of(context->free_ops, struct pami_op, local.counter.node);
		context->free_ops = context->free_ops->next;
	} else {
		op = operation_allocate();
		if (!op)
			return NULL;
	}
	op->local_fn = local_fn;
	op->remote_fn = remote_fn;
	op->cookie = cookie;
	return op;
}

static always_inline void operation_recycle(struct context *context, struct pami_op *op)
{
	op->awaited = 0;
	op->local.counter.node.next = context->free_ops;
	context->free_ops = &op->local.counter.node;
}

/* Ends an operation without a callback. */
void operation_put(struct context *context, struct pami_op *op);

/* Starts an operation that waits for @peer. Later fences wait for it; the peer's loss fails it. */
struct pami_op *operation_start(struct context *context, struct mu_peer *peer,
				pami_send_event_t events, const char *call);

/* Makes @op wait until one of its events has been counted down by @amount. */
static inline struct mu_counter *operation_await(struct pami_op *op, struct event *event,
						 uint64_t amount)
{
	op->awaited |= event->bit;
	event->counter.remaining = amount;
	event->counter.outstanding = NULL;
	return &event->counter;
}

/* Queues an awaited event that has happened within the initiating call. */
static inline void event_done(struct context *context, struct event *event)
{
	queue_add(&context->ready, &event->counter.node);
}

/* Has the next advance call back for an operation from operation_get(), which is complete. */
static inline void operation_done(struct context *context, struct pami_op *op)
{
	op->awaited = EVENT_LOCAL;
	event_done(context, &op->local);
}

/* Handles the event whose counter contains @node. */
void operation_event(struct context *context, struct slist_node *node);

/* As operation_event(), with an inline path for an operation that was done within its call. */
static always_inline void operation_call_back(struct context *context, struct slist_node *node)
{
	struct pami_op *op = container_of(node, struct pami_op, local.counter.node);
	pami_event_function local_fn, remote_fn;
	void *cookie;

	if (container_of(node, struct event, counter.node)->bit != EVENT_LOCAL || op->with) {
		operation_event(context, node);
		return;
	}
	local_fn = op->local_fn;
	remote_fn = op->remote_fn;
	cookie = op->cookie;
	operation_recycle(context, op);
	if (local_fn)
		local_fn(context, cookie, PAMI_SUCCESS);
	if (remote_fn)
		remote_fn(context, cookie, PAMI_SUCCESS);
}

/* Runs the callbacks that are due. Events that they add wait for the next call. */
static always_inline void operations_advance(struct context *context)
{
	struct slist_node *next;

	stack_take(&context->unit.completed, &context->ready);
	next = context->ready.first;
	context->ready.first = NULL;
	while (next) {
		struct slist_node *node = next;

		next = node->next;
		operation_call_back(context, node);
	}
}

/* Whether the next operations_advance() has an event for an operation with this peer. */
bool operations_are_due(struct context *context, const struct peer_state *state);

/* Fails all operations that wait for this peer. None of their counters may still be in use. */
void operations_fail(struct context *context, struct peer_state *state);

/* For a destroyed context: operations in flight go on, but run no callback. */
void operations_clear_callbacks(struct context *context);
void operations_free(struct context *context);

#endif
