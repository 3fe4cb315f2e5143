// SPDX-License-Identifier: MIT
/* ARMCI and MPI in one program. */
#include "selftests/armci/model.h"
#include "selftests/support/mpi_job.h"

/* The sender gets to the barrier only if the receiver's MPI makes progress inside ARMCI. */
static void mpi_advances_in_a_wait(void)
{
	MPI_Request request = MPI_REQUEST_NULL;
	int word = 0;

	if (me == 0)
		MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
	ARMCI_Barrier();
	if (me == 1)
		MPI_Ssend(&me, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
	ARMCI_Barrier();
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK_EQ(word, me == 0);
}

static void armci_is_served_inside_mpi(void)
{
	struct area area = area_create(sizeof(int), true);

	if (me == 0)
		ARMCI_PutValueInt(5, area.at[1], 1);
	MPI_Barrier(MPI_COMM_WORLD);
	CHECK_EQ(*(int *)area.at[me], me == 1 ? 5 : 0);
	area_free(&area);
}

static void groups_have_communicators(void)
{
	ARMCI_Group group;
	int word = me;

	ARMCI_Group_create(2, (int[]){ 2, 0 }, &group);
	CHECK_EQ(armci_group_comm(&group), group.comm);
	CHECK_EQ(group.comm == MPI_COMM_NULL, me == 1);
	if (me != 1)
		MPI_Bcast(&word, 1, MPI_INT, 0, group.comm);
	CHECK_EQ(word, me == 1 ? 1 : 2);
	ARMCI_Group_free(&group);
}

/* Two worlds side by side, in which processes are numbered backwards. */
static void starts_on_a_communicator(void)
{
	MPI_Comm comm;

	CHECK_EQ(ARMCI_Init_mpi_comm(MPI_COMM_NULL), 0);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comm);
	CHECK_EQ(ARMCI_Init_mpi_comm(comm), 1);
	MPI_Comm_free(&comm);
	learn_world();
	CHECK_EQ(me, rank == 0);
	CHECK_EQ(nr_procs, 2 - rank % 2);
	transfers_match_the_model(ARMCI_ACC_DCP);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

MPI_TEST(beside_mpi, 3)
{
	CHECK_EQ(ARMCI_Init_thread(MPI_THREAD_SINGLE), 0);
	learn_world();
	CHECK_EQ(me, rank);
	transfers_match_the_model(ARMCI_ACC_DCP);
	mpi_advances_in_a_wait();
	armci_is_served_inside_mpi();
	groups_have_communicators();
	CHECK_EQ(ARMCI_Finalize(), 0);
	starts_on_a_communicator();
}

JOB_TEST_MAIN
