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

struct operation {
	struct event local, remote;
	uint32_t awaited; /* EVENT_ bits */
	pami_event_function local_fn, remote_fn;
	void *cookie;
	const char *call;
	void *scratch;		    /* freed with the operation */
	const struct datatype *types[2]; /* held by it; may be NULL */
	struct net_memory *registration; /* of its buffer, whose key the peer has; or NULL */
	struct fence_part *fence;   /* if it is one: then fence.c ends it */
	struct remote *with;	    /* NULL if it waits for no peer */
	struct operation *older, *newer;
};

/* What a context keeps for a peer, beyond the MU's part. */
struct remote {
	struct mu_peer *peer;
	struct operation *oldest, *newest;
	struct link link; /* in the context's .awaited, while .listed */
	bool listed;
	bool departing; /* see failure.h */
	bool missed;	/* PAMIX_Task_check() has seen that it left, and asked for a settlement */

	uint64_t held_ids[NR_DISPATCH_IDS / 64]; /* of its messages that are being held */
	struct queue mail, expected; /* see mail.c, also for the next three */
	uint64_t mail_sent;	     /* the cost of all our letters */
	struct mu_counter mail_credit; /* how much of that it has given back */
	uint32_t mail_read;	     /* the cost of its letters for which we have given none */
	uint8_t *long_header;			 /* arriving in parts */
};

/* These return NULL for lack of memory, with that worded. */
struct remote *remote_create(struct mu_peer *peer);
struct operation *operation_allocate(void);

static inline struct remote *remote_of(struct mu_peer *peer)
{
	return likely(peer->upper) ? peer->upper : remote_create(peer);
}

/* An operation that waits for nothing yet. */
static always_inline struct operation *operation_get(struct context *context,
						     pami_event_function local_fn,
						     pami_event_function remote_fn, void *cookie)
{
	struct operation *op;

	if (likely(context->free_ops)) {
		op = container_of(context->free_ops, struct operation, local.counter.link);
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

static always_inline void operation_recycle(struct context *context, struct operation *op)
{
	op->awaited = 0;
	op->local.counter.link.next = context->free_ops;
	context->free_ops = &op->local.counter.link;
}

/* Ends an operation without a callback. */
void operation_put(struct context *context, struct operation *op);

/* An operation that waits for @peer: fences wait for it in turn, and the peer's loss fails it. */
struct operation *operation_start(struct context *context, struct mu_peer *peer,
				  pami_send_event_t events, const char *call);

/* Makes @op wait until one of its events has been counted down by @amount. */
static inline struct mu_counter *operation_await(struct operation *op, struct event *event,
						 uint64_t amount)
{
	op->awaited |= event->bit;
	event->counter.remaining = amount;
	event->counter.tally = NULL;
	return &event->counter;
}

/* An awaited event has happened within the initiating call. */
static inline void event_done(struct context *context, struct event *event)
{
	queue_add(&context->ready, &event->counter.link);
}

/* Has the next advance call back for an operation from operation_get(), which is complete. */
static inline void operation_done(struct context *context, struct operation *op)
{
	op->awaited = EVENT_LOCAL;
	event_done(context, &op->local);
}

/* Deals with the event whose counter has @link. */
void operation_event(struct context *context, struct link *link);

/* The same, inline for an operation that was done within its call. */
static always_inline void operation_call_back(struct context *context, struct link *link)
{
	struct operation *op = container_of(link, struct operation, local.counter.link);
	pami_event_function local_fn, remote_fn;
	void *cookie;

	if (container_of(link, struct event, counter.link)->bit != EVENT_LOCAL || op->with) {
		operation_event(context, link);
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

/* Runs the callbacks that are due. What they add waits for the next call. */
static always_inline void operations_advance(struct context *context)
{
	struct link *next;

	stack_take(&context->unit.completed, &context->ready);
	next = context->ready.first;
	context->ready.first = NULL;
	while (next) {
		struct link *link = next;

		next = link->next;
		operation_call_back(context, link);
	}
}

/* Whether the next operations_advance() has an event for an operation with @remote. */
bool operations_are_due(struct context *context, const struct remote *remote);

/* Ends all that waits for @remote with an error. No counter of them may be in use any more. */
void operations_fail(struct context *context, struct remote *remote);

/* For a destroyed context: what is in flight goes on, and calls nobody back. */
void operations_silence(struct context *context);
void operations_free(struct context *context);

#endif
