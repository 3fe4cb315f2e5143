// SPDX-License-Identifier: MIT
/* Sums of doubles over the whole job. */
#include "tools/mu-perf/tests.h"

/* The fields that all reductions have in common. */
#define SUM(worker, round)								\
	.sndbuf = (worker)->source, .stype = PAMI_TYPE_DOUBLE,				\
	.rcvbuf = (worker)->target, .rtype = PAMI_TYPE_DOUBLE,				\
	.stypecount = count_of(round), .rtypecount = count_of(round), .op = PAMI_DATA_SUM

static size_t count_of(const struct round *round)
{
	return round->bytes / sizeof(double);
}

/* Task t contributes t + 1 times this. Small integers add up exactly, in any order. */
static double base_term(const struct round *round, size_t index)
{
	return (double)(1 + (round->serial + index) % 1021);
}

void sum_prepare(struct worker *worker, const struct round *round)
{
	double *terms = worker->source, *sums = worker->target;

	for (size_t i = 0; i < count_of(round); i++) {
		terms[i] = (worker->task + 1) * base_term(round, i);
		sums[i] = 0;
	}
}

/* Whether the target holds the sums over the first @nr_tasks tasks. */
static bool sums_arrived(const struct worker *worker, const struct round *round, size_t nr_tasks)
{
	double factor = (double)nr_tasks * (double)(nr_tasks + 1) / 2;
	const double *sums = worker->target;

	for (size_t i = 0; i < count_of(round); i++) {
		if (sums[i] != factor * base_term(round, i))
			return false;
	}
	return true;
}

void allreduce_run(struct worker *worker, const struct round *round)
{
	pami_allreduce_t allreduce = { SUM(worker, round), .commutative = 1 };

	collective_repeat(worker, round, (pami_collective_t){ .xfer_allreduce = allreduce });
}

bool allreduce_check(const struct worker *worker, const struct round *round)
{
	return sums_arrived(worker, round, worker->nr_tasks);
}

void reduce_run(struct worker *worker, const struct round *round)
{
	pami_reduce_t reduce = { .root = worker->initiator, SUM(worker, round), .commutative = 1 };

	collective_repeat(worker, round, (pami_collective_t){ .xfer_reduce = reduce });
}

bool reduce_check(const struct worker *worker, const struct round *round)
{
	return worker->task != INITIATOR || sums_arrived(worker, round, worker->nr_tasks);
}

void scan_run(struct worker *worker, const struct round *round)
{
	pami_scan_t scan = { SUM(worker, round) };

	collective_repeat(worker, round, (pami_collective_t){ .xfer_scan = scan });
}

bool scan_check(const struct worker *worker, const struct round *round)
{
	return sums_arrived(worker, round, worker->task + 1);
}
