// SPDX-License-Identifier: MIT
/* Bad arguments of collectives, and what the model of collectives.c cannot say. */
#include "selftests/support/mpi_job.h"

#define NR_RANKS 3
#define WORLD	 MPI_COMM_WORLD

static const int ones[] = { 1, 1, 1 }, places[] = { 0, 1, 2 }, negative[] = { 1, -1, 1 };
static int from[2 * NR_RANKS], to[2 * NR_RANKS];

static MPI_Comm create_bridge(void)
{
	MPI_Comm local, bridge;

	MPI_Comm_split(WORLD, !rank, 0, &local);
	MPI_Intercomm_create(local, 0, WORLD, !rank, 0, &bridge);
	MPI_Comm_free(&local);
	return bridge;
}

static void refuse_exchanges(void)
{
	const MPI_Datatype types[] = { MPI_INT, MPI_DATATYPE_NULL, MPI_INT };
	int other = (rank + 1) % size;

	CHECK_CLASS(MPI_ERR_COMM, MPI_Barrier(MPI_COMM_NULL));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Ibarrier(WORLD, NULL));
	CHECK_CLASS(MPI_ERR_ROOT, MPI_Bcast(to, 1, MPI_INT, size, WORLD));
	CHECK_CLASS(MPI_ERR_ROOT, MPI_Bcast(to, 1, MPI_INT, MPI_ROOT, WORLD));
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Bcast(to, -1, MPI_INT, 0, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Bcast(NULL, 1, MPI_INT, 0, WORLD));
	CHECK_CLASS(MPI_ERR_ROOT,
		    MPI_Gather(from, 1, MPI_INT, to, 1, MPI_INT, MPI_PROC_NULL, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER,
		    MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, to, 1, MPI_INT, other, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER,
		    MPI_Scatter(MPI_IN_PLACE, 1, MPI_INT, to, 1, MPI_INT, rank, WORLD));
	CHECK_CLASS(MPI_ERR_COUNT,
		    MPI_Scatterv(from, negative, places, MPI_INT, to, 1, MPI_INT, rank, WORLD));
	CHECK_CLASS(MPI_ERR_TRUNCATE, MPI_Allgather(from, 2, MPI_INT, to, 1, MPI_INT, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Allgather(to + rank, 1, MPI_INT, to, 1, MPI_INT, WORLD));
	CHECK_CLASS(MPI_ERR_ARG,
		    MPI_Allgatherv(from, 1, MPI_INT, to, NULL, places, MPI_INT, WORLD));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Allgatherv(from, 1, MPI_INT, to, ones, NULL, MPI_INT, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Alltoall(to, 1, MPI_INT, to, 1, MPI_INT, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Alltoall(NULL, 1, MPI_INT, to, 1, MPI_INT, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Alltoall(from, 1, MPI_INT, NULL, 1, MPI_INT, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER,
		    MPI_Alltoall(from, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, WORLD));
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Alltoall(from, -1, MPI_INT, to, -1, MPI_INT, WORLD));
	CHECK_CLASS(MPI_ERR_TRUNCATE, MPI_Alltoall(from, 1, MPI_INT, to, 1, MPI_SHORT, WORLD));
	CHECK_CLASS(MPI_ERR_TYPE, MPI_Alltoall(from, 1, MPI_INT, to, 1, MPI_DATATYPE_NULL, WORLD));
	CHECK_CLASS(MPI_ERR_TYPE,
		    MPI_Alltoallw(from, ones, places, types, to, ones, places, types, WORLD));
	CHECK_CLASS(MPI_ERR_TOPOLOGY,
		    MPI_Neighbor_alltoall(from, 1, MPI_INT, to, 1, MPI_INT, WORLD));
}

static void refuse_reductions(void)
{
	MPI_Request request = MPI_REQUEST_NULL;

	CHECK_CLASS(MPI_ERR_OP, MPI_Allreduce(from, to, 1, MPI_INT, MPI_OP_NULL, WORLD));
	CHECK_CLASS(MPI_ERR_OP, MPI_Allreduce(from, to, 1, MPI_INT, MPI_REPLACE, WORLD));
	CHECK_CLASS(MPI_ERR_OP, MPI_Allreduce(from, to, 1, MPI_FLOAT, MPI_BXOR, WORLD));
	CHECK_CLASS(MPI_ERR_OP, MPI_Iscan(from, to, 1, MPI_INT, MPI_MAXLOC, WORLD, &request));
	CHECK_EQ(request, MPI_REQUEST_NULL);
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Allreduce(to, to, 1, MPI_INT, MPI_SUM, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Allreduce(from, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Allreduce(NULL, to, 1, MPI_INT, MPI_SUM, WORLD));
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Allreduce(from, to, -1, MPI_INT, MPI_SUM, WORLD));
	CHECK_CLASS(MPI_ERR_ROOT, MPI_Reduce(from, to, 1, MPI_INT, MPI_SUM, -7, WORLD));
	CHECK_CLASS(MPI_ERR_BUFFER,
		    MPI_Reduce(MPI_IN_PLACE, to, 1, MPI_INT, MPI_SUM, (rank + 1) % size, WORLD));
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Reduce_scatter(from, to, negative, MPI_INT, MPI_SUM, WORLD));
	CHECK_CLASS(MPI_ERR_COUNT, MPI_Reduce_scatter_block(from, to, -1, MPI_INT, MPI_SUM, WORLD));
}

MPI_TEST(bad_arguments, NR_RANKS)
{
	MPI_Comm bridge;
	int sum;

	return_errors();
	refuse_exchanges();
	refuse_reductions();
	bridge = create_bridge();
	CHECK_CLASS(MPI_ERR_COMM, MPI_Scan(from, to, 1, MPI_INT, MPI_SUM, bridge));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Allreduce(MPI_IN_PLACE, to, 1, MPI_INT, MPI_SUM, bridge));
	CHECK_CLASS(MPI_ERR_BUFFER, MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, to, 1, MPI_INT, bridge));
	CHECK_CLASS(MPI_ERR_ROOT, MPI_Bcast(to, 1, MPI_INT, rank ? 1 : 2, bridge));
	MPI_Comm_free(&bridge);

	CHECK_EQ(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
	CHECK_EQ(sum, size * (size - 1) / 2);
}

/* The last rank enters only after the others have found that they cannot leave. */
static void barrier_holds(MPI_Comm comm)
{
	MPI_Request request = MPI_REQUEST_NULL;
	int done = false;

	if (rank != size - 1) {
		MPI_Ibarrier(comm, &request);
		for (int i = 0; i < 200 && !done; i++)
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
		CHECK(!done);
		MPI_Send(NULL, 0, MPI_INT, size - 1, 0, WORLD);
	} else {
		for (int other = 0; other < rank; other++)
			MPI_Recv(NULL, 0, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
		MPI_Ibarrier(comm, &request);
	}
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Barrier(comm);
}

static void padding_is_left_alone(void)
{
	struct {
		double value;
		int index, padding;
	} mine[2] = { { rank % 2, rank, 1 }, { -rank, rank, 1 } },
	  best[2] = { { 0, 0, 7 }, { 0, 0, 7 } };

	MPI_Allreduce(mine, best, 2, MPI_DOUBLE_INT, MPI_MINLOC, WORLD);
	CHECK(best[0].value == 0 && best[0].index == 0 && best[0].padding == 7);
	CHECK(best[1].value == 1 - size && best[1].index == size - 1 && best[1].padding == 7);
}

static MPI_Datatype int_at(const int *address)
{
	MPI_Datatype type;
	MPI_Aint place;

	MPI_Get_address(address, &place);
	MPI_Type_create_hindexed_block(1, 1, &place, MPI_INT, &type);
	MPI_Type_commit(&type);
	return type;
}

static void add_at_address(void *in, void *inout, int *count, MPI_Datatype *type)
{
	MPI_Aint place, extent;

	MPI_Type_get_true_extent(*type, &place, &extent);
	CHECK_EQ(*count, 1);
	*(int *)MPI_Aint_add((MPI_Aint)inout, place) += *(int *)MPI_Aint_add((MPI_Aint)in, place);
}

static void both_buffers_at_bottom(void)
{
	MPI_Datatype sent = int_at(from), received = int_at(to);
	MPI_Op add;

	from[0] = 10 + rank;
	MPI_Allgatherv(MPI_BOTTOM, 1, sent, MPI_BOTTOM, ones, places, received, WORLD);
	for (int i = 0; i < size; i++)
		CHECK_EQ(to[i], 10 + i);
	MPI_Op_create(add_at_address, true, &add);
	MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, sent, add, WORLD);
	CHECK_EQ(from[0], 10 * size + size * (size - 1) / 2);
	MPI_Op_free(&add);
	MPI_Type_free(&sent);
	MPI_Type_free(&received);
}

/* Some of nothing matches none of something. */
static void empty_types(void)
{
	MPI_Datatype empty, type;
	int count = rank ? 5 : 0;

	MPI_Type_contiguous(0, MPI_INT, &empty);
	MPI_Type_commit(&empty);
	type = rank ? empty : MPI_INT;
	MPI_Bcast(NULL, count, type, 1, WORLD);
	MPI_Alltoall(NULL, count, type, NULL, count, type, WORLD);
	MPI_Allgatherv(NULL, count, type, NULL, ones, places, empty, WORLD);
	MPI_Allreduce(NULL, NULL, count, type, MPI_SUM, WORLD);
	MPI_Type_free(&empty);
}

MPI_TEST(corners, NR_RANKS)
{
	MPI_Comm bridge = create_bridge();

	barrier_holds(WORLD);
	barrier_holds(bridge);
	MPI_Comm_free(&bridge);
	empty_types();
	padding_is_left_alone();
	both_buffers_at_bottom();
}

JOB_TEST_MAIN
