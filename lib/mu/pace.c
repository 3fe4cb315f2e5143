// SPDX-License-Identifier: MIT
#include "lib/mu/pace.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Work is counted in bytes, and a chunk is this much before its first. */
#define CHUNK_WORK 2048

/* Several times round a service FIFO, so that a lap has the reader's pace and not the writer's. */
#define LAP_WORK (4 << 20)

/* A way that is plainly slow shows it in a part of a lap. */
#define LEAST_LAP_WORK (LAP_WORK / 8)
#define SLOW_LAP_TICKS 2000000

/* No core streams through memory faster than 6 bytes a tick, so such a lap needs no rival. */
#define FAST_LAP_TICKS (LAP_WORK / 6)

/* A chunk's time is mostly this, and its copy at both ends. More than that is the program's. */
#define ROUND_TRIP_TICKS 8000
#define COPIES_PER_CHUNK 4

/* No copy of a chunk takes so long: the writer was off its CPU. */
#define PREEMPTED_TICKS 500000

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
	/* One of the two has been moved to another core, most likely. */
	bool has_slowed = lap_ticks > 2 * pace->settled_ticks;

	pace->settled_ticks = lap_ticks;
	if (++pace->laps < 1U << pace->losses && !has_slowed)
		return;
	pace->laps = 0;
	pace->on_trial = pace->bypasses_cache || lap_ticks > FAST_LAP_TICKS;
	pace->bypasses_cache ^= pace->on_trial;
}

static bool lap_is_over(const struct mu_pace *pace)
{
	if (pace->lap_work >= LAP_WORK || pace->lap_work < LEAST_LAP_WORK)
		return pace->lap_work >= LAP_WORK;
	if (!pace->on_trial)
		return pace->lap_ticks > SLOW_LAP_TICKS;
	/* It is a quarter behind the settled way. */
	return pace->lap_ticks * LAP_WORK * 4 > pace->settled_ticks * pace->lap_work * 5;
}

void mu_pace_note(struct mu_pace *pace, size_t bytes, int64_t began, int64_t now)
{
	int64_t copying = began ? now - began : 0, taken = now - pace->last_tick;
	int64_t most = ROUND_TRIP_TICKS + COPIES_PER_CHUNK * copying;

	pace->last_tick = now;
	if (taken < 0 || copying < 0 || copying > PREEMPTED_TICKS)
		return;
	pace->lap_ticks += taken < most ? taken : most;
	pace->lap_work += CHUNK_WORK + (int64_t)bytes;
	if (!lap_is_over(pace))
		return;
	(pace->on_trial ? end_trial : end_lap)(pace, pace->lap_ticks * LAP_WORK / pace->lap_work);
	pace->lap_ticks = 0;
	pace->lap_work = 0;
}

#ifdef __x86_64__
static void stream(uint8_t *to, const uint8_t *from, size_t bytes)
{
	const size_t line = 4 * sizeof(__m128i);
	size_t done = min_size(-address_of(to) % line, bytes);

	if (done)
		memcpy(to, from, done);
	for (; bytes - done >= line; done += line) {
		const __m128i *source = (const void *)(from + done);
		__m128i *target = (void *)(to + done);

		_mm_stream_si128(target, _mm_loadu_si128(source));
		_mm_stream_si128(target + 1, _mm_loadu_si128(source + 1));
		_mm_stream_si128(target + 2, _mm_loadu_si128(source + 2));
		_mm_stream_si128(target + 3, _mm_loadu_si128(source + 3));
	}
	if (bytes > done)
		memcpy(to + done, from + done, bytes - done);
}

static noinline void pack_and_stream(uint8_t *to, struct mu_view from, size_t bytes)
{
	_Alignas(64) uint8_t packed[4096];

	for (size_t done = 0; done < bytes; done += sizeof(packed)) {
		size_t part = min_size(bytes - done, sizeof(packed));

		mu_view_copy(mu_view_of(packed), mu_view_after(from, done), part);
		stream(to + done, packed, part);
	}
}

void mu_copy_past_cache(void *to, struct mu_view from, size_t bytes)
{
	if (from.shape)
		pack_and_stream(to, from, bytes);
	else
		stream(to, mu_view_start(&from), bytes);
	_mm_sfence(); /* these stores would pass the caller's PUBLISH or POST */
}
#else
void mu_copy_past_cache(void *to, struct mu_view from, size_t bytes)
{
	mu_view_copy(mu_view_of(to), from, bytes);
}
#endif

void mu_copy_paced(struct mu_pacer *pacer, void *to, struct mu_view from, size_t bytes)
{
	struct mu_pace *pace = mu_pace_for(pacer, bytes);
	int64_t began = mu_pace_begin(bytes);

	if (bytes >= MU_PACED_BYTES && pace->bypasses_cache)
		mu_copy_past_cache(to, from, bytes);
	else
		mu_view_copy(mu_view_of(to), from, bytes);
	if (bytes >= MU_PACED_BYTES)
		mu_pace_note(pace, bytes, began, mu_pace_clock());
}
