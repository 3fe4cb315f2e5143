// SPDX-License-Identifier: MIT
/*
 * usage: ending appnum|abort|fatal|armci|loss
 * With "appnum", each rank prints RANK:APPNUM. Otherwise rank 1 ends in the way named, while it has
 * output in a buffer and a thread in fgets(), and the others sleep outside MPI.
 */
#include <armci.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int print_appnum(int rank)
{
	int *appnum, is_set;

	MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &appnum, &is_set);
	if (is_set)
		printf("%d:%d\n", rank, *appnum);
	else
		printf("%d:none\n", rank);
	return MPI_Finalize();
}

static void *read_a_line(void *stream)
{
	char line[8];

	return fgets(line, sizeof(line), stream) ? stream : NULL;
}

static void block_a_reader(void)
{
	FILE *stream;
	pthread_t thread;
	int ends[2];

	if (pipe(ends))
		_exit(99);
	stream = fdopen(ends[0], "r");
	pthread_create(&thread, NULL, read_a_line, stream);
	while (!ftrylockfile(stream)) {
		funlockfile(stream);
		usleep(1000);
	}
}

static void end(const char *way)
{
	printf("last words");
	block_a_reader();
	if (!strcmp(way, "abort"))
		MPI_Abort(MPI_COMM_WORLD, 256 + 42);
	if (!strcmp(way, "armci"))
		ARMCI_Error("no luck", 43);
	MPI_Send(NULL, 0, MPI_INT, 1000, 0, MPI_COMM_WORLD);
}

/* Rank 0 is killed, and rank 1 gives up on it. Rank 2 outlasts them by a second. */
static int outlast_a_loss(int rank)
{
	if (rank == 0)
		raise(SIGKILL);
	if (rank == 2)
		MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	sleep(1);
	puts("still here");
	fflush(stdout);
	_exit(0);
}

int main(int argc, char **argv)
{
	int rank;

	if (argc != 2)
		return 99;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	if (!strcmp(argv[1], "appnum"))
		return print_appnum(rank);
	if (!strcmp(argv[1], "loss"))
		return outlast_a_loss(rank);
	if (rank == 1)
		end(argv[1]);
	pause();
	return 99;
}
