// SPDX-License-Identifier: MIT
/* The calls that send and receive. */
#include "lib/mpi/p2p/p2p.h"

#include <stdlib.h>

#include "lib/mpi/progress/progress.h"

int refuse_rank(const struct comm *comm, int rank, const char *argument)
{
	return fail(MPI_ERR_RANK, "%s is %d, and the %s has ranks 0 to %d", argument, rank,
		    comm->is_inter ? "remote group" : "communicator", comm->nr_peers - 1);
}

/* Inside the VCI. Tries an eager send. Returns false, with the result in *@err, if that was all. */
static bool needs_request(const struct p2p_args *send, enum send_mode mode, int *err)
{
	*err = MPI_SUCCESS;
	if (send->rank == MPI_PROC_NULL)
		return false;
	return mode == SEND_SYNCHRONOUS ||
	       !send_eager(send->comm, group_task(send->comm->peers, send->rank), send->tag,
			   &send->data, err);
}

static void start_rendezvous(struct request *request, const struct p2p_args *send,
			     enum send_mode mode)
{
	request->synchronous = mode == SEND_SYNCHRONOUS;
	send_rendezvous(request, group_task(send->comm->peers, send->rank), send->rank, send->tag);
}

static int isend_locked(const struct p2p_args *send, enum send_mode mode, struct request **result)
{
	struct request *request;
	int err;

	if (!needs_request(send, mode, &err)) {
		*result = err ? NULL : &request_sent;
		return err;
	}
	request = request_create(send->comm, REQUEST_SEND);
	*result = NULL;
	if (!request)
		return fail_memory();
	request_set_data(request, send->data);
	start_rendezvous(request, send, mode);
	*result = request;
	return MPI_SUCCESS;
}

/* Inside the VCI, starts a blocking send with a @request on the stack. Returns whether to wait. */
static bool send_locked(struct request *request, const struct p2p_args *send, enum send_mode mode,
			int *err)
{
	if (!needs_request(send, mode, err))
		return false;
	request_init(request, send->comm, REQUEST_SEND);
	request->data = send->data;
	request_pin(request);
	start_rendezvous(request, send, mode);
	return true;
}

int send_general(const struct p2p_args *send, enum send_mode mode, struct request **result,
		 const char *call)
{
	struct vci *vci = send->comm->vci;
	struct request request;
	bool waits = false;
	int err;

	keep_up_progress();
	if (mode == SEND_BUFFERED) {
		err = send->rank == MPI_PROC_NULL ? MPI_SUCCESS : send_buffered(send);
		if (result)
			*result = err ? NULL : &request_sent;
		return err;
	}
	vci_enter(vci);
	if (result)
		err = isend_locked(send, mode, result);
	else
		waits = send_locked(&request, send, mode, &err);
	vci_leave(vci);
	return waits ? wait_for_status(&request, NULL, call) : err;
}

int send_and_receive(const struct p2p_args *send, const struct p2p_args *receive,
		     struct status *status, const char *call)
{
	struct vci *vci = send->comm->vci;
	struct request sending, receiving;
	bool waits;
	int err;

	keep_up_progress();
	vci_enter(vci);
	recv_locked(&receiving, receive);
	waits = send_locked(&sending, send, SEND_STANDARD, &err);
	vci_leave(vci);
	if (waits)
		err = wait_for_status(&sending, NULL, call);
	/* What we failed to send may be what our source is waiting for. */
	if (unlikely(err)) {
		vci_enter(vci);
		receive_cancel(&receiving);
		vci_leave(vci);
	}
	return wait_for_status(&receiving, status, call) ?: err;
}

int send_and_replace(struct p2p_args send, const struct p2p_args *receive, struct status *status,
		     const char *call)
{
	int err;

	send.data = data_of(malloc(send.data.bytes ?: 1), send.data.bytes);
	if (!send.data.address)
		return fail_memory();
	data_copy(&send.data, 0, &receive->data, 0, send.data.bytes);
	err = send_and_receive(&send, receive, status, call);
	free(send.data.address);
	return err;
}

int comm_send_internal(struct comm *comm, int rank, int tag, const void *data, size_t bytes,
		       const char *call)
{
	struct p2p_args send = { comm, data_of(data, bytes), rank, internal_tag(tag) };

	return send_general(&send, SEND_STANDARD, NULL, call);
}

int comm_receive_internal(struct comm *comm, int rank, int tag, void *data, size_t bytes,
			  const char *call)
{
	struct p2p_args receive = { comm, data_of(data, bytes), rank, internal_tag(tag) };

	return receive_blocking(receive, NULL, call);
}
