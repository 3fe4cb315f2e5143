/* SPDX-License-Identifier: MIT */
/*
 * The copy tuner chooses how a stream is written to shared memory. The fastest mode depends on the
 * CPU and on how far apart the two cores are, by a factor of up to ten. No topology tells a virtual
 * machine that, so the writer times samples of its stream, and sometimes tries another mode.
 */
#ifndef LIB_MU_FIFO_COPY_TUNER_H
#define LIB_MU_FIFO_COPY_TUNER_H

#include <softmu/fifo.h>

#include "lib/mu/layout/iter.h"

/* Smaller chunks always use MU_COPY_CACHED. */
#define MU_TUNED_BYTES 256

/* From this size on a chunk's time is mostly its copy, so the best mode may differ. */
#define MU_BULK_BYTES 4096

/* Of equally fast modes, the earlier is preferred. */
enum mu_copy_mode {
	MU_COPY_CACHED,
	/* The reader then writes each line: some CPUs are slow to write a line that both cache. */
	MU_COPY_HANDOVER,
	/* The data goes through memory, which can be nearer than another core's cache. */
	MU_COPY_NONTEMPORAL,
	MU_NR_COPY_MODES,
};

/* The tuner's state for one class of chunk sizes. It starts zeroed. */
struct mu_tuner_state {
	uint8_t mode;	    /* for the next chunk */
	uint8_t best_mode;  /* any other mode is on trial, for one sample at most */
	uint8_t trials;	    /* so far; the two other modes take turns */
	uint8_t losses;	    /* consecutive lost trials */
	uint32_t samples;   /* since the last trial */
	int64_t best_ticks; /* a full sample's time in the best mode */
	int64_t last_tick, sample_ticks;
	int64_t sample_work;
};

/* Each writer has a tuner for each stream. */
struct mu_copy_tuner {
	struct mu_tuner_state small, bulk;
};

static inline struct mu_tuner_state *mu_tuner_state_for(struct mu_copy_tuner *tuner, size_t bytes)
{
	return bytes < MU_BULK_BYTES ? &tuner->small : &tuner->bulk;
}

/*
 * Counts a few ticks a nanosecond, with no system call. On CPUs other than x86-64 the clock stands
 * still, so only the first mode is used.
 */
static inline int64_t mu_tuner_clock(void)
{
#ifdef __x86_64__
	return (int64_t)__builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

/* Call before copying a chunk. A small chunk is not delayed by reading the clock. */
static inline int64_t mu_tuner_begin(size_t bytes)
{
	return bytes < MU_BULK_BYTES ? 0 : mu_tuner_clock();
}

/* Call after copying a chunk, with @began from mu_tuner_begin(). May change .mode. */
void mu_tuner_record(struct mu_tuner_state *state, size_t bytes, int64_t began, int64_t now);

/* As mu_iter_copy(), and also ordered before a later store-release, but leaves @to in no cache. */
void mu_copy_nontemporal(void *to, struct mu_iter from, size_t bytes);

/* The reader's part in MU_COPY_HANDOVER, before it releases the memory. No byte changes. */
static inline void mu_take_lines(const void *chunk, size_t bytes)
{
	uint8_t *lines = (uint8_t *)chunk;

	for (size_t at = 0; at < bytes; at += MU_LINE_BYTES)
		WRITE_ONCE(lines[at], READ_ONCE(lines[at]));
}

/* Copies in the tuner's current mode, and times the copy. Returns the mode that it used. */
enum mu_copy_mode mu_copy_tuned(struct mu_copy_tuner *tuner, void *to, struct mu_iter from,
				size_t bytes);

#endif
