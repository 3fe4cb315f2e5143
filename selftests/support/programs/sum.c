// SPDX-License-Identifier: MIT
/* Prints whose MPI it runs on, and the sum of the ranks. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	char library[MPI_MAX_LIBRARY_VERSION_STRING];
	int rank, sum, length;

	MPI_Init(&argc, &argv);
	MPI_Get_library_version(library, &length);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (!rank)
		printf("%.6s %d\n", library, sum);
	return MPI_Finalize();
}
