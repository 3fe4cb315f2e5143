// SPDX-License-Identifier: MIT
/* The calls that ask about a communicator, name it or free it. */
#include <string.h>

#include "lib/mpi/comm/derive.h"
#include "lib/mpi/runtime/info.h"

int PMPI_Comm_size(MPI_Comm comm, int *size)
{
	struct comm *found;
	int err = comm_lookup(comm, &found) ?: check_pointer(size);

	if (!err)
		*size = found->size;
	return on_comm(comm, err);
}
EXPORT_MPI(Comm_size);

int PMPI_Comm_rank(MPI_Comm comm, int *rank)
{
	struct comm *found;
	int err = comm_lookup(comm, &found) ?: check_pointer(rank);

	if (!err)
		*rank = found->rank;
	return on_comm(comm, err);
}
EXPORT_MPI(Comm_rank);

int PMPI_Comm_group(MPI_Comm comm, MPI_Group *group)
{
	struct comm *found;
	int err = comm_lookup(comm, &found) ?: check_pointer(group);

	if (!err)
		*group = object_name(&found->group->object);
	return on_comm(comm, err);
}
EXPORT_MPI(Comm_group);

int PMPI_Comm_test_inter(MPI_Comm comm, int *flag)
{
	struct comm *found;
	int err = comm_lookup(comm, &found) ?: check_pointer(flag);

	if (!err)
		*flag = found->is_inter;
	return on_comm(comm, err);
}
EXPORT_MPI(Comm_test_inter);

int PMPI_Comm_remote_size(MPI_Comm comm, int *size)
{
	struct comm *found;
	int err = comm_lookup_inter(comm, &found) ?: check_pointer(size);

	if (!err)
		*size = found->nr_peers;
	return on_comm(comm, err);
}
EXPORT_MPI(Comm_remote_size);

int PMPI_Comm_remote_group(MPI_Comm comm, MPI_Group *group)
{
	struct comm *found;
	int err = comm_lookup_inter(comm, &found) ?: check_pointer(group);

	if (!err)
		*group = object_name(&found->peers->object);
	return on_comm(comm, err);
}
EXPORT_MPI(Comm_remote_group);

static int compare_comms(const struct comm *a, const struct comm *b)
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

int PMPI_Comm_compare(MPI_Comm comm1, MPI_Comm comm2, int *result)
{
	struct comm *a, *b;
	int err = comm_lookup(comm1, &a) ?: comm_lookup(comm2, &b) ?: check_pointer(result);

	if (!err)
		*result = compare_comms(a, b);
	return on_comm(comm1, err);
}
EXPORT_MPI(Comm_compare);

int PMPI_Comm_get_parent(MPI_Comm *parent)
{
	int err = check_running() ?: check_pointer(parent);

	if (!err)
		*parent = MPI_COMM_NULL;
	return on_world(err);
}
EXPORT_MPI(Comm_get_parent);

int PMPI_Comm_set_name(MPI_Comm comm, const char *comm_name)
{
	struct comm *found;
	size_t length;
	int err = comm_lookup(comm, &found) ?: check_pointer(comm_name);

	if (err)
		return on_comm(comm, err);
	length = strnlen(comm_name, sizeof(found->name) - 1);
	while (length && comm_name[length - 1] == ' ') /* the standard says they do not count */
		length--;
	channel_enter(found->channel);
	memcpy(found->name, comm_name, length);
	found->name[length] = '\0';
	channel_leave(found->channel);
	return MPI_SUCCESS;
}
EXPORT_MPI(Comm_set_name);

int PMPI_Comm_get_name(MPI_Comm comm, char *comm_name, int *resultlen)
{
	struct comm *found;
	int err = check_pointer(comm_name) ?: check_pointer(resultlen);

	if (!err && comm == MPI_COMM_NULL) { /* as MPI-4.1 and MPICH allow */
		*resultlen = stpcpy(comm_name, "MPI_COMM_NULL") - comm_name;
		return MPI_SUCCESS;
	}
	err = err ?: comm_lookup(comm, &found);
	if (err)
		return on_comm(comm, err);
	channel_enter(found->channel);
	*resultlen = stpcpy(comm_name, found->name) - comm_name;
	channel_leave(found->channel);
	return MPI_SUCCESS;
}
EXPORT_MPI(Comm_get_name);

/* No hint changes what a communicator does, so none is kept or reported. */
int PMPI_Comm_set_info(MPI_Comm comm, MPI_Info info)
{
	struct comm *found;

	return on_comm(comm, comm_lookup(comm, &found) ?: info_check(info));
}
EXPORT_MPI(Comm_set_info);

int PMPI_Comm_get_info(MPI_Comm comm, MPI_Info *info_used)
{
	struct comm *found;
	int err = comm_lookup(comm, &found) ?: check_pointer(info_used);

	return on_comm(comm, err ?: info_create(info_used));
}
EXPORT_MPI(Comm_get_info);

static int lookup_freeable(const MPI_Comm *comm, struct comm **found)
{
	int err = check_pointer(comm) ?: comm_lookup(*comm, found);

	if (!err && (*found == &comm_world || *found == &comm_self))
		return fail(MPI_ERR_COMM, "comm is predefined");
	return err;
}

/* If an attribute's callback objects, the communicator stays. */
static int free_comm(struct comm *comm, MPI_Comm *handle)
{
	int err = attributes_clear(&comm->attributes, *handle);

	if (err)
		return err;
	comm_release(comm);
	*handle = MPI_COMM_NULL;
	return MPI_SUCCESS;
}

int PMPI_Comm_free(MPI_Comm *comm)
{
	struct comm *found;
	int err = lookup_freeable(comm, &found) ?: free_comm(found, comm);

	return on_comm(comm ? *comm : MPI_COMM_WORLD, err);
}
EXPORT_MPI(Comm_free);

/* A member comes here with its operations complete. So once all have come, none is under way. */
int PMPI_Comm_disconnect(MPI_Comm *comm)
{
	struct comm *found;
	int err = lookup_freeable(comm, &found) ?: comm_agree(found, MPI_SUCCESS, __func__);

	err = err ?: free_comm(found, comm);
	return on_comm(comm ? *comm : MPI_COMM_WORLD, err);
}
EXPORT_MPI(Comm_disconnect);
