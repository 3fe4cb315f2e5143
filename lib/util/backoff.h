/* SPDX-License-Identifier: MIT */
/*
 * The backoff of every loop that polls for something whose owner wakes nobody: a lock's word, or a
 * peer's last step. It spins, since the owner is probably running. It then yields, in case the owner
 * needs this CPU. At last it naps, twice as long each time, so that a long wait costs next to no CPU
 * time, and an owner of lower priority gets to run.
 */
#ifndef LIB_UTIL_BACKOFF_H
#define LIB_UTIL_BACKOFF_H

#include <sched.h>

#include "lib/util/base.h"

#define BACKOFF_SPINS	  128
#define BACKOFF_FIRST_NAP (BACKOFF_SPINS + 64)
#define BACKOFF_MIN_NAP_NS (16 * NSEC_PER_USEC)
#define BACKOFF_DOUBLINGS 7

/* A wait starts zeroed, or at BACKOFF_FIRST_NAP if what it waits for is known to take long. */
struct backoff {
	unsigned int tries;
};

static inline bool backoff_is_spinning(const struct backoff *backoff)
{
	return backoff->tries < BACKOFF_SPINS;
}

/* Call this after each poll that fails. Returns true if it napped. It is no cancellation point. */
static inline bool backoff_pause(struct backoff *backoff)
{
	unsigned int tries = backoff->tries;

	backoff->tries += tries < BACKOFF_FIRST_NAP + BACKOFF_DOUBLINGS;
	if (tries < BACKOFF_SPINS)
		cpu_relax();
	else if (tries < BACKOFF_FIRST_NAP)
		sched_yield();
	else
		nap_ns(BACKOFF_MIN_NAP_NS << (tries - BACKOFF_FIRST_NAP));
	return tries >= BACKOFF_FIRST_NAP;
}

#endif
