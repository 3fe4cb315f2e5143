// SPDX-License-Identifier: MIT
/* An exclusive lock is not starved by shared ones, nor do those wait for it for ever. */
#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

enum { WRITER = 2, NR_RANKS = 3, NR_HANDOVERS = 20 };
enum { TAG_HOLDING, TAG_BEGIN };

#define LONGEST_HOLD_SECONDS 0.02

static MPI_Win win;

static void lock_shared(bool all)
{
	if (all)
		MPI_Win_lock_all(0, win);
	else
		MPI_Win_lock(MPI_LOCK_SHARED, WRITER, 0, win);
}

static void unlock_shared(bool all)
{
	if (all)
		MPI_Win_unlock_all(win);
	else
		MPI_Win_unlock(WRITER, win);
}

/* When both readers have said so, the writer sets its word. */
static void write_once(void)
{
	for (int reader = 0; reader < WRITER; reader++)
		MPI_Recv(NULL, 0, MPI_INT, reader, TAG_BEGIN, WORLD, MPI_STATUS_IGNORE);
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, WRITER, 0, win);
	MPI_Put(&(int){ 1 }, 1, MPI_INT, WRITER, 0, 1, MPI_INT, win);
	MPI_Win_unlock(WRITER, win);
}

static bool is_written(void)
{
	int word;

	MPI_Get(&word, 1, MPI_INT, WRITER, 0, 1, MPI_INT, win);
	MPI_Win_flush(WRITER, win);
	return word;
}

static void hold_until_relieved_or_tired(void)
{
	double start = MPI_Wtime();
	int relieved = false;

	while (!relieved && MPI_Wtime() - start < LONGEST_HOLD_SECONDS)
		MPI_Iprobe(!rank, TAG_HOLDING, WORLD, &relieved, MPI_STATUS_IGNORE);
	if (relieved)
		MPI_Recv(NULL, 0, MPI_INT, !rank, TAG_HOLDING, WORLD, MPI_STATUS_IGNORE);
}

/* The readers take turns to let go, so the lock is never free unless one of them is held back. */
static void read_until_written(bool all)
{
	bool written = false;

	for (int round = 0; !written; round++) {
		lock_shared(all);
		if (round == NR_HANDOVERS)
			MPI_Send(NULL, 0, MPI_INT, WRITER, TAG_BEGIN, WORLD);
		if (round || rank)
			MPI_Send(NULL, 0, MPI_INT, !rank, TAG_HOLDING, WORLD);
		written = is_written();
		hold_until_relieved_or_tired();
		unlock_shared(all);
	}
}

/* Rank 0 keeps its lock until rank 1 has had many, all while the writer waits. */
static void read_in_concert(bool all)
{
	if (!rank)
		lock_shared(all);
	MPI_Send(NULL, 0, MPI_INT, WRITER, TAG_BEGIN, WORLD);
	MPI_Sendrecv(NULL, 0, MPI_INT, !rank, TAG_HOLDING, NULL, 0, MPI_INT, !rank, TAG_HOLDING,
		     WORLD, MPI_STATUS_IGNORE);
	for (int round = 0; rank && round < 200; round++) {
		lock_shared(all);
		CHECK(!is_written());
		unlock_shared(all);
		usleep(1000);
	}
	MPI_Sendrecv(NULL, 0, MPI_INT, !rank, TAG_HOLDING, NULL, 0, MPI_INT, !rank, TAG_HOLDING,
		     WORLD, MPI_STATUS_IGNORE);
	if (!rank)
		unlock_shared(all);
}

static void compete(void (*read)(bool all), bool all)
{
	int *word;

	MPI_Win_allocate(sizeof(*word), sizeof(*word), MPI_INFO_NULL, WORLD, &word, &win);
	*word = 0;
	MPI_Barrier(WORLD);
	if (rank == WRITER)
		write_once();
	else
		read(all);
	CHECK(rank != WRITER || *word == 1);
	MPI_Win_free(&win);
}

MPI_TEST(shared_locks_let_an_exclusive_one_in, NR_RANKS)
{
	compete(read_until_written, false);
}

MPI_TEST(so_do_lock_alls, NR_RANKS)
{
	compete(read_until_written, true);
}

MPI_TEST(a_holder_may_wait_for_another_shared_lock, NR_RANKS)
{
	compete(read_in_concert, false);
	compete(read_in_concert, true);
}

JOB_TEST_MAIN
