// SPDX-License-Identifier: MIT
/* A stream settles on the faster way, by a clock that the test keeps; and that way copies exactly. */
#include "lib/mu/pace.h"
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"

enum { CHUNK = 32768, SMALL_CHUNK = 1024, NR_CHUNKS = 1 << 18 };

/*
 * Times are ticks a chunk. One chunk in @pauses comes after a long computation. Returns the
 * percentage of the stream's time that went on the slower way.
 */
static int stream(struct mu_pace *pace, size_t bytes, int in_cache, int past_cache, int pauses)
{
	struct rng rng = rng_for(in_cache);
	int64_t spent[2] = { 0 };

	for (int chunk = 0; chunk < NR_CHUNKS; chunk++) {
		int64_t pause = rng_below(&rng, pauses) ? 1 : 10000 + rng_below(&rng, 1 << 30);
		int64_t began = pace->last_tick + pause;
		int ticks = pace->bypasses_cache ? past_cache : in_cache;

		spent[pace->bypasses_cache] += ticks;
		mu_pace_note(pace, bytes, bytes < MU_BULK_BYTES ? 0 : began, began + ticks);
	}
	return (int)(100 * spent[in_cache < past_cache] / (spent[0] + spent[1]));
}

TEST(it_follows_the_cores_as_they_move)
{
	struct mu_pace pace = { 0 };

	EXPECT_EQ(0, stream(&pace, CHUNK, 3000, 10000, 100));
	EXPECT_GT(5, stream(&pace, CHUNK, 40000, 5000, 100));
	EXPECT_GT(5, stream(&pace, CHUNK, 3000, 10000, 100));
	EXPECT_GT(5, stream(&pace, CHUNK, 20000, 10000, 100));
}

TEST(the_cache_wins_a_close_race)
{
	struct mu_pace pace = { 0 };

	EXPECT_LT(90, stream(&pace, CHUNK, 11000, 10500, 1000));
}

TEST(small_chunks_are_judged_by_their_round_trips)
{
	struct mu_pace pace = { 0 };

	EXPECT_GT(10, stream(&pace, SMALL_CHUNK, 700, 2800, 100));
	EXPECT_GT(50, stream(&pace, SMALL_CHUNK, 5400, 3100, 100));
	EXPECT_GT(10, stream(&pace, SMALL_CHUNK, 5400, 3100, 100));
}

TEST(computing_between_all_chunks_hides_nothing)
{
	struct mu_pace pace = { 0 };

	EXPECT_GT(5, stream(&pace, CHUNK, 40000, 5000, 1));
	EXPECT_GT(5, stream(&pace, CHUNK, 3000, 10000, 1));
}

TEST(a_copy_past_the_cache_is_exact_at_any_alignment)
{
	static char from[32768], to[16384], expected[16384];
	struct rng rng = rng_for(0);

	for (int round = 0; round < 1000; round++) {
		size_t bytes = random_size(&rng, 16000), block = 1 + rng_below(&rng, 100);
		size_t source = rng_below(&rng, 128), target = rng_below(&rng, 128);
		struct mu_view view = mu_view_of(from + source);
		size_t stride = round % 2 ? 2 * block : block;
		struct mu_draft draft = { 0 };
		struct mu_shape *shape;

		ASSERT_EQ(0, mu_draft_add_blocks(&draft, (struct mu_placement){ 0, 1, 0 }, block));
		ASSERT_EQ(0, mu_draft_compile(&draft, stride, &shape));
		view.shape = round % 2 ? shape : NULL;
		pattern_fill(from, sizeof(from), round);
		for (size_t i = 0; i < bytes; i++)
			expected[target + i] = from[source + i / block * stride + i % block];
		mu_copy_past_cache(to + target, view, bytes);
		ASSERT_EQ(0, memcmp(to, expected, sizeof(to)));
		mu_draft_free(&draft);
		free(shape);
	}
}

TEST_HARNESS_MAIN
