// SPDX-License-Identifier: MIT
#include "lib/mu/pace.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define LAP_BYTES (1 << 20) /* twice round a service FIFO */

/* No core streams through memory faster than 16 bytes a nanosecond, so such a lap needs no rival. */
#define FAST_LAP_NS (LAP_BYTES / 16)

/* A chunk that takes longer than this for each byte has had a pause before it. */
#define PAUSE_NS_PER_BYTE 2

#define TRIAL_LAPS 2 /* the first is still the other way's, in part */
#define FIRST_REST 3 /* laps between trials; it doubles with each that is lost */
#define MAX_LOSSES 5

static void end_trial(struct mu_pace *pace, int64_t lap_ns)
{
	bool wins = lap_ns < pace->best_ns - pace->best_ns / 8;

	pace->bypasses_cache ^= !wins;
	pace->losses = wins ? 0 : min_size(pace->losses + 1, MAX_LOSSES);
	pace->laps = 0;
}

static void end_lap(struct mu_pace *pace, int64_t lap_ns)
{
	uint32_t rest = FIRST_REST << pace->losses;

	if (pace->trial_laps) {
		if (!--pace->trial_laps)
			end_trial(pace, lap_ns);
		return;
	}
	/* Threads move, so only the laps just before a trial count. */
	pace->best_ns = ++pace->laps <= rest - FIRST_REST + 1 ? lap_ns :
								min_ns(pace->best_ns, lap_ns);
	if (pace->laps < rest)
		return;
	pace->laps = 0;
	if (pace->bypasses_cache || pace->best_ns > FAST_LAP_NS) {
		pace->bypasses_cache = !pace->bypasses_cache;
		pace->trial_laps = TRIAL_LAPS;
	}
}

void mu_pace_note(struct mu_pace *pace, size_t bytes, int64_t now)
{
	int64_t taken = now - pace->last_ns;

	pace->last_ns = now;
	if (taken > (int64_t)bytes * PAUSE_NS_PER_BYTE)
		return;
	pace->lap_ns += taken;
	pace->lap_bytes += bytes;
	if (pace->lap_bytes < LAP_BYTES)
		return;
	end_lap(pace, pace->lap_ns * LAP_BYTES / (int64_t)pace->lap_bytes);
	pace->lap_ns = 0;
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
