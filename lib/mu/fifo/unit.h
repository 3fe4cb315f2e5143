/* SPDX-License-Identifier: MIT */
/*
 * A unit: the FIFOs of one endpoint, as their own task sees them.
 *
 * Two roles work on a unit. The *owner* is whichever thread the caller admits, one at a time: it
 * starts transfers, and reads the reception FIFO and the lanes. The *executor* is whoever holds
 * the unit's claim, the owner or the engine: it serves the service FIFO and runs descriptors that
 * had to queue. The executor reports to the owner by counters, and calls nothing above this layer.
 */
#ifndef LIB_MU_FIFO_UNIT_H
#define LIB_MU_FIFO_UNIT_H

#include "lib/mu/fifo/fifo.h"
#include "lib/mu/shm/bell.h"
#include "lib/mu/shm/domain.h"
#include "lib/util/stack.h"

struct mu_peer;
struct mu_request;

/* A descriptor's completion counter. At zero it is pushed on its unit's .completed. */
struct mu_counter {
	uint64_t remaining;
	struct slist_node node;
	uint32_t *outstanding; /* a peer's count to lower at zero, or NULL: see mu_track_rma() */
};

/* A slot at a FIFO's head that is reserved and unpublished: see abandoned_slot.h. */
struct mu_suspect {
	uint32_t slot;
	int64_t since_ns;
};

struct mu_unit {
	/* Constant. */
	struct mu_unit_pages *pages;
	struct mu_domain *domain;
	uint32_t endpoint;
	uint32_t segment;
	uint32_t nr_tasks;
	bool spans_nodes;
	struct mu_fifo reception, service;
	struct mu_pending *pending; /* NULL unless the engine may take over from the owner */

	/* Shared between threads. */
	struct stack completed;		      /* counters, from the executor to the owner */
	struct stack submitted;		      /* requests, from the owner to the executor */
	struct mu_peer **peers[MU_MAX_UNITS]; /* by index, then by task */
	struct mu_peer *first_peer;	      /* a list of all peers, newest first */
	uint32_t visits;		      /* grows when the owner acts as the executor */
	int relay_fd;			      /* see sleep.h; -1 until it is asked for */
	bool relay_armed;

	/* Only the owner uses these. */
	bool counted_asleep;
	bool ends_batch; /* a handler sets this to leave the next packets for a later turn */
	uint32_t nr_open_lanes;
	struct mu_fifo open_lanes[MU_NR_LANES];
	struct mu_peer *last_dest; /* this and the next are for mu_prefetch_reply_slot() */
	const struct mu_slot *prefetched;
	uint32_t submissions;

	/* Only the executor uses these. */
	struct queue overflow; /* flows for which the injection FIFO has no slot */
	struct mu_suspect suspects[MU_FIFO_LANE];
	bool woke_owner;

	struct mu_request *prealloc[MU_NR_ROLES];
	struct mu_region_cache *regions[MU_NR_ROLES];
	uint64_t in_use_since[MU_NR_ROLES]; /* see region.h */
	uint32_t lanes_held;		    /* in other units; changed by both roles */

	/* Only the engine uses these. */
	struct mu_unit *next;
	uint32_t visits_seen;

	/* For remote peers. The net's lock guards all but the first: see receive_frame.c. */
	int hot_rounds; /* while this is not negative, the owner polls the link in every round */
	struct queue parked[MU_FIFO_LANE], acks_owed;
	struct slist_node active;
	bool is_active;
};

int mu_unit_open(struct mu_unit *unit, struct mu_domain *domain, uint32_t index);

/* After this call only the owner touches the unit, and the counters that the unit points to. */
void mu_unit_halt(struct mu_unit *unit);

/* Closes a halted unit. Whatever is still queued is dropped: see mu_drain(). */
void mu_unit_close(struct mu_unit *unit);

static inline struct mu_injection *mu_injection_of(const struct mu_unit *unit)
{
	return &unit->pages->control.injection;
}

static inline bool mu_try_claim(struct mu_unit *unit, enum mu_claim claimant)
{
	uint32_t *claim = &mu_injection_of(unit)->claim;
	uint32_t unclaimed = MU_CLAIM_FREE;

	/* CLAIM, pairs with UNCLAIM. */
	return !READ_ONCE(*claim) && try_cmpxchg(claim, &unclaimed, claimant);
}

static inline void mu_unclaim(struct mu_unit *unit)
{
	debug_assert(READ_ONCE(mu_injection_of(unit)->claim) != MU_CLAIM_FREE);
	/* UNCLAIM, pairs with CLAIM. */
	smp_store_release(&mu_injection_of(unit)->claim, MU_CLAIM_FREE);
}

static always_inline bool mu_has_executor_work(const struct mu_unit *unit)
{
	return READ_ONCE(mu_injection_of(unit)->backlog) || mu_fifo_ready(&unit->service);
}

/* Whether messages wait for the owner. Any thread may ask. */
static inline bool mu_has_messages(const struct mu_unit *unit)
{
	for (uint32_t number = 0; number < MU_NR_FIFOS; number++)
		if (number != MU_FIFO_SERVICE &&
		    mu_ring_occupied(&unit->pages->control.rings[number]))
			return true;
	return false;
}

/*
 * Takes the claim and does a bounded share of the executor's work. Returns a positive number if
 * there was progress, 0 if there was none, or -EBUSY if another thread holds the claim.
 */
int mu_execute(struct mu_unit *unit, enum mu_claim claimant);

/* Lowers a counter, in either role. @address is that of a struct mu_counter of this unit, or 0. */
void mu_count_down(struct mu_unit *unit, uint64_t address, uint64_t amount);

#endif
