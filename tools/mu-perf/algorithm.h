/* SPDX-License-Identifier: MIT */
/* Choosing a collective's algorithm by the name that a user typed. */
#ifndef MU_PERF_ALGORITHM_H
#define MU_PERF_ALGORITHM_H

#include "tools/mu-perf/options.h"

/* Returns the full name, or NULL if the collective has none such. A NULL @typed is the first. */
const char *algorithm_find(const struct worker *worker, const struct test *test, const char *typed,
			   pami_algorithm_t *algorithm);

/*
 * Drops the collectives that lack the algorithm asked for, and says so. If that is all of them,
 * returns false and fills in the options' error instead.
 */
bool algorithm_vet(const struct worker *worker, struct options *options);

#endif
