// SPDX-License-Identifier: MIT
#include "lib/armci/beside_mpi.h"

/* These are NULL unless the program has loaded libmpi. */
#pragma weak PMPI_Comm_create_group
#pragma weak PMPI_Comm_dup
#pragma weak PMPI_Comm_free
#pragma weak PMPI_Comm_group
#pragma weak PMPI_Finalized
#pragma weak PMPI_Group_free
#pragma weak PMPI_Group_incl
#pragma weak PMPI_Group_size
#pragma weak PMPI_Group_translate_ranks
#pragma weak PMPI_Initialized
#pragma weak PMPI_Iprobe

#define TAG 32767

static void must_mpi(int code)
{
	if (code != MPI_SUCCESS)
		die("MPI failed with code %d", code);
}

bool mpi_is_running(void)
{
	int started = 0, ended = 0;

	if (!PMPI_Initialized)
		return false;
	PMPI_Initialized(&started);
	PMPI_Finalized(&ended);
	return started && !ended;
}

void mpi_advance(void)
{
	int found;

	if (mpi_is_running())
		PMPI_Iprobe(0, TAG, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
}

/* A rank in MPI_COMM_WORLD is a task. */
int *mpi_tasks_of(MPI_Comm comm, int *count)
{
	MPI_Group group, world;
	int *ranks, *tasks;

	must_mpi(PMPI_Comm_group(comm, &group) ?: PMPI_Comm_group(MPI_COMM_WORLD, &world));
	must_mpi(PMPI_Group_size(group, count));
	ranks = allocate(*count, sizeof(*ranks));
	tasks = allocate(*count, sizeof(*tasks));
	for (int rank = 0; rank < *count; rank++)
		ranks[rank] = rank;
	must_mpi(PMPI_Group_translate_ranks(group, *count, ranks, world, tasks));
	must_mpi(PMPI_Group_free(&group) ?: PMPI_Group_free(&world));
	free(ranks);
	return tasks;
}

MPI_Comm mpi_duplicate(MPI_Comm comm)
{
	MPI_Comm copy = MPI_COMM_NULL;

	if (mpi_is_running())
		must_mpi(PMPI_Comm_dup(comm, &copy));
	return copy;
}

MPI_Comm mpi_subset(MPI_Comm parent, const int *ranks, int count)
{
	MPI_Comm comm = MPI_COMM_NULL;
	MPI_Group all, some;

	if (parent == MPI_COMM_NULL || !mpi_is_running())
		return comm;
	must_mpi(PMPI_Comm_group(parent, &all) ?: PMPI_Group_incl(all, count, ranks, &some));
	must_mpi(PMPI_Comm_create_group(parent, some, TAG, &comm));
	must_mpi(PMPI_Group_free(&some) ?: PMPI_Group_free(&all));
	return comm;
}

void mpi_free(MPI_Comm *comm)
{
	if (*comm != MPI_COMM_NULL && mpi_is_running())
		must_mpi(PMPI_Comm_free(comm));
}
