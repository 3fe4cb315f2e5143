/* SPDX-License-Identifier: MIT */
/*
 * Which way a stream is written. Which is fastest depends on the CPU and on how far apart the two
 * cores are, by a factor of up to ten. No topology tells a guest that, so the writer times them.
 */
#ifndef LIB_MU_FIFO_COPY_TUNER_H
#define LIB_MU_FIFO_COPY_TUNER_H

#include <softmu/fifo.h>

#include "lib/mu/layout/iter.h"

/* A smaller chunk is always cached. */
#define MU_PACED_BYTES 256

/* From here on a chunk's time is mostly its copy, and the faster way may be another. */
#define MU_BULK_BYTES 4096

/* In the order of preference, where they are equally fast. */
enum mu_way {
	MU_WAY_CACHED,
	/* The reader then writes to each line. Some CPUs are slow to write one that both still hold. */
	MU_WAY_HANDED_OVER,
	/* Through memory, which can be nearer than another core's cache. */
	MU_WAY_PAST_CACHE,
	MU_NR_WAYS,
};

/* For chunks of one class of sizes. Zeroed, it is ready. */
struct mu_pace {
	uint8_t way;	       /* for the next chunk */
	uint8_t settled_way;   /* any other is on trial, for one lap at most */
	uint8_t trials;	       /* so far: the other two take turns */
	uint8_t losses;	       /* of trials, in a row */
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
 * A few ticks a nanosecond, and never a system call. On other CPUs it stands still, and no
 * way is tried but the first.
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

/* After it, with what mu_pace_begin() gave. It may change .way. */
void mu_pace_note(struct mu_pace *pace, size_t bytes, int64_t began, int64_t now);

/* As mu_view_copy(), and as ordered before a later store-release; but @to is left in no cache. */
void mu_copy_past_cache(void *to, struct mu_view from, size_t bytes);

/* The reader's part in MU_WAY_HANDED_OVER, before it gives the memory back. No byte changes. */
static inline void mu_take_lines(const void *chunk, size_t bytes)
{
	uint8_t *lines = (uint8_t *)chunk;

	for (size_t at = 0; at < bytes; at += MU_LINE_BYTES)
		WRITE_ONCE(lines[at], READ_ONCE(lines[at]));
}

/* The writer's part in any way, with its timing. Returns the way that it took. */
enum mu_way mu_copy_paced(struct mu_pacer *pacer, void *to, struct mu_view from, size_t bytes);

#endif
