// SPDX-License-Identifier: MIT
/* Collectives of the whole job. A task starts the next as soon as it is done with the last. */
#include <string.h>

#include "tools/mu-perf/tests.h"

/* The fields that the gathers, the scatter and the alltoall have in common. */
#define BLOCKS(worker, round)								\
	.sndbuf = (worker)->source, .stype = PAMI_TYPE_BYTE, .stypecount = (round)->bytes,	\
	.rcvbuf = (worker)->target, .rtype = PAMI_TYPE_BYTE, .rtypecount = (round)->bytes

void collective_repeat(struct worker *worker, const struct round *round, pami_collective_t command)
{
	pami_xfer_t xfer = { .algorithm = worker->algorithm, .cmd = command };

	for (size_t i = 0; i < round->operations; i++)
		worker_collective(worker, &xfer);
}

void barrier_run(struct worker *worker, const struct round *round)
{
	collective_repeat(worker, round, (pami_collective_t){ 0 });
}

void broadcast_run(struct worker *worker, const struct round *round)
{
	pami_broadcast_t broadcast = {
		.root = worker->initiator,
		.buf = worker->task == INITIATOR ? worker->source : worker->target,
		.type = PAMI_TYPE_BYTE,
		.typecount = round->bytes,
	};

	collective_repeat(worker, round, (pami_collective_t){ .xfer_broadcast = broadcast });
}

bool broadcast_check(const struct worker *worker, const struct round *round)
{
	return worker->task == INITIATOR || pattern_arrived(worker, round, INITIATOR);
}

size_t members_span(const struct worker *worker, size_t bytes)
{
	return worker->nr_tasks * bytes;
}

/* Whether the target has a block from each task, taken at @offset of that task's source. */
static bool blocks_arrived(const struct worker *worker, const struct round *round, size_t offset)
{
	const char *block = worker->target;

	for (pami_task_t task = 0; task < worker->nr_tasks; task++, block += round->bytes) {
		if (!pattern_matches(block, round, task, offset, round->bytes))
			return false;
	}
	return true;
}

void gather_prepare(struct worker *worker, const struct round *round)
{
	pattern_write(worker->source, round, worker->task, 0, round->bytes);
	memset(worker->target, 0, members_span(worker, round->bytes));
}

void gather_run(struct worker *worker, const struct round *round)
{
	pami_gather_t gather = { .root = worker->initiator, BLOCKS(worker, round) };

	collective_repeat(worker, round, (pami_collective_t){ .xfer_gather = gather });
}

bool gather_check(const struct worker *worker, const struct round *round)
{
	return worker->task != INITIATOR || blocks_arrived(worker, round, 0);
}

void allgather_run(struct worker *worker, const struct round *round)
{
	pami_allgather_t allgather = { BLOCKS(worker, round) };

	collective_repeat(worker, round, (pami_collective_t){ .xfer_allgather = allgather });
}

bool allgather_check(const struct worker *worker, const struct round *round)
{
	return blocks_arrived(worker, round, 0);
}

void scatter_prepare(struct worker *worker, const struct round *round)
{
	pattern_write(worker->source, round, worker->task, 0, members_span(worker, round->bytes));
	memset(worker->target, 0, members_span(worker, round->bytes));
}

void scatter_run(struct worker *worker, const struct round *round)
{
	pami_scatter_t scatter = { .root = worker->initiator, BLOCKS(worker, round) };

	collective_repeat(worker, round, (pami_collective_t){ .xfer_scatter = scatter });
}

bool scatter_check(const struct worker *worker, const struct round *round)
{
	return pattern_matches(worker->target, round, INITIATOR, worker->task * round->bytes,
			       round->bytes);
}

void alltoall_run(struct worker *worker, const struct round *round)
{
	pami_alltoall_t alltoall = { BLOCKS(worker, round) };

	collective_repeat(worker, round, (pami_collective_t){ .xfer_alltoall = alltoall });
}

bool alltoall_check(const struct worker *worker, const struct round *round)
{
	return blocks_arrived(worker, round, worker->task * round->bytes);
}
