// SPDX-License-Identifier: MIT
/*
 * A first collective may be pending on thousands of communicators, and costs no more for that.
 * Rank 0 starts them all before rank 1 starts any, so neither waits while it is counted.
 */
#include "selftests/cost/instructions.h"
#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

enum { FEW = 64, MANY = 4400 };

static MPI_Comm comms[MANY];
static MPI_Request requests[MANY];
static int sums[MANY];

static void start(int first, int end)
{
	for (int i = first; i < end; i++) {
		sums[i] = i + rank;
		MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, comms[i], &requests[i]);
	}
}

static void finish(int first, int end)
{
	MPI_Waitall(end - first, requests + first, MPI_STATUSES_IGNORE);
}

static uint64_t instructions_for_each(int first, int end, bool finishes)
{
	start_counting();
	start(first, end);
	if (finishes)
		finish(first, end);
	return stop_counting() / (end - first);
}

static void check_flat(const char *what, bool finishes)
{
	uint64_t among_few;

	instructions_for_each(0, FEW, finishes);
	among_few = instructions_for_each(FEW, 2 * FEW, finishes);
	CHECK(is_within(what, instructions_for_each(2 * FEW, MANY, finishes), 2 * among_few));
}

static void reduce_on_all(void)
{
	for (int i = 0; i < MANY; i++)
		MPI_Comm_dup(WORLD, &comms[i]);
	if (rank == 0)
		check_flat("starting one of thousands", false);
	MPI_Barrier(WORLD);
	if (rank == 1)
		check_flat("starting and finishing one of thousands", true);
	MPI_Barrier(WORLD);
	finish(0, MANY);
	for (int i = 0; i < MANY; i++)
		CHECK_EQ(sums[i], 2 * i + 1);
}

JOB_BODY(pending)
{
	mpi_job_run(MPI_THREAD_SINGLE, reduce_on_all);
}

TEST(the_number_of_pending_collectives_does_not_count)
{
	ASSERT_EQ(0, job_run_counted("pending", 2));
}

COUNTED_TEST_MAIN
