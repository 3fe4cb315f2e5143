// SPDX-License-Identifier: MIT
/* Very many communicators, and constructors that run out of memory in one member. */
#include "selftests/support/failing_malloc.h"
#include "selftests/support/mpi_job.h"

#define NR_COMMS 100000
#define STEP	 997 /* between those that carry messages */

MPI_TEST(a_hundred_thousand_live_at_once, 2)
{
	static MPI_Comm comms[NR_COMMS];
	int got;

	for (int i = 0; i < NR_COMMS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	for (int i = 0; i < NR_COMMS; i += STEP)
		MPI_Send(&i, 1, MPI_INT, !rank, 0, comms[i]);
	for (int i = NR_COMMS / STEP * STEP; i >= 0; i -= STEP) {
		MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i],
			 MPI_STATUS_IGNORE);
		CHECK_EQ(got, i);
		MPI_Allreduce(&i, &got, 1, MPI_INT, MPI_SUM, comms[i]);
		CHECK_EQ(got, 2 * i);
	}
	for (int i = 0; i < NR_COMMS; i++)
		MPI_Comm_free(&comms[i]);
}

static _Thread_local int countdown; /* libmpi's allocation fails when this reaches 0 */

static bool must_fail(void *caller, size_t bytes)
{
	return countdown && is_in_library(caller, "/libmpi") && !--countdown;
}

static int split_irregularly(MPI_Comm *comm)
{
	return MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + 1) % size, comm);
}

static int create_ring(MPI_Comm *comm)
{
	return MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){ true }, true, comm);
}

static int create_loops(MPI_Comm *comm)
{
	return MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &rank, MPI_UNWEIGHTED, 1, &rank,
					      MPI_UNWEIGHTED, MPI_INFO_NULL, false, comm);
}

/* Returns whether @victim got as far as its @nth allocation. */
static bool starve(int (*create)(MPI_Comm *), int victim, int nth)
{
	MPI_Comm comm = MPI_COMM_NULL;
	int err, struck;

	start_failing_malloc();
	countdown = rank == victim ? nth : 0;
	err = create(&comm);
	struck = !countdown;
	countdown = 0;
	MPI_Bcast(&struck, 1, MPI_INT, victim, MPI_COMM_WORLD);
	CHECK_CLASS(struck ? MPI_ERR_NO_MEM : MPI_SUCCESS, err);
	CHECK_EQ(comm == MPI_COMM_NULL, struck);
	if (!struck)
		MPI_Comm_free(&comm);
	return struck;
}

MPI_TEST(all_fail_if_one_lacks_memory, 3)
{
	int (*const constructors[])(MPI_Comm *) = { split_irregularly, create_ring, create_loops };

	return_errors();
	for (int i = 0; i < 3 * size; i++) {
		int nth = 1;

		while (starve(constructors[i / size], i % size, nth))
			nth++;
		CHECK(nth > 2);
	}
}

JOB_TEST_MAIN
