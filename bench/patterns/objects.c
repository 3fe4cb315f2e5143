// SPDX-License-Identifier: MIT
/* Creating an object, using it once, and freeing it. */
#include "patterns.h"

static void reduce_and_free(MPI_Comm comm)
{
	double mark = mark_of(rank);

	MPI_Allreduce(MPI_IN_PLACE, &mark, 1, MPI_DOUBLE, MPI_SUM, comm);
	check(&mark, 1, sum_of_marks(nr_ranks));
	MPI_Comm_free(&comm);
}

static void duplicate(int count)
{
	MPI_Comm comm;

	MPI_Comm_dup(WORLD, &comm);
	reduce_and_free(comm);
}

static void split(int count)
{
	MPI_Comm comm;

	MPI_Comm_split(WORLD, 0, -rank, &comm);
	MPI_Barrier(comm);
	MPI_Comm_free(&comm);
}

static void grid(int count)
{
	create_ring(count);
	reduce_and_free(ring);
}

static void fence_and_free(MPI_Win window)
{
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
}

static void allocated_window(int count)
{
	MPI_Win window;
	void *base;

	MPI_Win_allocate((MPI_Aint)count * 8, 8, MPI_INFO_NULL, WORLD, &base, &window);
	fence_and_free(window);
}

static void created_window(int count)
{
	MPI_Win window;

	MPI_Win_create(in, (MPI_Aint)count * 8, 8, MPI_INFO_NULL, WORLD, &window);
	fence_and_free(window);
}

const struct pattern object_patterns[] = {
	{ "new_dup", .turn = duplicate },
	{ "new_split", .turn = split },
	{ "new_cart", .turn = grid },
	{ "new_win_allocate", .turn = allocated_window, { 64 * KIB } },
	{ "new_win_create", .turn = created_window, { 64 * KIB } },
	{ .name = NULL },
};
