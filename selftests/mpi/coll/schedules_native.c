// SPDX-License-Identifier: MIT
/* Collectives that wait their turn, or cannot get their memory. */
#include <dlfcn.h>

#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

static MPI_Datatype every_other;

static void free_the_type(void *in, void *inout, int *count, MPI_Datatype *type)
{
	MPI_Type_free(&every_other);
}

/* Rank 0 runs free_the_type() during its next blocking call, before that call's turn. */
static void start_slow_reduction(MPI_Op op, MPI_Request *request)
{
	static int nothing, sum;

	MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
	MPI_Type_commit(&every_other);
	MPI_Recv(NULL, 0, MPI_INT, rank ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Ireduce(&nothing, &sum, 1, MPI_INT, op, 0, WORLD, request);
	MPI_Send(NULL, 0, MPI_INT, rank ? MPI_PROC_NULL : 1, 0, WORLD);
}

static void end_slow_reduction(MPI_Request *request)
{
	MPI_Wait(request, MPI_STATUS_IGNORE);
	if (rank)
		MPI_Type_free(&every_other);
	CHECK_EQ(every_other, MPI_DATATYPE_NULL);
}

MPI_TEST(a_queued_collective_holds_its_types, 2)
{
	int spread[] = { 1 + rank, 0, 3 + rank }, all[6] = { 0 };
	MPI_Request request;
	MPI_Op op;

	MPI_Op_create(free_the_type, true, &op);
	start_slow_reduction(op, &request);
	MPI_Allgather(spread, 1, every_other, all, 2, MPI_INT, WORLD);
	end_slow_reduction(&request);
	CHECK(!memcmp(all, (int[]){ 1, 3, 2, 4, 0, 0 }, sizeof(all)));

	start_slow_reduction(op, &request);
	MPI_Allgather((int[]){ 5 + rank, 7 + rank }, 2, MPI_INT, all, 1, every_other, WORLD);
	end_slow_reduction(&request);
	CHECK(!memcmp(all, (int[]){ 5, 3, 7, 6, 0, 8 }, sizeof(all)));

	start_slow_reduction(op, &request);
	MPI_Bcast(spread, 1, every_other, 1, WORLD);
	end_slow_reduction(&request);
	CHECK(spread[0] == 2 && spread[2] == 4);
	MPI_Op_free(&op);
}

static _Thread_local int countdown; /* libmpi's malloc() fails when this reaches 0 */

__attribute__((visibility("default"), no_sanitize("address", "undefined"))) void *malloc(
	size_t bytes)
{
	Dl_info caller;

	if (countdown && dladdr(__builtin_return_address(0), &caller) &&
	    strstr(caller.dli_fname, "libmpi") && !--countdown)
		return NULL;
	return calloc(1, bytes);
}

/* If rank 1 came back from the first call, its barrier would pass for the broadcast of rank 0. */
static void lack_memory_in_one_rank(void)
{
	MPI_Request request = MPI_REQUEST_NULL;
	int word = rank;

	return_errors();
	countdown = rank;
	MPI_Ibcast(&word, 1, MPI_INT, 1, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Barrier(WORLD);
}

JOB_BODY(short_of_memory)
{
	mpi_job_run(MPI_THREAD_SINGLE, lack_memory_in_one_rank);
}

TEST(a_rank_that_cannot_take_part_ends_the_job)
{
	ASSERT_EQ(MPI_ERR_NO_MEM, job_run("short_of_memory", 2, NULL));
}

JOB_TEST_MAIN
