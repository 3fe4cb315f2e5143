// SPDX-License-Identifier: MIT
/*
 * No call is a cancellation point. Each test's thread has a request pending from the start, so any
 * such point would end it, perhaps with a lock of the library's held.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

/* Long enough for a waiter to have stopped spinning. */
#define PAUSE_US 50000

enum { LARGE = 1 << 17 };

static void (*calls)(void);
static bool returned;
static MPI_Win win;

static void *call_while_cancelled(void *unused)
{
	CHECK_EQ(pthread_cancel(pthread_self()), 0);
	calls();
	returned = true;
	pthread_testcancel();
	return NULL;
}

static void check_survives(void (*body)(void))
{
	pthread_t thread;
	void *result;

	calls = body;
	returned = false;
	CHECK_EQ(pthread_create(&thread, NULL, call_while_cancelled, NULL), 0);
	CHECK_EQ(pthread_join(thread, &result), 0);
	CHECK(returned && result == PTHREAD_CANCELED);
}

static void live(void)
{
	int provided, count;

	MPI_Info_get_nkeys(MPI_INFO_ENV, &count);
	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
	MPI_Finalize();
}

JOB_TEST(starting_and_finishing, 2)
{
	check_survives(live);
}

/* These open files or grow them, some with a channel locked. */
static void create_and_free(void)
{
	static char attached[8];
	MPI_Comm comm;
	void *memory;

	MPI_Comm_dup(WORLD, &comm);
	MPI_Alloc_mem(LARGE, MPI_INFO_NULL, &memory);
	MPI_Bcast(memory, LARGE, MPI_CHAR, 0, comm);
	MPI_Free_mem(memory);
	MPI_Win_allocate(LARGE, 1, MPI_INFO_NULL, comm, &memory, &win);
	MPI_Win_free(&win);
	MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win);
	MPI_Win_attach(win, attached, sizeof(attached));
	MPI_Win_free(&win);
	MPI_Comm_free(&comm);
}

MPI_THREADS_TEST(creating_and_freeing, 3)
{
	check_survives(create_and_free);
}

static void lock_and_unlock(void)
{
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
	MPI_Win_unlock(0, win);
}

MPI_THREADS_TEST(waiting_for_a_windows_lock, 2)
{
	void *base;

	MPI_Win_allocate(0, 1, MPI_INFO_NULL, WORLD, &base, &win);
	if (rank)
		MPI_Win_lock_all(0, win);
	MPI_Barrier(WORLD);
	if (rank) {
		usleep(PAUSE_US);
		MPI_Win_unlock_all(win);
	} else {
		check_survives(lock_and_unlock);
	}
	MPI_Win_free(&win);
}

static char message[LARGE];

/* Detaching waits with the buffer's lock held. */
static void send_buffered(void)
{
	static char buffer[LARGE + MPI_BSEND_OVERHEAD];
	void *address;
	int bytes;

	MPI_Buffer_attach(buffer, sizeof(buffer));
	MPI_Bsend(message, LARGE, MPI_CHAR, 1, 0, WORLD);
	MPI_Buffer_detach(&address, &bytes);
}

static void send_to_a_late_receiver(void)
{
	if (rank) {
		usleep(4 * PAUSE_US);
		MPI_Recv(message, LARGE, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
	} else {
		check_survives(send_buffered);
	}
}

MPI_TEST_AT(MPI_THREAD_SERIALIZED, sleeping_alone, 2)
{
	send_to_a_late_receiver();
}

MPI_THREADS_TEST(sleeping_among_threads, 2)
{
	send_to_a_late_receiver();
}

static atomic_bool is_combining;

/* It runs with the channel locked, and its nap is a cancellation point. */
static void combine_slowly(void *in, void *inout, int *count, MPI_Datatype *type)
{
	is_combining = true;
	usleep(PAUSE_US);
}

static void reduce(void)
{
	int value = 0;
	MPI_Op op;

	MPI_Op_create(combine_slowly, true, &op);
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, WORLD);
	MPI_Op_free(&op);
}

MPI_THREADS_TEST(the_programs_own_operation, 2)
{
	check_survives(reduce);
}

static void *reduce_in_thread(void *unused)
{
	reduce();
	is_combining = true; /* also in a rank that had nothing to combine */
	return NULL;
}

static void send_to_self(void)
{
	MPI_Sendrecv(NULL, 0, MPI_INT, rank, 0, NULL, 0, MPI_INT, rank, 0, WORLD,
		     MPI_STATUS_IGNORE);
}

MPI_THREADS_TEST(waiting_for_a_channel, 2)
{
	pthread_t holder;

	CHECK_EQ(pthread_create(&holder, NULL, reduce_in_thread, NULL), 0);
	while (!is_combining)
		usleep(100);
	check_survives(send_to_self);
	CHECK_EQ(pthread_join(holder, NULL), 0);
}

JOB_TEST_MAIN
