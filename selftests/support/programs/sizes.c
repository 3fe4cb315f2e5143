// SPDX-License-Identifier: MIT
/* usage: sizes [s]BYTES... Rank 0 sends rank 1 a message of each size; an s makes it synchronous. */
#include <mpi.h>
#include <stdlib.h>

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	*(int *)inout += *(int *)in;
}

static void send_one(const char *size, char *buffer, int rank)
{
	int bytes = (int)strtol(size + (*size == 's'), NULL, 10);

	if (rank)
		MPI_Recv(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	else
		(*size == 's' ? MPI_Ssend : MPI_Send)(buffer, bytes, MPI_BYTE, 1, 0,
						      MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	static char buffer[1 << 20];
	char *mapped = NULL;
	int rank, sum;
	MPI_Op op;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (getenv("ALLOC_MEM"))
		MPI_Alloc_mem(sizeof(buffer), MPI_INFO_NULL, &mapped);
	for (int i = 1; i < argc; i++)
		send_one(argv[i], mapped ?: buffer, rank);
	MPI_Op_create(add, 1, &op);
	MPI_Reduce(&rank, &sum, 1, MPI_INT, op, 0, MPI_COMM_WORLD);
	MPI_Op_free(&op);
	return MPI_Finalize();
}
