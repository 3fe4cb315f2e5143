// SPDX-License-Identifier: MIT
#include <err.h>

#include "tools/mu-perf/measure.h"

/* Returns the slowest task's time in every task, so that they all calibrate alike. */
static double time_round(struct worker *worker, const struct test *test, struct round *round)
{
	double start, own, slowest;

	round->serial++;
	worker->completed = 0;
	worker->received = 0;
	if (test->prepare)
		test->prepare(worker, round);
	worker_barrier(worker);

	start = PAMI_Wtime(worker->client);
	test->run(worker, round);
	own = PAMI_Wtime(worker->client) - start;

	worker_barrier(worker);
	if (test->check && !test->check(worker, round))
		errx(1, "%s of %zu bytes left wrong data in task %u", test->name, round->bytes,
		     worker->task);
	worker_allreduce(worker, PAMI_DATA_MAX, &own, &slowest, 1);
	return slowest;
}

/*
 * Finds how many operations fill a round, which also warms the path. A long trial is repeated
 * before it is believed: the first use of a buffer, or a lost time slice, can be all that it saw.
 */
static void calibrate(struct worker *worker, const struct test *test, struct round *round,
		      double goal)
{
	for (round->operations = 1;; round->operations *= 4) {
		double first = time_round(worker, test, round), second;

		if (first < goal / 8)
			continue;
		second = time_round(worker, test, round);
		if (second < goal / 8)
			continue;
		goal /= first < second ? first : second;
		round->operations = 1 + (size_t)((double)round->operations * goal);
		return;
	}
}

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

struct result measure(struct worker *worker, const struct options *options, const struct test *test,
		      size_t bytes, size_t threads)
{
	struct round round = { .bytes = bytes, .window = test->window, .threads = threads };
	struct result result = { .test = test, .bytes = bytes };
	size_t rounds = options->rounds;
	double seconds[MAX_ROUNDS];

	calibrate(worker, test, &round, options->round_seconds);
	result.operations = round.operations * threads * (test->round_trip ? 2 : 1);
	for (size_t i = 0; i < rounds; i++)
		seconds[i] = time_round(worker, test, &round) / (double)result.operations;

	qsort(seconds, rounds, sizeof(seconds[0]), compare_doubles);
	result.median = (seconds[(rounds - 1) / 2] + seconds[rounds / 2]) / 2;
	result.fastest = seconds[0];
	result.slowest = seconds[rounds - 1];
	return result;
}
