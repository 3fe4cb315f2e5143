// SPDX-License-Identifier: MIT
/* Freeing and cancelling requests, and reading statuses. */
#include <limits.h>
#include <stdlib.h>

#include "lib/mpi/abi/mpich/large_count.h"
#include "lib/mpi/p2p/p2p.h"

static void abandon(struct request *request)
{
	struct channel *channel = request->comm->channel;

	channel_enter(channel);
	if (request->kind == REQUEST_PERSISTENT) {
		struct request *current = request_find(*persistent_current(request));

		if (current)
			request_abandon(current);
		free(request->owner);
		request_free(request);
	} else {
		request_abandon(request);
	}
	channel_leave(channel);
}

int request_give_up(MPI_Request *handle)
{
	struct request *request = NULL;
	int err = *handle == REQUEST_SENT ? MPI_SUCCESS : request_lookup(*handle, &request);

	if (err)
		return err;
	*handle = MPI_REQUEST_NULL;
	if (request && request->kind == REQUEST_GENERALISED)
		return generalised_free(request);
	if (request)
		abandon(request);
	return MPI_SUCCESS;
}

int PMPI_Request_free(MPI_Request *request)
{
	return on_world(check_running() ?: check_pointer(request) ?: request_give_up(request));
}
EXPORT_MPI(Request_free);

static int cancel(MPI_Request handle)
{
	struct request *request = request_find(handle);
	int err;

	if (request && request->kind == REQUEST_PERSISTENT) {
		handle = *persistent_current(request);
		if (handle == MPI_REQUEST_NULL)
			return fail(MPI_ERR_REQUEST, "request is not active");
	}
	if (handle == REQUEST_SENT)
		return MPI_SUCCESS;
	err = request_lookup(handle, &request);
	if (err)
		return err;
	if (request->kind == REQUEST_GENERALISED)
		return generalised_cancel(request);
	if (request->kind != REQUEST_SEND && request->kind != REQUEST_RECEIVE)
		return fail(MPI_ERR_REQUEST, "request is neither a send's nor a receive's");
	channel_enter(request->comm->channel);
	if (request->kind == REQUEST_SEND)
		send_cancel(request);
	else
		receive_cancel(request);
	channel_leave(request->comm->channel);
	return MPI_SUCCESS;
}

int PMPI_Cancel(MPI_Request *request)
{
	return on_world(check_running() ?: check_pointer(request) ?: cancel(*request));
}
EXPORT_MPI(Cancel);

int check_status(const MPI_Status *status)
{
	if (status == MPI_STATUS_IGNORE)
		return fail(MPI_ERR_ARG, "status is MPI_STATUS_IGNORE");
	return check_pointer(status);
}

int PMPI_Test_cancelled(const MPI_Status *status, int *flag)
{
	int err = check_status(status) ?: check_pointer(flag);

	if (!err)
		*flag = status->count_hi_and_cancelled & 1;
	return on_world(err);
}
EXPORT_MPI(Test_cancelled);

int PMPI_Status_set_cancelled(MPI_Status *status, int flag)
{
	int err = check_status(status);

	if (!err)
		status->count_hi_and_cancelled = (status->count_hi_and_cancelled & ~1) | !!flag;
	return on_world(err);
}
EXPORT_MPI(Status_set_cancelled);

static always_inline int get_count(const MPI_Status *status, MPI_Datatype datatype,
				   MPI_Count *count)
{
	struct datatype *type;
	size_t bytes;
	int err = check_status(status) ?: datatype_lookup(datatype, "datatype", &type);

	if (err)
		return err;
	bytes = status_bytes(status);
	if (!type->size)
		*count = bytes ? MPI_UNDEFINED : 0;
	else
		*count = bytes % type->size ? MPI_UNDEFINED : (MPI_Count)(bytes / type->size);
	return MPI_SUCCESS;
}

int PMPI_Get_count(const MPI_Status *status, MPI_Datatype datatype, int *count)
{
	MPI_Count found;
	int err = check_pointer(count) ?: get_count(status, datatype, &found);

	if (!err)
		*count = int_or_undefined(found);
	return on_world(err);
}
EXPORT_MPI(Get_count);

LATER_MPI(int, Get_count_c, (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count))
{
	return on_world(check_pointer(count) ?: get_count(status, datatype, count));
}
EXPORT_MPI(Get_count_c);

LATER_MPI(int, Status_get_source, (const MPI_Status *status, int *source))
{
	int err = check_status(status) ?: check_pointer(source);

	if (!err)
		*source = status->MPI_SOURCE;
	return on_world(err);
}
EXPORT_MPI(Status_get_source);

LATER_MPI(int, Status_set_source, (MPI_Status * status, int source))
{
	int err = check_status(status);

	if (!err)
		status->MPI_SOURCE = source;
	return on_world(err);
}
EXPORT_MPI(Status_set_source);

LATER_MPI(int, Status_get_tag, (const MPI_Status *status, int *tag))
{
	int err = check_status(status) ?: check_pointer(tag);

	if (!err)
		*tag = status->MPI_TAG;
	return on_world(err);
}
EXPORT_MPI(Status_get_tag);

LATER_MPI(int, Status_set_tag, (MPI_Status * status, int tag))
{
	int err = check_status(status);

	if (!err)
		status->MPI_TAG = tag;
	return on_world(err);
}
EXPORT_MPI(Status_set_tag);

LATER_MPI(int, Status_get_error, (const MPI_Status *status, int *error))
{
	int err = check_status(status) ?: check_pointer(error);

	if (!err)
		*error = status->MPI_ERROR;
	return on_world(err);
}
EXPORT_MPI(Status_get_error);

LATER_MPI(int, Status_set_error, (MPI_Status * status, int error))
{
	int err = check_status(status);

	if (!err)
		status->MPI_ERROR = error;
	return on_world(err);
}
EXPORT_MPI(Status_set_error);
