/* SPDX-License-Identifier: MIT */
/* Waking sleepers. softmu/layout.h has the protocol: the sleeper pays for the race. */
#ifndef LIB_MU_SHM_BELL_H
#define LIB_MU_SHM_BELL_H

#include "lib/mu/shm/node.h"

/* Outlasts any store buffer: the sleep between a sleeper's first look and its second. */
#define MU_BRIEF_SLEEP_NS (100 * NSEC_PER_USEC)

struct mu_bell mu_engine_bell(uint32_t place);
struct mu_bell mu_unit_bell(struct mu_unit_pages *pages, uint32_t segment);

/* These clear the bell, so that of many senders only one makes the system call. */
void mu_ring_engine(uint32_t place);
void mu_ring_unit(struct mu_unit_pages *pages, uint32_t segment);

/* For an engine that is awake and may want our CPU. It counts as a ring. */
void mu_yield_to_engine(void);

static inline void mu_bell_wait(struct mu_bell bell, uint32_t expected, int64_t timeout_ns)
{
	mu_node.backing->wait(mu_node.fd, bell, expected, timeout_ns);
}

/* After leaving work for a task's engine: a dozing one will find it by itself. */
static inline void mu_alert_engine(uint32_t place)
{
	barrier(); /* pairs with ARM in engine.c, which looks twice */
	if (unlikely(READ_ONCE(mu_node.status->tasks[place].engine_bell) == MU_ENGINE_ASLEEP) &&
	    mu_node.settings.engine)
		mu_ring_engine(place);
}

/* After leaving work for a unit's owner. */
static always_inline void mu_alert_unit(struct mu_unit_pages *pages, const uint32_t *segment)
{
	barrier(); /* pairs with ARM in sleep.c or in the driver's poll(), which look twice */
	if (unlikely(READ_ONCE(pages->control.bell)))
		mu_ring_unit(pages, *segment);
}

/* Tells the job that some task has ended, or has left a domain. */
void mu_announce_departure(void);

/* Asks a unit to ring our engine when it next makes room in any FIFO. */
void mu_want_room(struct mu_unit_pages *pages);
void mu_ring_room_waiters(struct mu_unit_pages *pages);

/* After releasing slots of our own unit. */
static always_inline void mu_alert_room_waiters(struct mu_unit_pages *pages)
{
	barrier(); /* pairs with ARM in mu_want_room(), whose engine looks twice */
	if (unlikely(READ_ONCE(pages->control.room_wanted)))
		mu_ring_room_waiters(pages);
}

#endif
