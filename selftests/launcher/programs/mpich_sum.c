// SPDX-License-Identifier: MIT
/*
 * Prints "RANK/SIZE:SUM OF RANKS"; given a code, rank 1 aborts with it instead. It spells out the
 * little that it needs of MPICH's ABI, so that the library's headers need not be installed.
 */
#include <stdio.h>
#include <stdlib.h>

enum { MPI_COMM_WORLD = 0x44000000, MPI_INT = 0x4c000405, MPI_SUM = 0x58000003 };

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(int comm, int *rank);
int MPI_Comm_size(int comm, int *size);
int MPI_Allreduce(const void *in, void *out, int count, int type, int op, int comm);
int MPI_Abort(int comm, int code);
int MPI_Finalize(void);

int main(int argc, char **argv)
{
	int rank, size, sum;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (argc > 1 && rank == 1)
		MPI_Abort(MPI_COMM_WORLD, (int)strtol(argv[1], NULL, 10));
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	printf("%d/%d:%d\n", rank, size, sum);
	return MPI_Finalize();
}
