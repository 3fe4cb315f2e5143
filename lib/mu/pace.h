/* SPDX-License-Identifier: MIT */
/*
 * Which way a stream is written. Between cores that share a cache, it should stay there. Between
 * others, every line would be fetched from the writer's cache and then taken back, and it is up to
 * twice as fast through memory. No topology tells a guest which holds, so the writer times both.
 */
#ifndef LIB_MU_PACE_H
#define LIB_MU_PACE_H

#include "lib/base.h"

/* A smaller one is not worth a look at the clock. */
#define MU_PACED_CHUNK_BYTES 4096

/* One writer's, for one stream. Zeroed, it writes to the cache. */
struct mu_pace {
	bool bypasses_cache;
	bool on_trial;	    /* that is the other way, for one lap */
	uint8_t losses;	    /* of the other way, in a row */
	uint32_t laps;	    /* since the last trial */
	int64_t settled_ticks; /* the lap before it */
	int64_t last_tick, lap_ticks;
	uint64_t lap_bytes;
};

/*
 * A few ticks a nanosecond, and never a system call. Where there is no second way it stands still,
 * which makes every lap a fast one.
 */
static inline int64_t mu_pace_clock(void)
{
#ifdef __x86_64__
	return (int64_t)__builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

/* After each chunk. It may change .bypasses_cache. */
void mu_pace_note(struct mu_pace *pace, size_t bytes, int64_t now);

/* As memcpy(), and as ordered before a later store-release; but @to is left in no cache. */
void mu_copy_past_cache(void *to, const void *from, size_t bytes);

#endif
