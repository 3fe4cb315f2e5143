// SPDX-License-Identifier: MIT
/* The process's state, and the queries about its host and its clock. */
#include <string.h>
#include <unistd.h>

#include "lib/mpi/runtime/process.h"

struct process process;

int refuse_state(void)
{
	return fail(MPI_ERR_OTHER, process.state == STATE_UNINITIALIZED ?
					   "MPI_Init has not been called" :
					   "MPI_Finalize has been called");
}

int process_host_name(char *name, int *length)
{
	if (gethostname(name, MPI_MAX_PROCESSOR_NAME))
		return fail(MPI_ERR_OTHER, "cannot read the host's name: %m");
	*length = (int)strlen(name);
	return MPI_SUCCESS;
}

double process_clock_tick(void)
{
	struct timespec tick = { 0, 1 };

	clock_getres(CLOCK_MONOTONIC, &tick);
	return (double)tick.tv_sec + (double)tick.tv_nsec * 1e-9;
}
