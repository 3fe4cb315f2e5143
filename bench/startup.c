// SPDX-License-Identifier: MIT
/* The shortest MPI job in which all ranks meet. Prints how many did. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	int rank, one = 1, nr_present;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Allreduce(&one, &nr_present, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (!rank)
		printf("%d ranks\n", nr_present);
	MPI_Finalize();
	return 0;
}
