// SPDX-License-Identifier: MIT
/* A program may run with its standard streams closed, and what it prints must then go nowhere. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "selftests/support/mpi_job.h"

enum { BYTES = 1 << 20, NR_STREAMS = STDERR_FILENO + 1 };

/* Each of these may open descriptors: to map a peer's memory, to connect, or to sleep. */
static MPI_Win use_the_library(void)
{
	static char sent[BYTES], received[BYTES];
	MPI_Win window;
	char *base;

	MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
	MPI_Win_fence(0, window);
	MPI_Put(sent, BYTES, MPI_BYTE, (rank + 1) % size, 0, BYTES, MPI_BYTE, window);
	MPI_Win_fence(0, window);
	for (int round = 0; round < 3; round++)
		MPI_Sendrecv(sent, BYTES, MPI_BYTE, (rank + 1) % size, 0, received, BYTES, MPI_BYTE,
			     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank == 0)
		usleep(20000);
	MPI_Barrier(MPI_COMM_WORLD);
	return window;
}

/* A descriptor that only holds the number can be neither read nor written. */
static bool acts_closed(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags < 0 ? errno == EBADF : flags & O_PATH && fcntl(fd, F_GETFD) == FD_CLOEXEC;
}

JOB_TEST(no_descriptor_takes_their_place, 3)
{
	int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, NR_STREAMS), provided;
	bool closed[NR_STREAMS];
	MPI_Win window;

	for (int fd = 0; fd < NR_STREAMS; fd++)
		CHECK_EQ(close(fd), 0);
	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	window = use_the_library();
	for (int fd = 0; fd < NR_STREAMS; fd++)
		closed[fd] = acts_closed(fd);
	CHECK_EQ(dup2(errors, STDERR_FILENO), STDERR_FILENO);
	CHECK(closed[STDIN_FILENO] && closed[STDOUT_FILENO] && closed[STDERR_FILENO]);
	MPI_Win_free(&window);
	MPI_Finalize();
}

JOB_TEST_MAIN
