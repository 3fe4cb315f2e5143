/* SPDX-License-Identifier: MIT */
/* A context is a unit of the MU, with handlers and the operations in flight. */
#ifndef LIB_PAMI_CORE_CONTEXT_H
#define LIB_PAMI_CORE_CONTEXT_H

#include <pamix.h>

#include "lib/mu/fifo/peer.h"
#include "lib/pami/core/result.h"

#define CONTEXT_MAGIC	0x74787463696d6170
#define NR_DISPATCH_IDS 256
#define NR_PROGRAM_IDS 252 /* the rest are the library's: see am_collective.h */

struct dispatch {
	pami_dispatch_p2p_function handler;   /* NULL until the id is registered */
	pami_dispatch_p2p_function
		immediate; /* the same, or NULL if it wants no data in the call */
	void *cookie;
	pami_dispatch_hint_t hints;
};

/* Rare work for an advance, so that one test covers it all. */
enum chore {
	CHORE_REPLAY = 1 << 0, /* an id has been registered while messages were held */
	CHORE_WORK = 1 << 1,   /* posted work is waiting to be tried again */
	CHORE_FENCES = 1 << 2,
	CHORE_NOTICE = 1 << 3, /* see failure.h, for both */
	CHORE_SETTLE = 1 << 4,
	CHORE_ERRANDS = 1 << 5,
	CHORE_MEMORY = 1 << 6, /* something is waiting for memory, whose return wakes nobody */
};

/* How far the FIFOs had been filled when a departure was noticed. */
struct settlement {
	uint32_t reception, service;
	uint32_t lane_owners[MU_NR_LANES]; /* of the lanes that departed tasks hold, or 0 */
	uint64_t *dead, *reported; /* a bit for each task; NULL until there is a death function */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): other threads get their own lines. */
struct context {
	struct mu_unit unit;
	uint64_t magic; /* 0 once destroyed */
	struct client *client;

	bool advancing;
	uint32_t chores;
	uint32_t departures_seen;
	int until_tending; /* falls by .round_cost each round */
	int round_cost;
	uint32_t tendings;

	struct queue ready;	     /* events whose callbacks are due */
	struct seat *seats; /* with collectives that were posted here */
	struct queue held;	     /* messages for ids that are not registered */
	struct queue work;
	struct queue fences;
	struct queue errands;
	struct queue awaited; /* remotes that may have operations in flight */
	struct link *free_ops;
	struct dispatch dispatch[NR_DISPATCH_IDS];

	struct link *spare_receipts;
	struct receipt *newest_receipt;
	struct queue postponed; /* receipts that are waiting for memory */
	bool lacked_memory; /* since CHORE_MEMORY was last attended to */

	struct am_handler *am_handlers;
	struct am_root *am_roots;
	struct queue invitations; /* that wait for a handler */

	struct settlement settlement;
	pamix_death_function death_fn;
	void *death_cookie;

	uint32_t served_seen;	    /* the head of the service FIFO, when a wait last looked */
	bool slept_out;		    /* the last wait slept until its time was up */

	struct async *async;
	bool async_asleep; /* see async.c */

	/* Written by other threads. */
	_Alignas(MU_LINE_BYTES) struct stack posted;
	_Alignas(MU_LINE_BYTES) uint32_t lock;
	uint32_t lock_turns; /* how often it went to a thread that had given up spinning */
	pthread_t lock_owner; /* 0 while it is free */
	size_t lock_depth; /* how many more times the owner has taken it */
};

/* The live context behind a handle, or NULL with the reason worded for @call. */
static always_inline struct context *context_of(pami_context_t handle, const char *call)
{
	struct context *context = handle;

	if (likely(context && context->magic == CONTEXT_MAGIC))
		return context;
	return refuse(NULL, call, "%p is not a context", handle);
}

/* The same for a registered dispatch id. */
const struct dispatch *dispatch_of(pami_context_t handle, size_t id, const char *call);

static inline struct context *context_of_unit(struct mu_unit *unit)
{
	return container_of(unit, struct context, unit);
}

/* For work that the next advance will try again: no wait may sleep for long meanwhile. */
static inline void context_lacks_memory(struct context *context)
{
	context->lacked_memory = true;
	context->chores |= CHORE_MEMORY;
}

pami_result_t context_meet(struct context *context, pami_endpoint_t dest, struct mu_peer **peer,
			   const char *call);

/* Finds the peer for an operation that the program starts. */
static always_inline pami_result_t context_peer(struct context *context, pami_endpoint_t dest,
						struct mu_peer **peer, const char *call)
{
	struct mu_peer *met = NULL; /* lets *@peer live in a register */
	pami_result_t result;

	*peer = mu_peer_find(&context->unit, dest);
	if (likely(*peer && !context->departures_seen))
		return PAMI_SUCCESS;
	result = context_meet(context, dest, &met, call);
	*peer = met;
	return result;
}

/* The lock is recursive. Only an unlock that undoes the first lock frees it. */
bool context_trylock(struct context *context);
void context_unlock(struct context *context);

/*
 * The same for the context's communication thread, which has nobody to hand work to. After a
 * trylock, true means that a thread is waiting for the lock.
 */
bool context_release(struct context *context);

/* Before it is destroyed: stops its thread. Returns false if the context is being advanced. */
bool context_retire(struct context *context);
void context_free(struct context *context);

#endif
