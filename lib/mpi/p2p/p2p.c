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

/* Inside the channel. Returns whether the send needs a request; if not, *@err is its result. */
static bool needs_request(const struct transfer *send, enum send_mode mode, int *err)
{
	*err = MPI_SUCCESS;
	if (send->rank == MPI_PROC_NULL)
		return false;
	return mode == SEND_SYNCHRONOUS ||
	       !send_at_once(send->comm, group_task(send->comm->peers, send->rank), send->tag,
			     &send->data, err);
}

static void start_send(struct request *request, const struct transfer *send, enum send_mode mode)
{
	request->synchronous = mode == SEND_SYNCHRONOUS;
	send_start(request, group_task(send->comm->peers, send->rank), send->rank, send->tag);
}

static int send_later(const struct transfer *send, enum send_mode mode, struct request **result)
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
	start_send(request, send, mode);
	*result = request;
	return MPI_SUCCESS;
}

/* Inside the channel, for a @request on the stack. Returns whether that is to be waited for. */
static bool begin_send(struct request *request, const struct transfer *send, enum send_mode mode,
		       int *err)
{
	if (!needs_request(send, mode, err))
		return false;
	request_init(request, send->comm, REQUEST_SEND);
	request->data = send->data;
	request_pin(request);
	start_send(request, send, mode);
	return true;
}

int send_slowly(const struct transfer *send, enum send_mode mode, struct request **result,
		const char *call)
{
	struct channel *channel = send->comm->channel;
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
	channel_enter(channel);
	if (result)
		err = send_later(send, mode, result);
	else
		waits = begin_send(&request, send, mode, &err);
	channel_leave(channel);
	return waits ? wait_for_status(&request, NULL, call) : err;
}

int send_and_receive(const struct transfer *send, const struct transfer *receive,
		     struct status *status, const char *call)
{
	struct channel *channel = send->comm->channel;
	struct request sending, receiving;
	bool waits;
	int err;

	keep_up_progress();
	channel_enter(channel);
	begin_receive(&receiving, receive);
	waits = begin_send(&sending, send, SEND_STANDARD, &err);
	channel_leave(channel);
	if (waits)
		err = wait_for_status(&sending, NULL, call);
	/* What we failed to send may be what our source is waiting for. */
	if (unlikely(err)) {
		channel_enter(channel);
		receive_cancel(&receiving);
		channel_leave(channel);
	}
	return wait_for_status(&receiving, status, call) ?: err;
}

int send_and_replace(struct transfer send, const struct transfer *receive, struct status *status,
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

int comm_send_aside(struct comm *comm, int rank, int tag, const void *data, size_t bytes,
		    const char *call)
{
	struct transfer send = { comm, data_of(data, bytes), rank, aside_tag(tag) };

	return send_slowly(&send, SEND_STANDARD, NULL, call);
}

int comm_receive_aside(struct comm *comm, int rank, int tag, void *data, size_t bytes,
		       const char *call)
{
	struct transfer receive = { comm, data_of(data, bytes), rank, aside_tag(tag) };

	return receive_now(receive, NULL, call);
}
