// SPDX-License-Identifier: MIT
/* The corners of requests: null ones, cancelled, freed, persistent, generalised, truncated. */
#include <pthread.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

#define WORLD MPI_COMM_WORLD

/* One for each protocol. */
static const int sizes[] = { 4, 1000, 20000, 200000 };
static char out[200000], in[200001];
static int next, previous;

static bool is_cancelled(MPI_Request *request)
{
	MPI_Status status;
	int cancelled;

	MPI_Wait(request, &status);
	MPI_Test_cancelled(&status, &cancelled);
	return cancelled;
}

static void check_status(const MPI_Status *status, int source, int tag, int bytes)
{
	CHECK_EQ(status->MPI_SOURCE, source);
	CHECK_EQ(status->MPI_TAG, tag);
	CHECK_EQ(bytes_in(status), bytes);
}

static void try_nobody(void)
{
	MPI_Request request = MPI_REQUEST_NULL;
	MPI_Message message;
	MPI_Status status;
	int index, flag;

	MPI_Wait(&request, &status);
	check_status(&status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
	MPI_Testany(1, &request, &index, &flag, &status);
	CHECK(flag && index == MPI_UNDEFINED);
	MPI_Waitsome(1, &request, &flag, &index, &status);
	CHECK_EQ(flag, MPI_UNDEFINED);
	MPI_Ssend(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
	MPI_Irecv(in, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &request);
	MPI_Wait(&request, &status);
	check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
	MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
	CHECK_EQ(message, MPI_MESSAGE_NO_PROC);
	MPI_Mrecv(in, 1, MPI_BYTE, &message, &status);
	CHECK_EQ(message, MPI_MESSAGE_NULL);
	check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

static void try_cancelling(int bytes)
{
	MPI_Request send, receive;
	int flag;

	MPI_Issend(out, bytes, MPI_BYTE, next, 1, WORLD, &send);
	MPI_Barrier(WORLD);
	MPI_Test(&send, &flag, MPI_STATUS_IGNORE);
	CHECK(!flag);
	MPI_Cancel(&send);
	CHECK(is_cancelled(&send));
	MPI_Barrier(WORLD);
	MPI_Iprobe(previous, 1, WORLD, &flag, MPI_STATUS_IGNORE);
	CHECK(!flag);

	/* Too late. */
	MPI_Irecv(in, bytes, MPI_BYTE, previous, 2, WORLD, &receive);
	MPI_Barrier(WORLD);
	MPI_Issend(out, bytes, MPI_BYTE, next, 2, WORLD, &send);
	MPI_Cancel(&send);
	CHECK(!is_cancelled(&send));
	CHECK(!is_cancelled(&receive));
}

static void try_truncating(int bytes, bool posts_first)
{
	MPI_Request requests[2];
	MPI_Status statuses[2];

	pattern_fill(out, bytes, rank);
	memset(in, 0, bytes);
	if (posts_first)
		MPI_Irecv(in, bytes / 2, MPI_BYTE, previous, 3, WORLD, &requests[1]);
	MPI_Barrier(WORLD);
	MPI_Isend(out, bytes, MPI_BYTE, next, 3, WORLD, &requests[0]);
	if (!posts_first) {
		MPI_Probe(previous, 3, WORLD, MPI_STATUS_IGNORE);
		MPI_Irecv(in, bytes / 2, MPI_BYTE, previous, 3, WORLD, &requests[1]);
	}
	CHECK_EQ(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
	CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
	CHECK_CLASS(MPI_ERR_TRUNCATE, statuses[1].MPI_ERROR);
	CHECK(pattern_matches(in, bytes / 2, previous));
	for (int i = bytes / 2; i < bytes; i++)
		CHECK_EQ(in[i], 0);
}

static void try_persistent(int bytes, typeof(MPI_Send_init) *send_init)
{
	MPI_Request requests[2], handles[2];
	MPI_Status status;
	MPI_Comm comm;

	MPI_Comm_dup(WORLD, &comm);
	send_init(out, bytes, MPI_BYTE, next, 4, comm, &requests[0]);
	MPI_Recv_init(in, bytes, MPI_BYTE, previous, 4, comm, &requests[1]);
	MPI_Comm_free(&comm);
	memcpy(handles, requests, sizeof(handles));
	for (int round = 0; round < 3; round++) {
		pattern_fill(out, bytes, rank + round);
		MPI_Startall(2, requests);
		CHECK_CLASS(MPI_ERR_REQUEST, MPI_Start(&requests[0]));
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
		CHECK(pattern_matches(in, bytes, previous + round));
		CHECK(!memcmp(handles, requests, sizeof(handles)));
	}
	MPI_Wait(&requests[1], &status);
	check_status(&status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);

	/* A send that is freed still goes. */
	pattern_fill(out, bytes, rank);
	MPI_Startall(2, requests);
	MPI_Request_free(&requests[0]);
	MPI_Wait(&requests[1], &status);
	CHECK(pattern_matches(in, bytes, previous));
	MPI_Request_free(&requests[1]);
	MPI_Barrier(WORLD);
}

static void try_replacing(int bytes)
{
	pattern_fill(in, bytes, rank);
	MPI_Sendrecv_replace(in, bytes, MPI_BYTE, next, 5, previous, 5, WORLD, MPI_STATUS_IGNORE);
	CHECK(pattern_matches(in, bytes, previous));
}

static void try_buffering(int bytes)
{
	int room = bytes + MPI_BSEND_OVERHEAD;
	char *buffer = allocate(room + 1);
	void *detached;

	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Bsend(out, bytes, MPI_BYTE, next, 6, WORLD));
	MPI_Buffer_attach(buffer + 1, room);
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Buffer_attach(buffer, room));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Bsend(in, room, MPI_BYTE, next, 6, WORLD));
	CHECK_EQ(MPI_Bsend(out, bytes, MPI_BYTE, next, 6, WORLD), MPI_SUCCESS);
	MPI_Recv(in, bytes, MPI_BYTE, previous, 6, WORLD, MPI_STATUS_IGNORE);
	MPI_Buffer_detach(&detached, &room);
	free(buffer);
}

/* A message that has been received leaves no hole. */
static void try_refilling_the_buffer(void)
{
	int bytes = sizeof(out) / 2, room = 2 * (bytes + MPI_BSEND_OVERHEAD);
	void *buffer = allocate(room);

	MPI_Buffer_attach(buffer, room);
	MPI_Bsend(out, 40000, MPI_BYTE, next, 6, WORLD);
	MPI_Recv(in, bytes, MPI_BYTE, previous, 6, WORLD, MPI_STATUS_IGNORE);
	MPI_Sendrecv(out, bytes, MPI_BYTE, next, 7, in, bytes, MPI_BYTE, previous, 7, WORLD,
		     MPI_STATUS_IGNORE);
	MPI_Barrier(WORLD);
	for (int i = 0; i < 2; i++)
		CHECK_EQ(MPI_Bsend(out, bytes, MPI_BYTE, next, 6, WORLD), MPI_SUCCESS);
	for (int i = 0; i < 2; i++)
		MPI_Recv(in, bytes, MPI_BYTE, previous, 6, WORLD, MPI_STATUS_IGNORE);
	MPI_Buffer_detach(&buffer, &room);
	free(buffer);
}

struct doomed {
	MPI_Datatype type;
	MPI_Comm comm;
};

/* Once the other thread's call has sent, it is waiting to receive. */
static void *free_under_a_call(void *argument)
{
	struct doomed doomed = *(struct doomed *)argument;
	MPI_Request request;
	MPI_Datatype wider;

	MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, doomed.comm, MPI_STATUS_IGNORE);
	MPI_Send_init("abc", 3, MPI_CHAR, 0, 2, doomed.comm, &request);
	MPI_Type_free(&doomed.type);
	MPI_Comm_free(&doomed.comm);
	MPI_Type_vector(3, 1, 3, MPI_CHAR, &wider);
	MPI_Type_commit(&wider);
	MPI_Start(&request);
	MPI_Request_free(&request);
	MPI_Type_free(&wider);
	return NULL;
}

static void try_freeing_under_a_call(void)
{
	char got[] = ".......";
	struct doomed doomed;
	pthread_t thread;

	MPI_Comm_dup(MPI_COMM_SELF, &doomed.comm);
	MPI_Type_vector(3, 1, 2, MPI_CHAR, &doomed.type);
	MPI_Type_commit(&doomed.type);
	CHECK_EQ(pthread_create(&thread, NULL, free_under_a_call, &doomed), 0);
	MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, 1, got, 1, doomed.type, 0, 2, doomed.comm,
		     MPI_STATUS_IGNORE);
	CHECK_EQ(pthread_join(thread, NULL), 0);
	CHECK(!strcmp(got, "a.b.c.."));
}

struct calls {
	int queries, frees, cancels;
};

static int query(void *calls, MPI_Status *status)
{
	((struct calls *)calls)->queries++;
	status->MPI_TAG = 7;
	return MPI_Status_set_elements(status, MPI_INT, 3);
}

static int release(void *calls)
{
	((struct calls *)calls)->frees++;
	return MPI_SUCCESS;
}

static int cancel(void *calls, int complete)
{
	((struct calls *)calls)->cancels += 1 + complete;
	return MPI_SUCCESS;
}

static void try_generalised(void)
{
	struct calls calls = { 0 };
	MPI_Request request, copy;
	MPI_Status status;
	int flag;

	MPI_Grequest_start(query, release, cancel, &calls, &request);
	MPI_Test(&request, &flag, &status);
	MPI_Cancel(&request);
	CHECK(!flag && !calls.queries && calls.cancels == 1);
	MPI_Grequest_complete(request);
	MPI_Wait(&request, &status);
	CHECK(calls.queries == 1 && calls.frees == 1);
	check_status(&status, MPI_ANY_SOURCE, 7, 3 * sizeof(int));

	MPI_Grequest_start(query, release, cancel, &calls, &request);
	copy = request;
	MPI_Request_free(&request);
	CHECK_EQ(calls.frees, 1);
	MPI_Grequest_complete(copy);
	CHECK_EQ(calls.frees, 2);
	CHECK_CLASS(MPI_ERR_REQUEST, MPI_Wait(&copy, &status));
}

static void try_everything(void)
{
	next = (rank + 1) % size;
	previous = (rank + size - 1) % size;
	return_errors();
	try_nobody();
	try_generalised();
	try_refilling_the_buffer();
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		try_cancelling(sizes[i]);
		try_truncating(sizes[i], true);
		try_truncating(sizes[i], false);
		try_persistent(sizes[i], MPI_Send_init);
		try_persistent(sizes[i], MPI_Ssend_init);
		try_replacing(sizes[i]);
		try_buffering(sizes[i] - MPI_BSEND_OVERHEAD * (i > 0));
	}
}

MPI_TEST(with_itself, 1)
{
	try_everything();
}

MPI_THREADS_TEST(in_a_ring, 3)
{
	try_everything();
	try_freeing_under_a_call();
}

JOB_TEST_MAIN
