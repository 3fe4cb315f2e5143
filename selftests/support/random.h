/* SPDX-License-Identifier: MIT */
/* Repeatable random numbers (SplitMix64): a seed gives the same run on every machine. */
#ifndef SELFTESTS_SUPPORT_RANDOM_H
#define SELFTESTS_SUPPORT_RANDOM_H

#include <stdint.h>
#include <stdlib.h>

struct rng {
	uint64_t state;
};

static inline void rng_seed(struct rng *rng, uint64_t seed)
{
	rng->state = seed;
}

static inline uint64_t rng_next(struct rng *rng)
{
	uint64_t bits = rng->state += 0x9e3779b97f4a7c15;

	bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
	return bits ^ (bits >> 31);
}

/* From 0 to @n - 1, or 0 if @n is 0. */
static inline uint64_t rng_below(struct rng *rng, uint64_t n)
{
	return (uint64_t)((unsigned __int128)rng_next(rng) * n >> 64);
}

static inline uint64_t test_seed(void)
{
	const char *seed = getenv("SELFTEST_SEED");

	return seed && *seed ? strtoull(seed, NULL, 0) : 1;
}

#endif
