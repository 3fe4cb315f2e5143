// SPDX-License-Identifier: MIT
/* A stream settles on the fastest copy mode, by the test's own clock; and that mode is exact. */
#include "lib/mu/fifo/copy_tuner.h"
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"

enum { CHUNK = 32768, SMALL_CHUNK = 1024, NR_CHUNKS = 1 << 18 };

/*
 * @ticks are each mode's, for a chunk. One chunk in @pauses comes after a long computation. Returns
 * how many per cent longer the stream took than on the fastest mode alone.
 */
static int stream(struct mu_tuner_state *tuner, size_t bytes, const int ticks[MU_NR_COPY_MODES],
		  int pauses)
{
	int64_t spent = 0, least = (int64_t)min_size(ticks[0], min_size(ticks[1], ticks[2]));
	struct rng rng = rng_for(ticks[0]);

	for (int chunk = 0; chunk < NR_CHUNKS; chunk++) {
		int64_t pause = rng_below(&rng, pauses) ? 1 : 10000 + rng_below(&rng, 1 << 30);
		int64_t began = tuner->last_tick + pause;

		spent += ticks[tuner->mode];
		mu_tuner_record(tuner, bytes, bytes < MU_BULK_BYTES ? 0 : began,
				began + ticks[tuner->mode]);
	}
	return (int)(100 * spent / (least * NR_CHUNKS)) - 100;
}

static const int siblings[] = { 2000, 2500, 6000 }, neighbours[] = { 9000, 4000, 6000 };
static const int strangers[] = { 45000, 7000, 5000 };

TEST(it_follows_the_cores_as_they_move)
{
	const int *const places[] = { siblings,	  strangers, neighbours, siblings,
				      neighbours, strangers, siblings };

	/* Also with computing between all chunks. */
	for (int pauses = 1; pauses <= 100; pauses *= 100) {
		struct mu_tuner_state tuner = { 0 };

		for (size_t i = 0; i < ARRAY_SIZE(places); i++)
			EXPECT_GT(5, stream(&tuner, CHUNK, places[i], pauses));
	}
}

TEST(the_cache_wins_a_close_race)
{
	struct mu_tuner_state tuner = { 0 };

	stream(&tuner, CHUNK, (const int[]){ 11000, 10800, 10500 }, 1000);
	EXPECT_EQ(MU_COPY_CACHED, tuner.best_mode);
}

TEST(small_chunks_are_judged_by_their_round_trips)
{
	struct mu_tuner_state tuner = { 0 };

	EXPECT_GT(10, stream(&tuner, SMALL_CHUNK, (const int[]){ 700, 900, 2800 }, 100));
	EXPECT_GT(10, stream(&tuner, SMALL_CHUNK, (const int[]){ 5400, 5000, 3100 }, 100));
}

TEST(a_clock_that_stands_still_tries_nothing)
{
	struct mu_tuner_state tuner = { 0 };

	for (int chunk = 0; chunk < NR_CHUNKS; chunk++) {
		mu_tuner_record(&tuner, CHUNK, 0, 0);
		ASSERT_EQ(MU_COPY_CACHED, tuner.mode);
	}
}

TEST(a_copy_past_the_cache_is_exact_at_any_alignment)
{
	static char from[32768], to[16384], expected[16384];
	struct rng rng = rng_for(0);

	for (int round = 0; round < 1000; round++) {
		size_t bytes = random_size(&rng, 16000), block = 1 + rng_below(&rng, 100);
		size_t source = rng_below(&rng, 128), target = rng_below(&rng, 128);
		struct mu_iter view = mu_iter_of(from + source);
		size_t stride = round % 2 ? 2 * block : block;
		struct mu_builder draft;
		struct mu_shape *shape;

		mu_builder_init(&draft);
		ASSERT_EQ(0, mu_builder_add_blocks(&draft, 0, 1, 0, block));
		ASSERT_EQ(0, mu_builder_compile(&draft, stride, &shape));
		view.shape = round % 2 ? shape : NULL;
		pattern_fill(from, sizeof(from), round);
		for (size_t i = 0; i < bytes; i++)
			expected[target + i] = from[source + i / block * stride + i % block];
		mu_copy_nontemporal(to + target, view, bytes);
		ASSERT_EQ(0, memcmp(to, expected, sizeof(to)));
		mu_builder_free(&draft);
		free(shape);
	}
}

TEST_HARNESS_MAIN
