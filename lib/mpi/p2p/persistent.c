// SPDX-License-Identifier: MIT
/* A persistent request keeps a call's arguments. Each start makes an ordinary request of them. */
#include <stdlib.h>

#include "lib/mpi/p2p/p2p.h"

struct persistent {
	struct transfer transfer;
	bool receives;
	enum send_mode mode;
	MPI_Request current;
};

MPI_Request *persistent_current(const struct request *request)
{
	return &((struct persistent *)request->owner)->current;
}

static int create(const struct persistent *arguments, MPI_Request *handle)
{
	struct comm *comm = arguments->transfer.comm;
	struct persistent *kept = malloc(sizeof(*kept));
	struct request *request;

	channel_enter(comm->channel);
	request = kept ? request_create(comm, REQUEST_PERSISTENT) : NULL;
	channel_leave(comm->channel);
	if (!request) {
		free(kept);
		return fail_memory();
	}
	*kept = *arguments;
	kept->current = MPI_REQUEST_NULL;
	request_set_data(request, kept->transfer.data);
	request->owner = kept;
	*handle = request->object.handle;
	return MPI_SUCCESS;
}

static int send_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
		     MPI_Comm comm, enum send_mode mode, MPI_Request *request)
{
	struct persistent send = { .mode = mode };

	return read_send(&send.transfer, buf, count, datatype, dest, tag, comm) ?:
	       check_pointer(request) ?: create(&send, request);
}

int PMPI_Send_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
		   MPI_Comm comm, MPI_Request *request)
{
	return on_comm(comm,
		       send_init(buf, count, datatype, dest, tag, comm, SEND_STANDARD, request));
}
EXPORT_MPI(Send_init);

LATER_MPI(int, Send_init_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm, MPI_Request *request))
{
	return on_comm(comm,
		       send_init(buf, count, datatype, dest, tag, comm, SEND_STANDARD, request));
}
EXPORT_MPI(Send_init_c);

int PMPI_Rsend_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
		    MPI_Comm comm, MPI_Request *request)
{
	return on_comm(comm,
		       send_init(buf, count, datatype, dest, tag, comm, SEND_STANDARD, request));
}
EXPORT_MPI(Rsend_init);

LATER_MPI(int, Rsend_init_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm, MPI_Request *request))
{
	return on_comm(comm,
		       send_init(buf, count, datatype, dest, tag, comm, SEND_STANDARD, request));
}
EXPORT_MPI(Rsend_init_c);

int PMPI_Ssend_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
		    MPI_Comm comm, MPI_Request *request)
{
	return on_comm(comm,
		       send_init(buf, count, datatype, dest, tag, comm, SEND_SYNCHRONOUS, request));
}
EXPORT_MPI(Ssend_init);

LATER_MPI(int, Ssend_init_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm, MPI_Request *request))
{
	return on_comm(comm,
		       send_init(buf, count, datatype, dest, tag, comm, SEND_SYNCHRONOUS, request));
}
EXPORT_MPI(Ssend_init_c);

int PMPI_Bsend_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
		    MPI_Comm comm, MPI_Request *request)
{
	return on_comm(comm,
		       send_init(buf, count, datatype, dest, tag, comm, SEND_BUFFERED, request));
}
EXPORT_MPI(Bsend_init);

LATER_MPI(int, Bsend_init_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm, MPI_Request *request))
{
	return on_comm(comm,
		       send_init(buf, count, datatype, dest, tag, comm, SEND_BUFFERED, request));
}
EXPORT_MPI(Bsend_init_c);

int PMPI_Recv_init(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
		   MPI_Request *request)
{
	struct persistent receive = { .receives = true };
	int err = read_receive(&receive.transfer, buf, count, datatype, source, tag, comm) ?:
		  check_pointer(request);

	return on_comm(comm, err ?: create(&receive, request));
}
EXPORT_MPI(Recv_init);

LATER_MPI(int, Recv_init_c,
	  (void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	   MPI_Request *request))
{
	struct persistent receive = { .receives = true };
	int err = read_receive(&receive.transfer, buf, count, datatype, source, tag, comm) ?:
		  check_pointer(request);

	return on_comm(comm, err ?: create(&receive, request));
}
EXPORT_MPI(Recv_init_c);

static int start(MPI_Request handle, MPI_Comm *comm)
{
	struct request *request = request_find(handle);
	struct persistent *kept;

	if (!request || request->kind != REQUEST_PERSISTENT)
		return fail_handle(MPI_ERR_REQUEST, "request", handle, "persistent request");
	*comm = request->comm->object.handle;
	kept = request->owner;
	if (kept->current != MPI_REQUEST_NULL)
		return fail(MPI_ERR_REQUEST, "request is active already");
	if (kept->receives)
		return receive_later(&kept->transfer, &kept->current);
	return send_slowly(&kept->transfer, kept->mode, &kept->current, NULL);
}

int PMPI_Start(MPI_Request *request)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	int err = check_running() ?: check_pointer(request) ?: start(*request, &comm);

	return on_comm(comm, err);
}
EXPORT_MPI(Start);

int PMPI_Startall(int count, MPI_Request array_of_requests[])
{
	MPI_Comm comm = MPI_COMM_WORLD;
	int err = check_running() ?: check_count(count) ?: check_array(array_of_requests, count);

	for (int i = 0; !err && i < count; i++)
		err = start(array_of_requests[i], &comm);
	return on_comm(comm, err);
}
EXPORT_MPI(Startall);
