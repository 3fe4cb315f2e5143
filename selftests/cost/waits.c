// SPDX-License-Identifier: MIT
/*
 * A long wait runs few instructions, in the waiter and in the library's threads. A wait that spins
 * never wakes, so the tests that count wake-ups (mpi/progress/progress, pami/progress/wait)
 * would not see it.
 */
#include "selftests/cost/instructions.h"
#include "selftests/support/mpi_job.h"
#include "selftests/support/waiting.h"

#define WORLD MPI_COMM_WORLD

/* Even under callgrind, a thread that spins runs tens of millions in a second. */
enum { PAUSE_US = 300000, INSTRUCTIONS_PER_SECOND = 3000000 };

static void receive(void)
{
	if (rank)
		MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
	else
		MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

static void probe(void)
{
	if (!rank)
		MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
	receive();
}

static void barrier(void)
{
	MPI_Barrier(WORLD);
}

static void advance_with(void (*step)(void))
{
	size_t done = 0;
	pami_xfer_t xfer = { .cb_done = count_event, .cookie = &done, .algorithm = task.barrier };

	CHECK_OK(PAMI_Collective(task.context, &xfer));
	STEP_UNTIL(step, done);
}

static void blocking_advance(void)
{
	advance_with(step_blocking);
}

static void epoll(void)
{
	advance_with(step_epoll);
}

/* Rank 0 waits for rank 1. A busy machine lengthens the wait, and the ceiling with it. */
static bool sleeps(const char *name, void (*meet)(void))
{
	uint64_t instructions;
	double begun;

	/* The first time binds symbols. */
	meet();
	MPI_Barrier(WORLD);
	if (rank) {
		usleep(PAUSE_US);
		meet();
		return true;
	}
	begun = seconds_now();
	start_counting();
	meet();
	instructions = stop_counting();
	return is_within(name, instructions,
			 (uint64_t)((seconds_now() - begun + 0.1) * INSTRUCTIONS_PER_SECOND));
}

static void wait_in_mpi(void)
{
	CHECK(sleeps("MPI_Recv", receive));
	CHECK(sleeps("MPI_Probe", probe));
	CHECK(sleeps("MPI_Barrier", barrier));
}

static void wait_in_mpi_and_pami(void)
{
	wait_in_mpi();
	task_start(1);
	CHECK(sleeps("PAMIX_Context_wait", blocking_advance));
	CHECK(sleeps("PAMIX_Context_fd", epoll));
	task_finish();
}

JOB_BODY(one_thread)
{
	mpi_job_run(MPI_THREAD_SINGLE, wait_in_mpi_and_pami);
}

JOB_BODY(threads)
{
	mpi_job_run(MPI_THREAD_MULTIPLE, wait_in_mpi);
}

TEST(no_wait_spins)
{
	ASSERT_EQ(0, job_run_counted("one_thread", 2));
}

TEST(nor_under_mpi_thread_multiple)
{
	ASSERT_EQ(0, job_run_counted("threads", 2));
}

COUNTED_TEST_MAIN
