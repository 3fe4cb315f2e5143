// SPDX-License-Identifier: MIT
/* What a program can ask about the library and the machine. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/mpi/runtime/process.h"

int PMPI_Get_version(int *version, int *subversion)
{
	int err = check_pointer(version) ?: check_pointer(subversion);

	if (err)
		return on_world(err);
	*version = MPI_VERSION;
	*subversion = MPI_SUBVERSION;
	return MPI_SUCCESS;
}
EXPORT_MPI(Get_version);

int PMPI_Get_library_version(char *version, int *resultlen)
{
	int err = check_pointer(version) ?: check_pointer(resultlen);

	if (!err)
		*resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING,
				      "SoftMU " SOFTMU_VERSION ", with the ABI of MPICH");
	return on_world(err);
}
EXPORT_MPI(Get_library_version);

int PMPI_Get_processor_name(char *name, int *resultlen)
{
	int err = check_pointer(name) ?: check_pointer(resultlen);

	if (err)
		return on_world(err);
	if (gethostname(name, MPI_MAX_PROCESSOR_NAME))
		return on_world(fail(MPI_ERR_OTHER, "cannot read the host's name: %m"));
	*resultlen = (int)strlen(name);
	return MPI_SUCCESS;
}
EXPORT_MPI(Get_processor_name);

double PMPI_Wtime(void)
{
	return PAMI_Wtime(NULL);
}
EXPORT_MPI(Wtime);

double PMPI_Wtick(void)
{
	struct timespec tick = { 0, 1 };

	clock_getres(CLOCK_MONOTONIC, &tick);
	return (double)tick.tv_sec + (double)tick.tv_nsec * 1e-9;
}
EXPORT_MPI(Wtick);

/* It is there for profiling libraries to take over. */
int PMPI_Pcontrol(const int level, ...)
{
	return MPI_SUCCESS;
}
EXPORT_MPI(Pcontrol);
