/* SPDX-License-Identifier: MIT */
/*
 * Which way a stream is written. Between cores that share a cache, it should stay there. Between
 * others, every line would be fetched from the writer's cache and then taken back, and it can be ten
 * times as fast through memory. No topology tells a guest which holds, so the writer times both.
 */
#ifndef LIB_MU_PACE_H
#define LIB_MU_PACE_H

#include "lib/mu/view.h"

/* A smaller chunk gains nothing through memory. */
#define MU_PACED_BYTES 256

/* From here on a chunk's time is mostly its copy, and the faster way may be another. */
#define MU_BULK_BYTES 4096

/* For chunks of one class of sizes. Zeroed, it writes to the cache. */
struct mu_pace {
	bool bypasses_cache;
	bool on_trial;	       /* that is the other way, for one lap at most */
	uint8_t losses;	       /* of the other way, in a row */
	uint32_t laps;	       /* since the last trial */
	int64_t settled_ticks; /* the latest lap that was no trial */
	int64_t last_tick, lap_ticks;
	int64_t lap_work;
};

/* One writer's, for one stream. */
struct mu_pacer {
	struct mu_pace small, bulk;
};

static inline struct mu_pace *mu_pace_for(struct mu_pacer *pacer, size_t bytes)
{
	return bytes < MU_BULK_BYTES ? &pacer->small : &pacer->bulk;
}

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

/* Before a chunk. A small one is not kept waiting for the clock. */
static inline int64_t mu_pace_begin(size_t bytes)
{
	return bytes < MU_BULK_BYTES ? 0 : mu_pace_clock();
}

/* After it, with what mu_pace_begin() gave. It may change .bypasses_cache. */
void mu_pace_note(struct mu_pace *pace, size_t bytes, int64_t began, int64_t now);

/* As mu_view_copy(), and as ordered before a later store-release; but @to is left in no cache. */
void mu_copy_past_cache(void *to, struct mu_view from, size_t bytes);

/* All of the above, for memory that another CPU will read next. */
void mu_copy_paced(struct mu_pacer *pacer, void *to, struct mu_view from, size_t bytes);

#endif
