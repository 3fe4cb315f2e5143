// SPDX-License-Identifier: MIT
/* What collectives between nodes keep in memory. */
#include <limits.h>
#include <malloc.h>

#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

#define NODES_TEST(name, nr_ranks, nodes)                     \
	static void name##_body(void);                        \
	TEST(name)                                            \
	{                                                     \
		setenv("SELFTEST_NODES", nodes, 1);           \
		ASSERT_EQ(0, job_run(#name, nr_ranks, NULL)); \
	}                                                     \
	JOB_BODY(name)                                        \
	{                                                     \
		mpi_job_run(MPI_THREAD_SINGLE, name##_body);  \
	}                                                     \
	static void name##_body(void)

enum kind { BROADCAST, SCATTER, REDUCE, GATHER, SCAN, EXCLUSIVE_SCAN, NR_KINDS };
enum { EARLY, LATE, MAX_COUNT = 2000, MAX_HELD_BYTES = 320 << 10, HEADER_BYTES = 200 };

static int mine[2 * MAX_COUNT], result[2 * MAX_COUNT];

/* In each of them data flows from the early rank to the late one. The late one adds zeros. */
static MPI_Request start(enum kind kind, int count, int serial, MPI_Comm comm)
{
	MPI_Request request;

	mine[0] = rank == EARLY ? serial : 0;
	mine[count] = mine[0];
	result[0] = mine[0];
	if (kind == BROADCAST)
		MPI_Ibcast(result, count, MPI_INT, EARLY, comm, &request);
	else if (kind == SCATTER)
		MPI_Iscatter(mine, count, MPI_INT, result, count, MPI_INT, EARLY, comm, &request);
	else if (kind == REDUCE)
		MPI_Ireduce(mine, result, count, MPI_INT, MPI_SUM, LATE, comm, &request);
	else if (kind == GATHER)
		MPI_Igather(mine, count, MPI_INT, result, count, MPI_INT, LATE, comm, &request);
	else if (kind == SCAN)
		MPI_Iscan(mine, result, count, MPI_INT, MPI_SUM, comm, &request);
	else
		MPI_Iexscan(mine, result, count, MPI_INT, MPI_SUM, comm, &request);
	return request;
}

static bool ends_soon(MPI_Request *request)
{
	int done = false;

	for (double end = MPI_Wtime() + 0.1; !done && MPI_Wtime() < end;)
		MPI_Test(request, &done, MPI_STATUS_IGNORE);
	return done;
}

/* The late rank takes in whatever comes meanwhile, since it waits on another communicator. */
static void run_ahead(enum kind kind, int count, MPI_Comm other)
{
	MPI_Request request = MPI_REQUEST_NULL;
	int nr_started = 0;

	while (rank == EARLY && ends_soon(&request)) {
		CHECK(nr_started * (HEADER_BYTES + count * sizeof(int)) < MAX_HELD_BYTES);
		request = start(kind, count, ++nr_started, WORLD);
	}
	MPI_Bcast(&nr_started, 1, MPI_INT, EARLY, other);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	for (int serial = 1; rank == LATE && serial <= nr_started; serial++) {
		request = start(kind, count, serial, WORLD);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		CHECK_EQ(result[0], serial);
	}
	MPI_Barrier(WORLD);
}

NODES_TEST(a_sender_runs_only_so_far_ahead, 2, "2")
{
	MPI_Request request;
	MPI_Comm other;

	MPI_Comm_dup(WORLD, &other);
	MPI_Barrier(other);
	for (enum kind kind = 0; kind < NR_KINDS; kind++) {
		run_ahead(kind, 1, other);
		run_ahead(kind, MAX_COUNT, other);
	}
	/* The credit has come back: this would never end if it waited for its receiver. */
	if (rank == LATE)
		MPI_Barrier(other);
	request = start(BROADCAST, 1, 1, WORLD);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	if (rank == EARLY)
		MPI_Barrier(other);
	MPI_Comm_free(&other);
}

static long heap_after_communicators(int count)
{
	for (int i = 0; i < count; i++) {
		MPI_Comm comm;

		MPI_Comm_dup(WORLD, &comm);
		MPI_Barrier(comm);
		MPI_Comm_free(&comm);
	}
	MPI_Barrier(WORLD);
	return (long)mallinfo2().uordblks;
}

/* A pool may grow once in a while, but not in every round. */
NODES_TEST(freed_communicators_leave_nothing, 3, "2")
{
	enum { COUNT = 150, ROUNDS = 4 };
	long before = heap_after_communicators(20), least = LONG_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		long after = heap_after_communicators(COUNT);

		least = after - before < least ? after - before : least;
		before = after;
	}
	CHECK(least < COUNT * 8L);
}

JOB_TEST_MAIN
