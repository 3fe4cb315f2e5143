// SPDX-License-Identifier: MIT
/* Collectives of the whole job. A task starts the next as soon as it is done with the last. */
#include "tests.h"

void barrier_run(struct worker *worker, const struct round *round)
{
	for (size_t i = 0; i < round->operations; i++)
		worker_barrier(worker);
}

void broadcast_run(struct worker *worker, const struct round *round)
{
	void *buffer = worker->task == INITIATOR ? worker->source : worker->target;

	for (size_t i = 0; i < round->operations; i++)
		worker_broadcast(worker, worker->initiator, buffer, round->bytes);
}

bool broadcast_check(const struct worker *worker, const struct round *round)
{
	return worker->task == INITIATOR || pattern_arrived(worker, round, INITIATOR);
}

/* Task t contributes t + 1 times this. Small integers add up exactly, in any order. */
static double base_term(const struct round *round, size_t index)
{
	return (double)(1 + (round->serial + index) % 1021);
}

void allreduce_prepare(struct worker *worker, const struct round *round)
{
	double *terms = worker->source, *sums = worker->target;

	for (size_t i = 0; i < round->bytes / sizeof(double); i++) {
		terms[i] = (worker->task + 1) * base_term(round, i);
		sums[i] = 0;
	}
}

void allreduce_run(struct worker *worker, const struct round *round)
{
	for (size_t i = 0; i < round->operations; i++)
		worker_allreduce(worker, PAMI_DATA_SUM, worker->source, worker->target,
				 round->bytes / sizeof(double));
}

bool allreduce_check(const struct worker *worker, const struct round *round)
{
	double factor = (double)worker->nr_tasks * (double)(worker->nr_tasks + 1) / 2;
	const double *sums = worker->target;

	for (size_t i = 0; i < round->bytes / sizeof(double); i++) {
		if (sums[i] != factor * base_term(round, i))
			return false;
	}
	return true;
}
