/* SPDX-License-Identifier: MIT */
/*
 * What the owner of one of MPI's units has left pending. The node's other tasks read it, so that a
 * waiter rings the engine of a task only if that helps: while the owner computes, its engine can
 * match messages and step collectives (lib/mpi/progress/takeover.c).
 *
 * These words are hints. A stale one costs a ring, or a doze of the engine, and never a result.
 */
#ifndef LIB_MU_PENDING_H
#define LIB_MU_PENDING_H

#include "lib/util/base.h"

#define MU_PENDING_UNITS 8

/* An owner that has been away for this long is computing, and not just between two calls. */
#define MU_AWAY_NS (5 * NSEC_PER_USEC)

/*
 * A takeover costs the owner some tens of microseconds. An owner that came back within this time of
 * the last one is left alone for this long before the next, so that it loses at most a tenth.
 */
#define MU_GRACE_NS (400 * NSEC_PER_USEC)

/* Values of .away_since that are no times. */
#define MU_JUST_LEFT 0
#define MU_LONG_AGO  1
#define MU_ATTENDED  INT64_MAX /* a thread is waiting on the unit, or the engine has armed it */

struct mu_pending {
	_Alignas(128) int64_t away_since; /* the owner reads no clock: whoever asks first does */
	uint32_t grace_ns; /* 0 or MU_GRACE_NS */
	uint32_t receives;		  /* that are posted */
	uint32_t collectives;		  /* non-blocking ones in flight */
	uint32_t awaited;		  /* a sender has gone to sleep with its messages unread */
};

/* Whether the owner has been away for @ns and its grace. The first call starts the clock. */
static inline bool mu_owner_is_away(struct mu_pending *pending, int64_t ns)
{
	int64_t since = READ_ONCE(pending->away_since);

	if (since != MU_JUST_LEFT)
		return since != MU_ATTENDED &&
		       now_ns() - since >= ns + READ_ONCE(pending->grace_ns);
	try_cmpxchg(&pending->away_since, &since, now_ns());
	return false;
}

#endif
