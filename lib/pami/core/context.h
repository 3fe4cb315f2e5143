/* SPDX-License-Identifier: MIT */
/* A context is a unit of the MU, with handlers and the operations in flight. */
#ifndef LIB_PAMI_CORE_CONTEXT_H
#define LIB_PAMI_CORE_CONTEXT_H

#include <pamix.h>

#include "lib/mu/fifo/peer.h"
#include "lib/pami/core/result.h"
#include "lib/util/list.h"

#define CONTEXT_MAGIC	0x74787463696d6170
#define NR_DISPATCH_IDS 256
#define NR_PROGRAM_IDS	252 /* the rest are the library's: see am_collective.h */

struct dispatch {
	pami_dispatch_p2p_function handler;   /* NULL until the id is registered */
	pami_dispatch_p2p_function immediate; /* .handler, or NULL if recv_immediate is disabled */
	void *cookie;
	pami_dispatch_hint_t hints;
};

/* Rare work for an advance, as bits of one word so that one test covers all of it. */
enum deferred_work {
	DEFERRED_REPLAY = 1 << 0, /* unexpected messages may have a handler now */
	DEFERRED_WORK = 1 << 1, /* posted work is waiting to be tried again */
	DEFERRED_FENCES = 1 << 2,
	DEFERRED_PEER_EXIT = 1 << 3, /* this bit and the next: see failure.h */
	DEFERRED_QUIESCE = 1 << 4,
	DEFERRED_GEOMETRY_OPS = 1 << 5,
	DEFERRED_MEMORY = 1 << 6, /* retry after a failed allocation; nothing else wakes us */
	DEFERRED_CREATIONS = 1 << 7, /* geometry operations that are woken: see pending.h */
	DEFERRED_POLLED = DEFERRED_CREATIONS - 1, /* a waiter may not sleep long through these */
};

/* How far the FIFOs had been filled when a peer's exit was seen: see failure.h. */
struct quiesce_state {
	uint32_t reception, service;
	uint32_t lane_owners[MU_NR_LANES]; /* of lanes held by tasks that have left, or 0 */
	uint64_t *dead, *reported; /* a bit for each task; NULL until there is a death function */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): other threads get their own lines. */
struct context {
	struct mu_unit unit;
	uint64_t magic; /* 0 once destroyed */
	struct client *client;

	bool advancing;
	uint32_t deferred;
	uint32_t peer_exits_seen;
	int until_housekeeping; /* falls by .round_cost each round */
	int round_cost;
	uint32_t nr_housekeepings;

	struct queue ready; /* events whose callbacks are due */
	struct list active_members; /* those with collectives in flight here */
	struct queue unexpected; /* messages for ids that are not registered */
	struct queue work;
	struct queue fences;
	struct queue geometry_ops;
	struct queue awaited; /* peer states that may have operations in flight */
	struct slist_node *free_ops;
	struct dispatch dispatch[NR_DISPATCH_IDS];

	struct slist_node *free_receipts;
	struct receipt *newest_receipt;
	struct queue postponed; /* receipts that are waiting for memory */
	bool lacked_memory; /* since DEFERRED_MEMORY was last handled */

	struct mu_copy_tuner bounce_tuner; /* one for all geometries: MPI uses them in rotation */

	struct am_handler *am_handlers;
	struct list am_roots;
	struct queue invitations; /* waiting for a handler */

	struct quiesce_state quiesce;
	pamix_death_function death_fn;
	void *death_cookie;

	uint32_t served_seen;	    /* the service FIFO's head when a wait last read it */
	int64_t idle_since; /* waits have seen no event since then; or 0 */

	struct async *async;
	bool async_asleep; /* see async.c */

	/* Written by other threads. */
	_Alignas(MU_LINE_BYTES) struct stack posted;
	_Alignas(MU_LINE_BYTES) uint32_t lock;
	uint32_t lock_turns; /* times that a thread got the lock after it had stopped spinning */
	pthread_t lock_owner; /* 0 while the lock is free */
	size_t lock_depth; /* recursive acquisitions beyond the first */
};

/* Returns the live context behind a handle, or NULL with the error text set for @call. */
static always_inline struct context *context_of(pami_context_t handle, const char *call)
{
	struct context *context = handle;

	if (likely(context && context->magic == CONTEXT_MAGIC))
		return context;
	return refuse(NULL, call, "%p is not a context", handle);
}

/* Returns the registered dispatch @id, or NULL with the error text set for @call. */
const struct dispatch *dispatch_of(pami_context_t handle, size_t id, const char *call);

static inline struct context *context_of_unit(struct mu_unit *unit)
{
	return container_of(unit, struct context, unit);
}

/* Has the next advance retry work that lacked memory. No wait may sleep for long meanwhile. */
static inline void context_lacks_memory(struct context *context)
{
	context->lacked_memory = true;
	context->deferred |= DEFERRED_MEMORY;
}

pami_result_t context_get_peer(struct context *context, pami_endpoint_t dest, struct mu_peer **peer,
			       const char *call);

/* Finds the peer for an operation that the program starts. */
static always_inline pami_result_t context_peer(struct context *context, pami_endpoint_t dest,
						struct mu_peer **peer, const char *call)
{
	struct mu_peer *found = NULL; /* lets *@peer live in a register */
	pami_result_t result;

	*peer = mu_peer_find(&context->unit, dest);
	if (likely(*peer && !context->peer_exits_seen))
		return PAMI_SUCCESS;
	result = context_get_peer(context, dest, &found, call);
	*peer = found;
	return result;
}

/* The lock is recursive. Only an unlock that undoes the first lock frees it. */
bool context_trylock(struct context *context);
void context_unlock(struct context *context);

/*
 * As context_unlock(), for the context's communication thread, which need not wake itself. After a
 * trylock, a result of true means that another thread is waiting for the lock.
 */
bool context_release(struct context *context);

/* Stops the context's thread before a destruction. Returns false if it is being advanced. */
bool context_retire(struct context *context);
void context_free(struct context *context);

#endif
