/* SPDX-License-Identifier: MIT */
/* Timing one test at one size. */
#ifndef MU_PERF_MEASURE_H
#define MU_PERF_MEASURE_H

#include "tools/mu-perf/options.h"

struct result {
	const struct test *test;
	size_t bytes;
	size_t operations; /* in each round */
	double median, fastest, slowest; /* of the rounds, in seconds an operation */

	/* Each is 0 in the tests to which it does not apply. */
	const char *algorithm;
	size_t block_bytes;
	size_t threads, cores;
	double speedup; /* over one thread */
};

/* Collective. Ends the job if any round moves the wrong data. */
struct result measure(struct worker *worker, const struct options *options, const struct test *test,
		      size_t bytes, size_t threads);

#endif
