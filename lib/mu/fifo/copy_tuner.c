// SPDX-License-Identifier: MIT
#include "lib/mu/fifo/copy_tuner.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Work is counted in bytes, and each chunk adds this much as its fixed cost. */
#define CHUNK_WORK 2048

/* A sample fills a service FIFO several times, so it measures the reader's speed too. */
#define SAMPLE_WORK (4 << 20)

/* A sample of the best mode ends early if it has already taken this long. */
#define SLOW_SAMPLE_TICKS 2000000

/* A chunk takes about a round trip plus its copies. Any more is put down to the program. */
#define ROUND_TRIP_TICKS 8000
#define COPIES_PER_CHUNK 4

/* No copy of a chunk takes so long: the writer was off its CPU. */
#define PREEMPTED_TICKS 500000

/* Each lost trial doubles the number of samples between trials, this many times at most. */
#define MAX_LOSSES 5

static int64_t with_handicap(int64_t ticks, enum mu_copy_mode mode)
{
	return ticks * (16 + mode);
}

static void end_trial(struct mu_tuner_state *state, int64_t sample_ticks)
{
	if (with_handicap(sample_ticks, state->mode) <
	    with_handicap(state->best_ticks, state->best_mode)) {
		state->best_mode = state->mode;
		state->best_ticks = sample_ticks;
		state->losses = 0;
	} else {
		state->mode = state->best_mode;
		state->losses += state->losses < MAX_LOSSES;
	}
}

static void end_sample(struct mu_tuner_state *state, int64_t sample_ticks)
{
	/* A large change suggests that the writer or the reader has moved to another core. */
	if (sample_ticks > 2 * state->best_ticks || 2 * sample_ticks < state->best_ticks)
		state->losses = 0;
	state->best_ticks = sample_ticks;
	if (++state->samples < 1U << state->losses || !sample_ticks)
		return;
	state->samples = 0;
	state->mode = (state->best_mode + 1 + state->trials++ % (MU_NR_COPY_MODES - 1)) %
		      MU_NR_COPY_MODES;
}

/* The first pass round a ring still pays for the previous mode, so allow 1/8 of a sample. */
static bool is_hopeless(const struct mu_tuner_state *state)
{
	return state->sample_ticks * SAMPLE_WORK >
	       state->best_ticks * (state->sample_work + SAMPLE_WORK / 8);
}

void mu_tuner_record(struct mu_tuner_state *state, size_t bytes, int64_t began, int64_t now)
{
	int64_t copying = began ? now - began : 0, elapsed = now - state->last_tick;
	int64_t most = ROUND_TRIP_TICKS + COPIES_PER_CHUNK * copying;
	bool on_trial = state->mode != state->best_mode;

	state->last_tick = now;
	if (elapsed < 0 || copying < 0 || copying > PREEMPTED_TICKS)
		return;
	state->sample_ticks += elapsed < most ? elapsed : most;
	state->sample_work += CHUNK_WORK + (int64_t)bytes;
	if (state->sample_work < SAMPLE_WORK &&
	    !(on_trial ? is_hopeless(state) : state->sample_ticks > SLOW_SAMPLE_TICKS))
		return;
	(on_trial ? end_trial : end_sample)(state,
					    state->sample_ticks * SAMPLE_WORK / state->sample_work);
	state->sample_ticks = 0;
	state->sample_work = 0;
}

#ifdef __x86_64__
/* ThreadSanitizer leaves out payload copies, whose order passes through the peer. */
static __attribute__((no_sanitize("thread"))) void store_nontemporal(uint8_t *to,
								     const uint8_t *from,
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

static noinline void pack_nontemporal(uint8_t *to, struct mu_iter from, size_t bytes)
{
	_Alignas(64) uint8_t packed[4096];

	for (size_t done = 0; done < bytes; done += sizeof(packed)) {
		size_t part = min_size(bytes - done, sizeof(packed));

		mu_iter_copy(mu_iter_of(packed), mu_iter_after(from, done), part);
		store_nontemporal(to + done, packed, part);
	}
}

void mu_copy_nontemporal(void *to, struct mu_iter from, size_t bytes)
{
	if (from.shape && unlikely(mu_device_copy))
		mu_iter_copy(mu_iter_of(to), from, bytes);
	else if (from.shape)
		pack_nontemporal(to, from, bytes);
	else
		store_nontemporal(to, mu_iter_start(&from), bytes);
	_mm_sfence(); /* non-temporal stores could pass the caller's PUBLISH or FLAG */
}
#else
void mu_copy_nontemporal(void *to, struct mu_iter from, size_t bytes)
{
	mu_iter_copy(mu_iter_of(to), from, bytes);
}
#endif

enum mu_copy_mode mu_copy_tuned(struct mu_copy_tuner *tuner, void *to, struct mu_iter from,
				size_t bytes)
{
	struct mu_tuner_state *state = mu_tuner_state_for(tuner, bytes);
	enum mu_copy_mode mode = bytes < MU_TUNED_BYTES ? MU_COPY_CACHED : state->mode;
	int64_t began = mu_tuner_begin(bytes);

	if (mode == MU_COPY_NONTEMPORAL)
		mu_copy_nontemporal(to, from, bytes);
	else
		mu_iter_copy(mu_iter_of(to), from, bytes);
	if (bytes >= MU_TUNED_BYTES)
		mu_tuner_record(state, bytes, began, mu_tuner_clock());
	return mode;
}
