/* SPDX-License-Identifier: MIT */
/* The command line. */
#ifndef MU_PERF_OPTIONS_H
#define MU_PERF_OPTIONS_H

#include "tools/mu-perf/tests.h"

enum { MAX_SIZES = 256, MAX_TESTS = 64, MAX_ROUNDS = 1000, MAX_THREADS = 64 };

struct options {
	const struct test *tests[MAX_TESTS];
	size_t nr_tests;
	size_t sizes[MAX_SIZES];
	size_t nr_sizes;
	bool default_sizes;
	size_t block_bytes;
	size_t threads;
	const char *algorithm; /* or NULL for the first */
	size_t rounds;
	double round_seconds;
	bool shared;
	bool json;
	char error[256]; /* kept, not printed, so that one task can speak for the job */
};

/* Returns false and fills in error if the command line is wrong. Exits after --help. */
bool options_parse(struct options *options, int argc, char **argv);

#endif
