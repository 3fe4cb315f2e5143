// SPDX-License-Identifier: MIT
/* Small MPI_Isend() calls, for callgrind to count. */
#include <err.h>
#include <mpi.h>
#include <stdint.h>

#include "counted.h"

static uint64_t sequence;

static void send_window(void)
{
	MPI_Request requests[WINDOW];
	uint64_t values[WINDOW];

	for (int i = 0; i < WINDOW; i++) {
		values[i] = sequence++;
		MPI_Isend(&values[i], sizeof(*values), MPI_BYTE, 1, 0, MPI_COMM_WORLD,
			  &requests[i]);
	}
	MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
	MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void receive_window(void)
{
	for (int i = 0; i < WINDOW; i++) {
		uint64_t value;

		MPI_Recv(&value, sizeof(value), MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (value != sequence++)
			errx(1, "wrong data");
	}
	MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	int rank, nr_ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &nr_ranks);
	if (nr_ranks != 2)
		errx(2, "this needs 2 ranks");
	run_windows(rank ? receive_window : send_window);
	MPI_Finalize();
	return 0;
}
