// SPDX-License-Identifier: MIT
/* A rank on another node ends, and the waiter has never talked to it. */
#include <signal.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/waiting.h"

#define WORLD MPI_COMM_WORLD

/* On two nodes neither of these is a leader, so no collective brings them together. */
enum { WAITER = 1, VICTIM = 3, NR_RANKS = 4 };

#define DEATH_TEST(name, nodes)                                     \
	static void name##_body(void);                              \
	TEST(name)                                                  \
	{                                                           \
		setenv("SELFTEST_NODES", nodes, 1);                 \
		ASSERT_TRUE(job_outlives_one(#name, NR_RANKS, "")); \
	}                                                           \
	JOB_BODY(name)                                              \
	{                                                           \
		mpi_job_run(MPI_THREAD_SINGLE, name##_body);        \
		job_vouch();                                        \
	}                                                           \
	static void name##_body(void)

static void check_obituary(int code)
{
	CHECK_CLASS(MPI_ERR_OTHER, code);
	check_text_has(code, "task 3 has died");
}

/* Returns once the victim's process is gone. It finds that out without a message. */
static void lose_the_victim(void)
{
	uint64_t *pid;

	task.nr_tasks = size;
	pid = task_shared_words(1);
	return_errors();
	if (rank == VICTIM) {
		mu_l2_store(pid, getpid());
		raise(SIGKILL);
	}
	COMPUTE_UNTIL(mu_l2_load(pid) && kill((pid_t)mu_l2_load(pid), 0));
}

static void wait_for_anyone(void)
{
	int word;

	naps_start(NULL);
	check_obituary(MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
	check_prompt();
	naps_stop();
}

DEATH_TEST(a_wait_for_any_source_ends, "2")
{
	lose_the_victim();
	if (rank == WAITER)
		wait_for_anyone();
}

DEATH_TEST(also_if_the_victim_had_no_neighbour, "4")
{
	lose_the_victim();
	if (rank == WAITER)
		wait_for_anyone();
}

DEATH_TEST(polling_for_its_message_ends, "2")
{
	int found, code = MPI_SUCCESS;

	lose_the_victim();
	if (rank != WAITER)
		return;
	COMPUTE_UNTIL((code = MPI_Iprobe(VICTIM, 0, WORLD, &found, MPI_STATUS_IGNORE)));
	check_obituary(code);
}

DEATH_TEST(a_wait_for_its_lock_ends, "2")
{
	static int word;
	MPI_Win win;

	MPI_Win_create(&word, sizeof(word), 1, MPI_INFO_NULL, WORLD, &win);
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	if (rank == VICTIM)
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
	MPI_Barrier(WORLD);
	lose_the_victim();
	if (rank == WAITER)
		check_obituary(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
}

/* Rank 0 finalizes without sending, so the waiter comes only after rank 0 has left. */
DEATH_TEST(finalizing_waits_for_nobody_who_waits_for_us, "2")
{
	int word;

	MPI_Barrier(WORLD);
	lose_the_victim();
	if (rank == WAITER)
		check_text_has(MPI_Recv(&word, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE),
			       "task 0 has left");
}

JOB_TEST_MAIN
