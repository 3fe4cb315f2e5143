// SPDX-License-Identifier: MIT
/* Starts MPI, calls mixed.F90, and profiles it. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "selftests/support/check.h"

void in_fortran(int keyval, const void *pointer);
int sends_seen(void);
void check_from_c(int address_keyval, int integer_keyval);
void check_ignored(MPI_Fint *status, MPI_Fint *statuses, MPI_F08_status *f08_status,
		   MPI_F08_status *f08_statuses);
int wait_in_c(MPI_Fint request);
int spawn_seen(const char *expected);

static int nr_sends;
static char spawned[200];

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
	nr_sends++;
	return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

int sends_seen(void)
{
	return nr_sends;
}

static void note(const char *word)
{
	size_t used = strlen(spawned);

	snprintf(spawned + used, sizeof(spawned) - used, "<%s>", word);
}

static void note_command(const char *command, char **argv)
{
	note(command);
	if (argv == MPI_ARGV_NULL)
		note("none");
	for (; argv && *argv; argv++)
		note(*argv);
}

int MPI_Comm_spawn(const char *command, char **argv, int maxprocs, MPI_Info info, int root,
		   MPI_Comm comm, MPI_Comm *intercomm, int *errcodes)
{
	note_command(command, argv);
	note(errcodes == MPI_ERRCODES_IGNORE ? "ignored" : "codes");
	return MPI_SUCCESS;
}

int MPI_Comm_spawn_multiple(int count, char **commands, char ***argvs, const int *maxprocs,
			    const MPI_Info *infos, int root, MPI_Comm comm, MPI_Comm *intercomm,
			    int *errcodes)
{
	for (int i = 0; i < count; i++)
		note_command(commands[i], argvs == MPI_ARGVS_NULL ? MPI_ARGV_NULL : argvs[i]);
	note(errcodes == MPI_ERRCODES_IGNORE ? "ignored" : "codes");
	return MPI_SUCCESS;
}

int spawn_seen(const char *expected)
{
	int is_same = !strcmp(spawned, expected);

	spawned[0] = 0;
	return is_same;
}

void check_from_c(int address_keyval, int integer_keyval)
{
	MPI_Aint *address;
	int *integer, flag;

	MPI_Comm_get_attr(MPI_COMM_WORLD, address_keyval, &address, &flag);
	CHECK(flag && *address == 1L << 40);
	MPI_Comm_get_attr(MPI_COMM_WORLD, integer_keyval, &integer, &flag);
	CHECK(flag && *integer == -5);
}

void check_ignored(MPI_Fint *status, MPI_Fint *statuses, MPI_F08_status *f08_status,
		   MPI_F08_status *f08_statuses)
{
	CHECK(status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE);
	CHECK(f08_status == MPI_F08_STATUS_IGNORE && f08_statuses == MPI_F08_STATUSES_IGNORE);
}

int wait_in_c(MPI_Fint request)
{
	MPI_Request handle = MPI_Request_f2c(request);
	int class;

	MPI_Error_class(MPI_Wait(&handle, MPI_STATUS_IGNORE), &class);
	return class;
}

int main(void)
{
	int keyval, rank;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
	MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &rank);
	in_fortran(keyval, &rank);
	MPI_Finalize();
	if (!rank)
		puts("passed");
	return 0;
}
