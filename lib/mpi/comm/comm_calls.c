// SPDX-License-Identifier: MIT
/* The calls that ask about a communicator, name it or free it. */

#include "lib/mpi/comm/calls.h"

int comm_compare(const struct comm *a, const struct comm *b)
{
	int local, remote;

	if (a == b)
		return MPI_IDENT;
	if (a->is_inter != b->is_inter)
		return MPI_UNEQUAL;
	local = group_compare(a->group, b->group);
	remote = a->is_inter ? group_compare(a->peers, b->peers) : local;
	if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL)
		return MPI_UNEQUAL;
	return local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
}

void comm_set_name(struct comm *comm, const char *name)
{
	int length;

	vci_enter(comm->vci);
	length = copy_object_name(comm->name, name);
	while (length && comm->name[length - 1] == ' ') /* the standard says they do not count */
		comm->name[--length] = '\0';
	vci_leave(comm->vci);
}

int comm_get_name(struct comm *comm, char *name)
{
	int length;

	vci_enter(comm->vci);
	length = copy_object_name(name, comm->name);
	vci_leave(comm->vci);
	return length;
}

int check_freeable(const struct comm *comm)
{
	if (comm == &comm_world || comm == &comm_self)
		return fail(MPI_ERR_COMM, "comm is predefined");
	return MPI_SUCCESS;
}

int comm_free(struct comm *comm)
{
	int err = attributes_clear(OWNER(KIND_COMM, comm));

	if (!err)
		comm_release(comm);
	return err;
}
