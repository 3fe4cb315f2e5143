// SPDX-License-Identifier: MIT
/* A stream settles on the faster way, by a clock that the test keeps; and that way copies exactly. */
#include "lib/mu/pace.h"
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"

enum { CHUNK = 32768, NR_CHUNKS = 1 << 18 };

/* Speeds are in bytes in four ticks. Returns the percentage of chunks that went past the cache. */
static int stream(struct mu_pace *pace, int in_cache, int past_cache)
{
	struct rng rng = rng_for(in_cache);
	int bypassed = 0;

	for (int chunk = 0; chunk < NR_CHUNKS; chunk++) {
		int64_t pause = rng_below(&rng, 100) ? 0 : NSEC_PER_SEC;
		int speed = pace->bypasses_cache ? past_cache : in_cache;

		bypassed += pace->bypasses_cache;
		mu_pace_note(pace, CHUNK, pace->last_tick + pause + 4 * CHUNK / speed);
	}
	return 100 * bypassed / NR_CHUNKS;
}

TEST(it_follows_the_cores_as_they_move)
{
	struct mu_pace pace = { 0 };

	EXPECT_EQ(0, stream(&pace, 40, 12));
	EXPECT_LT(90, stream(&pace, 6, 12));
	EXPECT_GT(10, stream(&pace, 40, 12));
	EXPECT_GT(10, stream(&pace, 11, 12));
}

TEST(a_copy_past_the_cache_is_exact_at_any_alignment)
{
	static char from[8192], to[8192], expected[8192];
	struct rng rng = rng_for(0);

	for (int round = 0; round < 2000; round++) {
		size_t bytes = random_size(&rng, 8000);
		size_t source = rng_below(&rng, 128), target = rng_below(&rng, 128);

		pattern_fill(from, sizeof(from), round);
		memcpy(expected + target, from + source, bytes);
		mu_copy_past_cache(to + target, from + source, bytes);
		ASSERT_EQ(0, memcmp(to, expected, sizeof(to)));
	}
}

TEST_HARNESS_MAIN
