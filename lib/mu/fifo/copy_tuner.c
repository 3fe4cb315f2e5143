// SPDX-License-Identifier: MIT
#include "lib/mu/fifo/copy_tuner.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Work is counted in bytes, and a chunk is this much before its first. */
#define CHUNK_WORK 2048

/* Several times round a service FIFO, so that a lap has the reader's pace and not the writer's. */
#define LAP_WORK (4 << 20)

/* A settled way that is plainly slow need not finish its lap. */
#define SLOW_LAP_TICKS 2000000

/* A chunk's time is mostly this, and its copy at both ends. More than that is the program's. */
#define ROUND_TRIP_TICKS 8000
#define COPIES_PER_CHUNK 4

/* No copy of a chunk takes so long: the writer was off its CPU. */
#define PREEMPTED_TICKS 500000

/* The laps between two trials double with each that is lost. */
#define MAX_LOSSES 5

static int64_t with_handicap(int64_t ticks, enum mu_way way)
{
	return ticks * (16 + way);
}

static void end_trial(struct mu_pace *pace, int64_t lap_ticks)
{
	if (with_handicap(lap_ticks, pace->way) <
	    with_handicap(pace->settled_ticks, pace->settled_way)) {
		pace->settled_way = pace->way;
		pace->settled_ticks = lap_ticks;
		pace->losses = 0;
	} else {
		pace->way = pace->settled_way;
		pace->losses += pace->losses < MAX_LOSSES;
	}
}

static void end_lap(struct mu_pace *pace, int64_t lap_ticks)
{
	/* One of the two has been moved to another core, most likely. */
	if (lap_ticks > 2 * pace->settled_ticks || 2 * lap_ticks < pace->settled_ticks)
		pace->losses = 0;
	pace->settled_ticks = lap_ticks;
	if (++pace->laps < 1U << pace->losses || !lap_ticks)
		return;
	pace->laps = 0;
	pace->way = (pace->settled_way + 1 + pace->trials++ % (MU_NR_WAYS - 1)) % MU_NR_WAYS;
}

/* The first turn of a ring still pays for the way before, so a trial gets an eighth of a lap. */
static bool is_hopeless(const struct mu_pace *pace)
{
	return pace->lap_ticks * LAP_WORK > pace->settled_ticks * (pace->lap_work + LAP_WORK / 8);
}

void mu_pace_note(struct mu_pace *pace, size_t bytes, int64_t began, int64_t now)
{
	int64_t copying = began ? now - began : 0, taken = now - pace->last_tick;
	int64_t most = ROUND_TRIP_TICKS + COPIES_PER_CHUNK * copying;
	bool on_trial = pace->way != pace->settled_way;

	pace->last_tick = now;
	if (taken < 0 || copying < 0 || copying > PREEMPTED_TICKS)
		return;
	pace->lap_ticks += taken < most ? taken : most;
	pace->lap_work += CHUNK_WORK + (int64_t)bytes;
	if (pace->lap_work < LAP_WORK &&
	    !(on_trial ? is_hopeless(pace) : pace->lap_ticks > SLOW_LAP_TICKS))
		return;
	(on_trial ? end_trial : end_lap)(pace, pace->lap_ticks * LAP_WORK / pace->lap_work);
	pace->lap_ticks = 0;
	pace->lap_work = 0;
}

#ifdef __x86_64__
/* ThreadSanitizer leaves out payload copies, whose order passes through the peer. */
static __attribute__((no_sanitize("thread"))) void stream(uint8_t *to, const uint8_t *from,
							  size_t bytes)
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

enum mu_way mu_copy_paced(struct mu_pacer *pacer, void *to, struct mu_view from, size_t bytes)
{
	struct mu_pace *pace = mu_pace_for(pacer, bytes);
	enum mu_way way = bytes < MU_PACED_BYTES ? MU_WAY_CACHED : pace->way;
	int64_t began = mu_pace_begin(bytes);

	if (way == MU_WAY_PAST_CACHE)
		mu_copy_past_cache(to, from, bytes);
	else
		mu_view_copy(mu_view_of(to), from, bytes);
	if (bytes >= MU_PACED_BYTES)
		mu_pace_note(pace, bytes, began, mu_pace_clock());
	return way;
}
