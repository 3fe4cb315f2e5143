// SPDX-License-Identifier: MIT
/*
 * Sends end while their rank computes, and waits sleep and are woken. The ranks signal each other
 * through a PAMI client of their own, beside MPI.
 */
#include <pthread.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

#define WORLD MPI_COMM_WORLD

static void send_and_compute(uint64_t *received, size_t bytes, MPI_Datatype type, int count)
{
	char *data = allocate(2 * bytes), *packed = allocate(bytes);
	uint64_t before = mu_l2_load(received);
	MPI_Request request;
	int position = 0;

	pattern_fill(packed, bytes, bytes);
	MPI_Barrier(WORLD);
	if (rank == 0) {
		MPI_Unpack(packed, (int)bytes, &position, data, count, type, WORLD);
		MPI_Isend(data, count, type, 1, 0, WORLD, &request);
		COMPUTE_UNTIL(mu_l2_load(received) != before);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	} else {
		MPI_Recv(data, (int)bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
		CHECK(!memcmp(data, packed, bytes));
		mu_l2_store_add(received, 1);
	}
	MPI_Barrier(WORLD);
	free(data);
	free(packed);
}

MPI_TEST(a_receive_ends_while_its_sender_computes, 2)
{
	const size_t sizes[] = { 8, 30 * KIB, scaled(64 * KIB) * KIB };
	MPI_Datatype spaced;
	uint64_t *received;

	task_start(1);
	received = task_shared_words(1);
	MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
	MPI_Type_commit(&spaced);
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		send_and_compute(received, sizes[i], MPI_BYTE, (int)sizes[i]);
		send_and_compute(received, sizes[i], spaced, (int)(sizes[i] / sizeof(int)));
	}
	MPI_Type_free(&spaced);
	task_finish();
}

static void wait_long(MPI_Comm comm)
{
	struct usage start = usage_now();

	if (rank == 0) {
		usleep(500000);
		MPI_Send(NULL, 0, MPI_BYTE, 1, 0, comm);
		return;
	}
	MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
	check_slept_since(start);
}

struct pair {
	MPI_Comm comm;
	int tag;
};

/* Each pause ends somewhere on the other's way from spinning to sleeping. */
static void *pause_and_answer(void *argument)
{
	const struct pair *pair = argument;
	struct rng rng = rng_for(2 * pair->tag + rank);

	for (size_t i = 0, got = 0; i < (soaking() ? scaled(40000) : 20 + scaled(500)); i++) {
		if (rank)
			MPI_Recv(&got, 1, MPI_AINT, 0, pair->tag, pair->comm, MPI_STATUS_IGNORE);
		for (double end = MPI_Wtime() + (double)(i % 4 ? random_size(&rng, 500) :
								 1800 + rng_below(&rng, 600)) *
							1e-6;
		     MPI_Wtime() < end;)
			;
		MPI_Ssend(&i, 1, MPI_AINT, !rank, pair->tag, pair->comm);
		if (!rank)
			MPI_Recv(&got, 1, MPI_AINT, 1, pair->tag, pair->comm, MPI_STATUS_IGNORE);
		CHECK_EQ(got, i);
	}
	return NULL;
}

MPI_TEST(a_wait_sleeps_and_is_woken, 2)
{
	MPI_Barrier(WORLD);
	wait_long(WORLD);
	pause_and_answer(&(struct pair){ WORLD, 0 });
}

static int succeed(void *state)
{
	return MPI_SUCCESS;
}

static void *complete_later(void *request)
{
	usleep(20000);
	MPI_Grequest_complete(*(MPI_Request *)request);
	MPI_Send(NULL, 0, MPI_BYTE, rank, 9, WORLD);
	return NULL;
}

/* A wait on one communicator must not keep a synchronous send on another from being matched. */
static void wait_beside(MPI_Comm other)
{
	MPI_Request request;

	if (rank == 0) {
		usleep(20000);
		MPI_Ssend(NULL, 0, MPI_BYTE, 1, 8, other);
		MPI_Send(NULL, 0, MPI_BYTE, 1, 8, WORLD);
		return;
	}
	MPI_Irecv(NULL, 0, MPI_BYTE, 0, 8, other, &request);
	MPI_Recv(NULL, 0, MPI_BYTE, 0, 8, WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

MPI_THREADS_TEST(so_do_the_waits_of_threads, 2)
{
	struct pair pairs[] = { { WORLD, 0 }, { WORLD, 1 }, { MPI_COMM_NULL, 2 } };
	pthread_t threads[ARRAY_LENGTH(pairs)];
	MPI_Request request, copy;

	MPI_Comm_dup(WORLD, &pairs[2].comm);
	wait_long(pairs[2].comm);
	wait_beside(pairs[2].comm);

	MPI_Grequest_start(NULL, succeed, NULL, NULL, &request);
	copy = request;
	CHECK_EQ(pthread_create(threads, NULL, complete_later, &copy), 0);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Recv(NULL, 0, MPI_BYTE, rank, 9, WORLD, MPI_STATUS_IGNORE);
	CHECK_EQ(pthread_join(threads[0], NULL), 0);

	for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, pause_and_answer, &pairs[i]), 0);
	for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
}

/* Channels are for all or none. */
JOB_TEST(ranks_may_differ_in_their_threading, 2)
{
	int provided, sum = 1;
	MPI_Comm comm;

	task_start(1);
	MPI_Init_thread(NULL, NULL, task.id ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_dup(WORLD, &comm);
	wait_beside(comm);
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
	CHECK_EQ(sum, 2);
	MPI_Finalize();
	CHECK_EQ(task_sum(1), 2);
	task_finish();
}

JOB_TEST_MAIN
