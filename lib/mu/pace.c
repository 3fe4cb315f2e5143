// SPDX-License-Identifier: MIT
#include "lib/mu/pace.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Several times round a service FIFO, so that a lap has the reader's pace and not the writer's. */
#define LAP_BYTES (4 << 20)

/* No core streams through memory faster than 6 bytes a tick, so such a lap needs no rival. */
#define FAST_LAP_TICKS (LAP_BYTES / 6)

/* Longer than a reader takes to empty a FIFO: the stream has paused. */
#define PAUSE_TICKS 500000

/* The laps between two trials double with each that is lost. */
#define MAX_LOSSES 6

static void end_trial(struct mu_pace *pace, int64_t lap_ticks)
{
	int64_t in_cache = pace->bypasses_cache ? pace->settled_ticks : lap_ticks;
	int64_t past_cache = pace->bypasses_cache ? lap_ticks : pace->settled_ticks;
	/* The cache also spares the memory's bandwidth, so it wins a close race. */
	bool bypasses = past_cache < in_cache - in_cache / 8;

	pace->losses = bypasses == pace->bypasses_cache ? 0 :
							  min_size(pace->losses + 1, MAX_LOSSES);
	pace->bypasses_cache = bypasses;
	pace->on_trial = false;
}

static void end_lap(struct mu_pace *pace, int64_t lap_ticks)
{
	if (pace->on_trial) {
		end_trial(pace, lap_ticks);
		return;
	}
	if (++pace->laps < 2U << pace->losses)
		return;
	pace->laps = 0;
	pace->settled_ticks = lap_ticks;
	pace->on_trial = pace->bypasses_cache || lap_ticks > FAST_LAP_TICKS;
	pace->bypasses_cache ^= pace->on_trial;
}

void mu_pace_note(struct mu_pace *pace, size_t bytes, int64_t now)
{
	int64_t taken = now - pace->last_tick;

	pace->last_tick = now;
	if (taken < 0 || taken > PAUSE_TICKS)
		return;
	pace->lap_ticks += taken;
	pace->lap_bytes += bytes;
	if (pace->lap_bytes < LAP_BYTES)
		return;
	end_lap(pace, pace->lap_ticks * LAP_BYTES / (int64_t)pace->lap_bytes);
	pace->lap_ticks = 0;
	pace->lap_bytes = 0;
}

#ifdef __x86_64__
void mu_copy_past_cache(void *to, const void *from, size_t bytes)
{
	const size_t line = 4 * sizeof(__m128i);
	size_t done = min_size(-address_of(to) % line, bytes);

	memcpy(to, from, done);
	for (; bytes - done >= line; done += line) {
		const __m128i *source = (const void *)((const char *)from + done);
		__m128i *target = (void *)((char *)to + done);

		_mm_stream_si128(target, _mm_loadu_si128(source));
		_mm_stream_si128(target + 1, _mm_loadu_si128(source + 1));
		_mm_stream_si128(target + 2, _mm_loadu_si128(source + 2));
		_mm_stream_si128(target + 3, _mm_loadu_si128(source + 3));
	}
	memcpy((char *)to + done, (const char *)from + done, bytes - done);
	_mm_sfence(); /* these stores would pass the caller's PUBLISH or POST */
}
#else
void mu_copy_past_cache(void *to, const void *from, size_t bytes)
{
	memcpy(to, from, bytes);
}
#endif
