/* SPDX-License-Identifier: MIT */
/*
 * How long every wait of PAMI, MPI and ARMCI polls before it sleeps.
 *
 * A sleeper can take a hundred microseconds to wake, and holds up its peers meanwhile. So a thread
 * that has a CPU to itself polls for many times as long. It finds that out by yielding now and then:
 * if another thread runs, it goes to sleep. Among more tasks than CPUs, it only yields a few times.
 */
#ifndef LIB_UTIL_SPIN_H
#define LIB_UTIL_SPIN_H

#include <sched.h>

#include "lib/util/base.h"

#define SPIN_BRIEF_NS (50 * NSEC_PER_USEC) /* before the first yield, and between two */
#define SPIN_LONG_NS  (2 * NSEC_PER_MSEC)
#define SPIN_YIELDS   16

/* A yield that takes this long has let another thread run. */
#define SLOW_YIELD_NS (20 * NSEC_PER_USEC)

/* A busy process keeps the CPU for its whole time slice, where a sleeper could preempt it. */
#define LOST_SLICE_NS	(NSEC_PER_MSEC / 2)
#define NO_YIELDING_NS	(200 * NSEC_PER_MSEC)

struct spin {
	int64_t next_yield, end;
	unsigned int yields_left; /* if oversubscribed */
	bool is_oversubscribed;
};

/* The wait has seen no event since @idle_since, which may be before this part of it. */
static inline struct spin spin_start(int64_t now, int64_t idle_since, bool is_oversubscribed)
{
	return (struct spin){ now + SPIN_BRIEF_NS, idle_since + SPIN_LONG_NS, SPIN_YIELDS,
			      is_oversubscribed };
}

/* Call this between polls. Returns false when it is time to sleep. */
static inline bool spin_goes_on(struct spin *spin, int64_t now)
{
	static __thread int64_t no_yields_until;
	int64_t after;

	if (spin->is_oversubscribed)
		return spin->yields_left-- && !sched_yield();
	if (now < spin->next_yield)
		return true;
	if (now >= spin->end || now < no_yields_until)
		return false;
	sched_yield();
	after = now_ns();
	spin->next_yield = after + SPIN_BRIEF_NS;
	if (after - now >= SLOW_YIELD_NS)
		spin->end = after;
	if (after - now >= LOST_SLICE_NS)
		no_yields_until = after + NO_YIELDING_NS;
	return true;
}

#endif
