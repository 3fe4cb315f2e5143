/* SPDX-License-Identifier: MIT */
/* Test data: bytes that follow from a seed, in sizes that favour the edges. */
#ifndef SELFTESTS_SUPPORT_PATTERN_H
#define SELFTESTS_SUPPORT_PATTERN_H

#include <stdbool.h>
#include <string.h>

#include "selftests/support/random.h"

static inline void pattern_fill(void *buffer, size_t bytes, uint64_t seed)
{
	struct rng rng = { seed };
	uint64_t word = rng_next(&rng), step = rng_next(&rng) | 1;
	char *at = buffer;

	for (; bytes >= sizeof(word); bytes -= sizeof(word), at += sizeof(word), word += step)
		memcpy(at, &word, sizeof(word));
	if (bytes)
		memcpy(at, &word, bytes);
}

static inline bool pattern_matches(const void *buffer, size_t bytes, uint64_t seed)
{
	struct rng rng = { seed };
	uint64_t word = rng_next(&rng), step = rng_next(&rng) | 1;
	const char *at = buffer;

	for (; bytes >= sizeof(word); bytes -= sizeof(word), at += sizeof(word), word += step) {
		if (memcmp(at, &word, sizeof(word)) != 0)
			return false;
	}
	return !bytes || memcmp(at, &word, bytes) == 0;
}

/* From 0 to @max, each order of magnitude as likely as the next, and often near a power of two. */
static inline size_t random_size(struct rng *rng, size_t max)
{
	size_t power = (size_t)1 << rng_below(rng, 65 - __builtin_clzl(max | 1));
	size_t bytes = rng_below(rng, 4) ? rng_below(rng, power) : power + 1 - rng_below(rng, 3);

	return bytes < max ? bytes : max;
}

/* A stream of numbers that depends on the test's seed and on @purpose. */
static inline struct rng rng_for(uint64_t purpose)
{
	struct rng rng = { test_seed() };

	rng_seed(&rng, rng_next(&rng) ^ purpose);
	rng_seed(&rng, rng_next(&rng));
	return rng;
}

#endif
