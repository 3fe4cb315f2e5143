/* SPDX-License-Identifier: MIT */
/*
 * Waking sleepers. A bell is the word that a thread sleeps on. mu_ring_*() write a bell, and
 * mu_wake_*() ring only if somebody sleeps. The waker needs no fence, because a sleeper looks for
 * work twice: softmu/layout.h has the protocol.
 */
#ifndef LIB_MU_SHM_BELL_H
#define LIB_MU_SHM_BELL_H

#include "lib/mu/shm/node.h"

/* The sleep between a sleeper's two looks for work. Any store buffer drains in this time. */
#define MU_BRIEF_SLEEP_NS (100 * NSEC_PER_USEC)

struct mu_bell mu_engine_bell(uint32_t local_rank);
struct mu_bell mu_unit_bell(struct mu_unit_pages *pages, uint32_t segment);

/* These clear the bell, so that of many senders only one makes the system call. */
void mu_ring_engine(uint32_t local_rank);
void mu_ring_unit(struct mu_unit_pages *pages, uint32_t segment);

/* Yields to an engine that is awake and may need our CPU. The statistics count this as a ring. */
void mu_yield_to_engine(void);

static inline void mu_bell_wait(struct mu_bell bell, uint32_t expected, int64_t timeout_ns)
{
	mu_node.backing->wait(mu_node.fd, bell, expected, timeout_ns);
}

/* Call after leaving work for a task's engine. A dozing engine will find the work by itself. */
static inline void mu_wake_engine_if_asleep(uint32_t local_rank)
{
	barrier(); /* pairs with ARM in engine.c, which looks twice */
	if (unlikely(READ_ONCE(mu_node.status->tasks[local_rank].engine_bell) ==
		     MU_ENGINE_ASLEEP) &&
	    mu_node.settings.engine)
		mu_ring_engine(local_rank);
}

/* Rings a task's engine to take over the unit with @pending, if its owner is computing. */
void mu_ring_if_away(uint32_t local_rank, struct mu_pending *pending);

/* The same for every other task of the node that has collectives in flight on its unit @index. */
void mu_ring_for_collectives(uint32_t index);

/* Call after leaving work for a unit's owner. */
static always_inline void mu_wake_unit(struct mu_unit_pages *pages, const uint32_t *segment)
{
	barrier(); /* pairs with ARM in sleep.c or in the driver's poll(), which look twice */
	if (unlikely(READ_ONCE(pages->control.bell)))
		mu_ring_unit(pages, *segment);
}

/* Tells the job that some task has ended, or has left a domain. */
void mu_announce_exit(void);

/* Asks a unit to ring our engine when it next frees space in any of its FIFOs. */
void mu_want_space(struct mu_unit_pages *pages);
void mu_ring_space_waiters(struct mu_unit_pages *pages);

/* Call after releasing slots of our own unit. */
static always_inline void mu_wake_space_waiters(struct mu_unit_pages *pages)
{
	barrier(); /* pairs with ARM in mu_want_space(), whose engine looks twice */
	if (unlikely(READ_ONCE(pages->control.room_wanted)))
		mu_ring_space_waiters(pages);
}

#endif
