/* SPDX-License-Identifier: MIT */
/*
 * Which way a stream is written. Between cores that share a cache, it should stay there. Between
 * others, every line would be fetched from the writer's cache and then taken back, and it is up to
 * twice as fast through memory. No topology tells a guest which holds, so the writer times both.
 */
#ifndef LIB_MU_PACE_H
#define LIB_MU_PACE_H

#include "lib/base.h"

/* A shorter transfer is over before its two copies have overlapped. */
#define MU_PACED_MIN_BYTES (64 << 10)

/* One writer's, for one stream. Zeroed, it writes to the cache. */
struct mu_pace {
	bool bypasses_cache;
	uint8_t trial_laps; /* left, of the way that is on trial */
	uint8_t losses;	    /* of the other way, in a row */
	uint32_t laps;	    /* since the last trial */
	int64_t best_ns;    /* the lately fastest lap of the settled way */
	int64_t last_ns, lap_ns;
	uint64_t lap_bytes;
};

/* After each chunk. It may change .bypasses_cache. */
void mu_pace_note(struct mu_pace *pace, size_t bytes, int64_t now);

/* As memcpy(), and as ordered before a later store-release; but @to is left in no cache. */
void mu_copy_past_cache(void *to, const void *from, size_t bytes);

#endif
