// SPDX-License-Identifier: MIT
/* MPI_Cart_create() with reorder, in a job that spans nodes. */
#include "selftests/support/mpi_job.h"

static int edges_between_nodes(int node, bool reorder)
{
	int nodes[4], count = 0;
	MPI_Comm cart;

	MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){ 2, 4 }, (int[]){ 0, 0 }, reorder, &cart);
	memcpy(nodes, (int[]){ node, node, node, node }, sizeof(nodes));
	MPI_Neighbor_allgather(&node, 1, MPI_INT, nodes, 1, MPI_INT, cart);
	for (int i = 0; i < 4; i++)
		count += nodes[i] != node;
	MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, cart);
	MPI_Comm_free(&cart);
	return count / 2;
}

/* Each node has a row at first, and a square after reordering. */
JOB_BODY(on_two_nodes)
{
	MPI_Comm shared;
	int node;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &shared);
	node = rank;
	MPI_Bcast(&node, 1, MPI_INT, 0, shared);
	CHECK_EQ(node, rank / 4 * 4 + 3);
	CHECK_EQ(edges_between_nodes(node, false), 4);
	CHECK_EQ(edges_between_nodes(node, true), 2);
	MPI_Comm_free(&shared);
	MPI_Finalize();
}

TEST(reordering_keeps_neighbours_on_a_node)
{
	setenv("SELFTEST_NODES", "2", 1);
	ASSERT_EQ(0, job_run("on_two_nodes", 8, NULL));
}

JOB_TEST_MAIN
