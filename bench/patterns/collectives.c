// SPDX-License-Identifier: MIT
/* Collectives, back to back. A size is that of the vector, or of one rank's block for another. */
#include "patterns.h"

static int counts[MAX_RANKS], offsets[MAX_RANKS], byte_offsets[MAX_RANKS];
static MPI_Datatype types[MAX_RANKS];
static MPI_Request request;
static MPI_Op own_sum;

static void lay_out_blocks(int count)
{
	for (int i = 0; i < nr_ranks; i++) {
		counts[i] = count;
		offsets[i] = i * count;
		byte_offsets[i] = offsets[i] * (int)sizeof(double);
		types[i] = MPI_DOUBLE;
	}
}

static void check_blocks(int count)
{
	for (int i = 0; i < nr_ranks; i++)
		check(in + (size_t)i * count, count, mark_of(i));
}

static void broadcast(int count)
{
	if (!rank)
		fill(in, count, mark_of(0));
	MPI_Bcast(in, count, MPI_DOUBLE, 0, WORLD);
	if (rank)
		check(in, count, mark_of(0));
}

static void reduce(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Reduce(out, in, count, MPI_DOUBLE, MPI_SUM, 0, WORLD);
	if (!rank)
		check(in, count, sum_of_marks(nr_ranks));
}

static void allreduce_with(MPI_Op op, int count)
{
	fill(in, count, mark_of(rank));
	MPI_Allreduce(MPI_IN_PLACE, in, count, MPI_DOUBLE, op, WORLD);
	check(in, count, sum_of_marks(nr_ranks));
}

static void allreduce(int count)
{
	allreduce_with(MPI_SUM, count);
}

static void add(void *terms, void *sums, int *count, MPI_Datatype *type)
{
	for (int i = 0; i < *count; i++)
		((double *)sums)[i] += ((double *)terms)[i];
}

static void create_op(int count)
{
	MPI_Op_create(add, true, &own_sum);
}

static void own_allreduce(int count)
{
	allreduce_with(own_sum, count);
}

static void free_op(void)
{
	MPI_Op_free(&own_sum);
}

static void scan(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Scan(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD);
	check(in, count, sum_of_marks(rank + 1));
}

static void reduce_scatter(int count)
{
	fill(out, nr_ranks * count, mark_of(rank));
	MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, WORLD);
	check(in, count, sum_of_marks(nr_ranks));
}

static void gatherv(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Gatherv(out, count, MPI_DOUBLE, in, counts, offsets, MPI_DOUBLE, 0, WORLD);
	if (!rank)
		check_blocks(count);
}

static void scatterv(int count)
{
	if (!rank)
		fill(out, nr_ranks * count, mark_of(0));
	MPI_Scatterv(out, counts, offsets, MPI_DOUBLE, in, count, MPI_DOUBLE, 0, WORLD);
	check(in, count, mark_of(0));
}

static void allgather(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Allgather(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, WORLD);
	check_blocks(count);
}

static void allgatherv(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Allgatherv(out, count, MPI_DOUBLE, in, counts, offsets, MPI_DOUBLE, WORLD);
	check_blocks(count);
}

static void alltoall(int count)
{
	fill(out, nr_ranks * count, mark_of(rank));
	MPI_Alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, WORLD);
	check_blocks(count);
}

static void alltoallv(int count)
{
	fill(out, nr_ranks * count, mark_of(rank));
	MPI_Alltoallv(out, counts, offsets, MPI_DOUBLE, in, counts, offsets, MPI_DOUBLE, WORLD);
	check_blocks(count);
}

static void alltoallw(int count)
{
	fill(out, nr_ranks * count, mark_of(rank));
	MPI_Alltoallw(out, counts, byte_offsets, types, in, counts, byte_offsets, types, WORLD);
	check_blocks(count);
}

static void ibarrier(int count)
{
	MPI_Ibarrier(WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void iallreduce(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Iallreduce(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check(in, count, sum_of_marks(nr_ranks));
}

static void ialltoall(int count)
{
	fill(out, nr_ranks * count, mark_of(rank));
	MPI_Ialltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check_blocks(count);
}

static void check_neighbours(int count)
{
	check(in, count, mark_of((rank + nr_ranks - 1) % nr_ranks));
	check(in + count, count, mark_of((rank + 1) % nr_ranks));
}

static void neighbours(int count)
{
	fill(out, 2 * count, mark_of(rank));
	MPI_Neighbor_alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, ring);
	check_neighbours(count);
}

static void ineighbours(int count)
{
	fill(out, 2 * count, mark_of(rank));
	MPI_Ineighbor_alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, ring, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check_neighbours(count);
}

const struct pattern collective_patterns[] = {
	{ "bcast", .turn = broadcast, { 8, 128, KIB, 16 * KIB, MIB } },
	{ "reduce", .turn = reduce, { 8, 128, KIB, 16 * KIB, MIB } },
	{ "allreduce", .turn = allreduce, { 8, KIB, 8 * KIB, 64 * KIB, MIB } },
	{ "own_allreduce", .turn = own_allreduce, { 16, 16 * KIB }, create_op, free_op },
	{ "scan", .turn = scan, { 8 } },
	{ "reduce_scatter", .turn = reduce_scatter, { 32 * KIB }, lay_out_blocks },
	{ "gatherv", .turn = gatherv, { 64, 8 * KIB }, lay_out_blocks },
	{ "scatterv", .turn = scatterv, { 64, 8 * KIB }, lay_out_blocks },
	{ "allgather", .turn = allgather, { KIB, 512 * KIB } },
	{ "allgatherv", .turn = allgatherv, { 8 * KIB }, lay_out_blocks },
	{ "alltoall", .turn = alltoall, { KIB, 64 * KIB } },
	{ "alltoallv", .turn = alltoallv, { KIB, MIB }, lay_out_blocks },
	{ "alltoallw", .turn = alltoallw, { 16 * KIB }, lay_out_blocks },
	{ "ibarrier", .turn = ibarrier },
	{ "iallreduce", .turn = iallreduce, { 8, 64 * KIB } },
	{ "ialltoall", .turn = ialltoall, { 4 * KIB } },
	{ "neighbor", .turn = neighbours, { 64, 2 * KIB, 64 * KIB }, create_ring, free_ring },
	{ "ineighbor", .turn = ineighbours, { 2 * KIB }, create_ring, free_ring },
	{ .name = NULL },
};
