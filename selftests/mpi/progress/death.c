// SPDX-License-Identifier: MIT
/* Every wait for a rank that has died ends with an error that names it. */
#include <signal.h>
#include <sys/mman.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/waiting.h"

#define WORLD MPI_COMM_WORLD

enum { VICTIM = 1, NR_RANKS = 3, LONG = 1 << 20 };

static char data[LONG];

static void check_obituary(int code)
{
	CHECK_CLASS(MPI_ERR_OTHER, code);
	check_text_has(code, "task 1 has died");
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	for (int i = 0; i < *count; i++)
		((int *)inout)[i] += ((int *)in)[i];
}

static void die_holding_a_lock(MPI_Win win)
{
	MPI_Request request;

	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
	for (int to = 0; to < NR_RANKS; to += 2) {
		MPI_Isend(data, LONG, MPI_BYTE, to, 1, WORLD, &request);
		MPI_Ssend(&rank, 1, MPI_INT, to, 2, WORLD);
		MPI_Send(&rank, 1, MPI_INT, to, 3, WORLD);
	}
	usleep(50000);
	kill(getpid(), SIGKILL);
}

static void wait_in_every_way(MPI_Comm unused, MPI_Op op)
{
	int word = 0, flag = 0, code = MPI_SUCCESS;
	MPI_Request request;

	check_obituary(MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
	check_obituary(MPI_Recv(data, LONG, MPI_BYTE, VICTIM, 1, WORLD, MPI_STATUS_IGNORE));
	check_obituary(MPI_Probe(VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
	check_obituary(MPI_Ssend(&word, 1, MPI_INT, VICTIM, 0, WORLD));
	check_obituary(MPI_Send(data, LONG, MPI_BYTE, VICTIM, 0, WORLD));
	MPI_Irecv(&word, 1, MPI_INT, VICTIM, 0, WORLD, &request);
	while (!flag)
		code = MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
	check_obituary(code);
	for (code = MPI_SUCCESS; !code;)
		code = MPI_Iprobe(VICTIM, 0, WORLD, &flag, MPI_STATUS_IGNORE);
	check_obituary(code);
	check_obituary(MPI_Barrier(WORLD));
	check_obituary(MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, op, unused));
}

static void outlive_the_victim(void)
{
	MPI_Comm unused;
	MPI_Win win;
	MPI_Op op;
	int word;

	return_errors();
	MPI_Op_create(add, false, &op);
	MPI_Comm_dup(WORLD, &unused);
	MPI_Win_create(&word, sizeof(word), 1, MPI_INFO_NULL, WORLD, &win);
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	if (rank == VICTIM)
		die_holding_a_lock(win);
	MPI_Recv(&word, 1, MPI_INT, VICTIM, 2, WORLD, MPI_STATUS_IGNORE);
	naps_start(NULL);
	check_obituary(MPI_Recv(&word, 1, MPI_INT, VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
	check_prompt();
	naps_stop();

	/* What it sent before still counts. */
	CHECK_EQ(MPI_Recv(&word, 1, MPI_INT, VICTIM, 3, WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
	CHECK_EQ(word, VICTIM);
	check_obituary(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
	wait_in_every_way(unused, op);
	CHECK_EQ(MPI_Sendrecv_replace(&word, 1, MPI_INT, 2 - rank, 4, 2 - rank, 4, WORLD,
				      MPI_STATUS_IGNORE),
		 MPI_SUCCESS);
	job_vouch();
}

JOB_BODY(one_thread)
{
	mpi_job_run(MPI_THREAD_SINGLE, outlive_the_victim);
}

JOB_BODY(threads)
{
	mpi_job_run(MPI_THREAD_MULTIPLE, outlive_the_victim);
}

TEST(waits_end_and_name_the_dead)
{
	EXPECT_TRUE(job_outlives_one("one_thread", NR_RANKS, ""));
	EXPECT_TRUE(job_outlives_one("threads", NR_RANKS, ""));
}

static void kill_self(int signal)
{
	kill(getpid(), SIGKILL);
}

/* The victim faults on its source, which it reads with the target's lock held. */
static void outlive_an_accumulate(void)
{
	int *forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int ones[2] = { 1, 1 }, *words;
	MPI_Win win;

	return_errors();
	MPI_Win_allocate(sizeof(ones), sizeof(*ones), MPI_INFO_NULL, WORLD, &words, &win);
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
	if (rank == VICTIM) {
		signal(SIGSEGV, kill_self);
		MPI_Accumulate(forbidden, 2, MPI_INT, 0, 0, 2, MPI_INT, MPI_SUM, win);
	}
	check_obituary(MPI_Probe(VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
	check_obituary(MPI_Accumulate(ones, 2, MPI_INT, 0, 0, 2, MPI_INT, MPI_SUM, win));
	CHECK_EQ(MPI_Accumulate(ones, 2, MPI_INT, 0, 0, 2, MPI_INT, MPI_SUM, win), MPI_SUCCESS);
	job_vouch();
}

JOB_BODY(accumulate)
{
	mpi_job_run(MPI_THREAD_SINGLE, outlive_an_accumulate);
}

TEST(an_accumulate_names_the_dead_holder_of_its_lock)
{
	/* Only an origin on the target's node takes the lock itself. */
	unsetenv("SELFTEST_NODES");
	EXPECT_TRUE(job_outlives_one("accumulate", 2, ""));
}

/* Rank 0 is the root, and comes only after rank 2 has given up. Long blocks need a receive. */
static void scatter_late(void)
{
	int counts[NR_RANKS] = { 0 }, starts[NR_RANKS] = { 0 };

	return_errors();
	MPI_Barrier(WORLD);
	if (rank == VICTIM)
		kill_self(0);
	MPI_Recv(NULL, 0, MPI_INT, rank ? MPI_PROC_NULL : 2, 0, WORLD, MPI_STATUS_IGNORE);
	for (int call = 0; call < 4; call++) {
		int code;

		counts[2] = call % 2 ? LONG : 1;
		code = MPI_Scatterv(data, counts, starts, MPI_BYTE, rank ? data : MPI_IN_PLACE,
				    counts[2], MPI_BYTE, 0, WORLD);
		if (rank)
			check_obituary(code);
		if (rank && !call)
			MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, 0, WORLD,
				     MPI_STATUS_IGNORE);
	}
	MPI_Send(NULL, 0, MPI_INT, rank ? MPI_PROC_NULL : 2, 0, WORLD);
	job_vouch();
}

JOB_BODY(late_root)
{
	mpi_job_run(MPI_THREAD_SINGLE, scatter_late);
}

TEST(a_failed_collectives_blocks_reach_no_later_call)
{
	EXPECT_TRUE(job_outlives_one("late_root", NR_RANKS, ""));
}

/* Rank 1 never starts the barrier. On two nodes it is rank 0's local peer, and rank 3 is not. */
static void wait_beside_a_late_rank(void)
{
	MPI_Request request;

	return_errors();
	MPI_Barrier(WORLD);
	if (rank == 3)
		kill_self(0);
	if (rank != 1) {
		MPI_Ibarrier(WORLD, &request);
		check_text_has(MPI_Wait(&request, MPI_STATUS_IGNORE), "task 3 has died");
	}
	for (int other = 1; !rank && other < 3; other++)
		MPI_Send(NULL, 0, MPI_INT, other, 0, WORLD);
	MPI_Recv(NULL, 0, MPI_INT, rank ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
	job_vouch();
}

JOB_BODY(late_peer)
{
	mpi_job_run(MPI_THREAD_SINGLE, wait_beside_a_late_rank);
}

TEST(a_death_ends_a_first_collective_that_a_local_peer_has_not_started)
{
	if (getenv("SELFTEST_NODES"))
		setenv("SELFTEST_NODES", "2", 1);
	EXPECT_TRUE(job_outlives_one("late_peer", 4, ""));
}

/* Rank 2 hears only from rank 0, who lives on until rank 2 has returned. */
MPI_TEST(a_reduction_passes_its_failure_on, NR_RANKS)
{
	MPI_Op op;

	return_errors();
	if (rank == VICTIM)
		exit(0);
	MPI_Op_create(add, false, &op);
	CHECK_CLASS(MPI_ERR_OTHER,
		    MPI_Allreduce(MPI_IN_PLACE, data, LONG / sizeof(int), MPI_INT, op, WORLD));
	MPI_Sendrecv(NULL, 0, MPI_INT, 2 - rank, 0, NULL, 0, MPI_INT, 2 - rank, 0, WORLD,
		     MPI_STATUS_IGNORE);
	MPI_Op_free(&op);
}

MPI_TEST(a_wait_ends_for_a_rank_that_exits_without_finalizing, 2)
{
	int word = 5;

	return_errors();
	if (rank == VICTIM) {
		MPI_Send(&word, 1, MPI_INT, 0, 1, WORLD);
		exit(0);
	}
	check_text_has(MPI_Recv(&word, 1, MPI_INT, VICTIM, 0, WORLD, MPI_STATUS_IGNORE), "task 1");
	CHECK_EQ(MPI_Recv(&word, 1, MPI_INT, VICTIM, 1, WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
	check_text_has(MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE), "have left");
}

JOB_TEST_MAIN
