// SPDX-License-Identifier: MIT
/* Eight ranks on two CPUs; and sizes around 2^16 or, in a soak, 2^31 and 2^32. */
#include "selftests/support/mpi_job.h"
#include "selftests/support/pattern.h"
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

static void crowd(void)
{
	task_start(1);
	check_cost_of_crowding("blocking", run_rounds);
	polls = true;
	check_cost_of_crowding("polling", run_rounds);
	task_finish();
}

JOB_BODY(crowd)
{
	mpi_job_run(getenv("THREADED") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, crowd);
}

TEST(waiters_give_way_with_no_tuning)
{
	job_keep_to_cpus(2);
	EXPECT_EQ(0, job_run("crowd", 8, NULL));
	EXPECT_EQ(0, job_run("crowd", 8, "THREADED=1"));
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

static void transfer(char *data, size_t bytes, bool broadcasts)
{
	MPI_Datatype type = type_of(bytes);
	MPI_Status status;
	MPI_Count count;

	pattern_fill(data, bytes, bytes + rank);
	data[bytes] = (char)rank;
	if (broadcasts) {
		MPI_Bcast(data, 1, type, 0, WORLD);
	} else if (rank == 0) {
		MPI_Send(data, 1, type, 1, 0, WORLD);
	} else {
		MPI_Recv(data, 1, type, 0, 0, WORLD, &status);
		MPI_Get_elements_x(&status, MPI_BYTE, &count);
		CHECK_EQ(count, bytes);
		CHECK_EQ(bytes_in(&status), bytes >> 31 ? MPI_UNDEFINED : (int)bytes);
	}
	CHECK(pattern_matches(data, bytes, bytes));
	CHECK_EQ(data[bytes], rank);
	MPI_Type_free(&type);
}

MPI_TEST(every_byte_arrives_and_is_counted, 2)
{
	size_t limit = (size_t)1 << (soaking() ? 32 : 16);
	char *data = allocate(limit + 2);

	for (size_t edge = limit / 2; edge <= limit; edge *= 2)
		for (size_t bytes = edge - 1; bytes <= edge + 1; bytes++)
			transfer(data, bytes, false);
	transfer(data, limit + 1, true);
	free(data);
}

JOB_TEST_MAIN
