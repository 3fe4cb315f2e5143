// SPDX-License-Identifier: MIT
/* Eight ranks on two CPUs; and sizes around 2^16, 2^31 and 2^32. */
#include "selftests/support/huge.h"
#include "selftests/support/mpi_job.h"
#include "selftests/support/waiting.h"

#define WORLD MPI_COMM_WORLD

static bool polls;

static void finish(MPI_Request *request)
{
	for (int done = 0; polls && !done;)
		MPI_Test(request, &done, MPI_STATUS_IGNORE);
	MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void run_rounds(size_t rounds)
{
	MPI_Request request;

	while (rounds--) {
		MPI_Irecv(NULL, 0, MPI_BYTE, (rank + size - 1) % size, 0, WORLD, &request);
		MPI_Send(NULL, 0, MPI_BYTE, (rank + 1) % size, 0, WORLD);
		finish(&request);
		MPI_Ibarrier(WORLD, &request);
		finish(&request);
	}
}

static void run_oversubscribed(void)
{
	task_start(1);
	check_oversubscribed_cost("blocking", run_rounds);
	polls = true;
	check_oversubscribed_cost("polling", run_rounds);
	task_finish();
}

JOB_BODY(oversubscribed)
{
	mpi_job_run(getenv("THREADED") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
		    run_oversubscribed);
}

TEST(waiters_give_way_with_no_tuning)
{
	job_keep_to_cpus(2);
	EXPECT_EQ(0, job_run("oversubscribed", 8, NULL));
	EXPECT_EQ(0, job_run("oversubscribed", 8, "THREADED=1"));
}

static MPI_Datatype type_of(size_t bytes)
{
	const size_t block = 1 << 12;
	MPI_Datatype types[2] = { MPI_DATATYPE_NULL, MPI_BYTE }, whole;

	MPI_Type_contiguous((int)block, MPI_BYTE, &types[0]);
	MPI_Type_create_struct(2, (int[]){ (int)(bytes / block), (int)(bytes % block) },
			       (MPI_Aint[]){ 0, (MPI_Aint)(bytes / block * block) }, types, &whole);
	MPI_Type_free(&types[0]);
	MPI_Type_commit(&whole);
	return whole;
}

enum way { SEND, BROADCAST, PUT, GET };

static char *data;
static MPI_Win win;

static void send_to_rank_1(char *start, size_t bytes, MPI_Datatype type)
{
	MPI_Status status;
	MPI_Count count;

	if (rank == 0) {
		MPI_Send(start, 1, type, 1, 0, WORLD);
		return;
	}
	MPI_Recv(start, 1, type, 0, 0, WORLD, &status);
	MPI_Get_elements_x(&status, MPI_BYTE, &count);
	CHECK_EQ(count, bytes);
	CHECK_EQ(bytes_in(&status), bytes >> 31 ? MPI_UNDEFINED : (int)bytes);
}

/* From rank 0's buffer to the same place in rank 1's. */
static void transfer(enum way way, size_t from, size_t bytes)
{
	MPI_Datatype type = type_of(bytes);

	if (rank == 1)
		huge_clear(data);
	MPI_Win_fence(0, win);
	if (way == SEND)
		send_to_rank_1(data + from, bytes, type);
	else if (way == BROADCAST)
		MPI_Bcast(data + from, 1, type, 0, WORLD);
	else if (way == PUT && rank == 0)
		MPI_Put(data + from, 1, type, 1, (MPI_Aint)from, 1, type, win);
	else if (way == GET && rank == 1)
		MPI_Get(data + from, 1, type, 0, (MPI_Aint)from, 1, type, win);
	MPI_Win_fence(0, win);
	if (rank == 1)
		huge_check(data, from, from + bytes);
	MPI_Type_free(&type);
}

static void transfer_around(enum way way, size_t edge)
{
	for (size_t bytes = edge - 1; bytes <= edge + 1; bytes++)
		transfer(way, 0, bytes);
}

static void transfer_every_size(enum way way)
{
	data = huge_map();
	if (rank == 0)
		huge_fill(data);
	MPI_Win_create(data, HUGE_BYTES, 1, MPI_INFO_NULL, WORLD, &win);
	transfer_around(way, 32 * KIB);
	transfer_around(way, 64 * KIB);
	transfer(way, 0, HUGE_BYTES);
	/* Cut to 32 bits, this length would pass for that of an eager message. */
	if (way == SEND)
		transfer(way, 0, FOUR_GIB + 8);
	/* These are displacements too, in a window. */
	transfer(way, TWO_GIB, 8);
	transfer(way, FOUR_GIB, MIB);
	if (soaking()) {
		transfer_around(way, TWO_GIB);
		transfer_around(way, FOUR_GIB);
	}
	MPI_Win_free(&win);
}

MPI_TEST(a_send_moves_every_byte_and_no_more, 2)
{
	transfer_every_size(SEND);
}

MPI_TEST(a_broadcast_moves_every_byte_and_no_more, 2)
{
	transfer_every_size(BROADCAST);
}

MPI_TEST(a_put_moves_every_byte_and_no_more, 2)
{
	transfer_every_size(PUT);
}

MPI_TEST(a_get_moves_every_byte_and_no_more, 2)
{
	transfer_every_size(GET);
}

JOB_TEST_MAIN
