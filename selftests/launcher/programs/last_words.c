// SPDX-License-Identifier: MIT
/* Every rank prints two lines and flushes none. Then rank 1 aborts, or with an argument is killed. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int rank;

	puts("early");
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	printf("rank");
	MPI_Barrier(MPI_COMM_WORLD);
	printf("%d\n", rank);
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 1 && argc > 1)
		raise(SIGKILL);
	if (rank == 1)
		MPI_Abort(MPI_COMM_WORLD, 3);
	pause();
}
