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

int refuse_tag(int tag, const char *argument)
{
	return fail(MPI_ERR_TAG, "%s is %d, not from 0 to %d", argument, tag, TAG_UPPER_BOUND);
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

static int send_later(const struct transfer *send, enum send_mode mode, MPI_Request *handle)
{
	struct request *request;
	int err;

	if (!needs_request(send, mode, &err)) {
		*handle = err ? MPI_REQUEST_NULL : REQUEST_SENT;
		return err;
	}
	request = request_create(send->comm, REQUEST_SEND);
	*handle = MPI_REQUEST_NULL;
	if (!request)
		return fail_memory();
	request_set_data(request, send->data);
	start_send(request, send, mode);
	*handle = request->object.handle;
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

int send_slowly(const struct transfer *send, enum send_mode mode, MPI_Request *handle,
		const char *call)
{
	struct channel *channel = send->comm->channel;
	struct request request;
	bool waits = false;
	int err;

	keep_up_progress();
	if (mode == SEND_BUFFERED) {
		err = send->rank == MPI_PROC_NULL ? MPI_SUCCESS : send_buffered(send);
		if (handle)
			*handle = err ? MPI_REQUEST_NULL : REQUEST_SENT;
		return err;
	}
	channel_enter(channel);
	if (handle)
		err = send_later(send, mode, handle);
	else
		waits = begin_send(&request, send, mode, &err);
	channel_leave(channel);
	return waits ? wait_for_status(&request, MPI_STATUS_IGNORE, call) : err;
}

static always_inline int send_now(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest,
				  int tag, MPI_Comm comm, enum send_mode mode, const char *call)
{
	struct transfer send;
	int err = read_send(&send, buf, count, datatype, dest, tag, comm);

	if (likely(!err && mode == SEND_STANDARD && send_quickly(&send)))
		return MPI_SUCCESS;
	return result_on_comm(comm, call, err ?: send_slowly(COPY_OF(send), mode, NULL, call));
}

static always_inline int send_soon(const void *buf, MPI_Count count, MPI_Datatype datatype,
				   int dest, int tag, MPI_Comm comm, enum send_mode mode,
				   MPI_Request *request, const char *call)
{
	struct transfer send;
	int err = read_send(&send, buf, count, datatype, dest, tag, comm) ?: check_pointer(request);

	if (likely(!err && mode == SEND_STANDARD && send_quickly(&send))) {
		*request = REQUEST_SENT;
		return MPI_SUCCESS;
	}
	return result_on_comm(comm, call, err ?: send_slowly(COPY_OF(send), mode, request, call));
}

int general_send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
		 MPI_Comm comm)
{
	return send_now(buf, count, datatype, dest, tag, comm, SEND_STANDARD, "PMPI_Send");
}

LATER_MPI(int, Send_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm))
{
	return send_now(buf, count, datatype, dest, tag, comm, SEND_STANDARD, __func__);
}
EXPORT_MPI(Send_c);

int PMPI_Rsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
	return send_now(buf, count, datatype, dest, tag, comm, SEND_STANDARD, __func__);
}
EXPORT_MPI(Rsend);

LATER_MPI(int, Rsend_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm))
{
	return send_now(buf, count, datatype, dest, tag, comm, SEND_STANDARD, __func__);
}
EXPORT_MPI(Rsend_c);

int PMPI_Ssend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
	return send_now(buf, count, datatype, dest, tag, comm, SEND_SYNCHRONOUS, __func__);
}
EXPORT_MPI(Ssend);

LATER_MPI(int, Ssend_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm))
{
	return send_now(buf, count, datatype, dest, tag, comm, SEND_SYNCHRONOUS, __func__);
}
EXPORT_MPI(Ssend_c);

int PMPI_Bsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
	return send_now(buf, count, datatype, dest, tag, comm, SEND_BUFFERED, __func__);
}
EXPORT_MPI(Bsend);

LATER_MPI(int, Bsend_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm))
{
	return send_now(buf, count, datatype, dest, tag, comm, SEND_BUFFERED, __func__);
}
EXPORT_MPI(Bsend_c);

int general_isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
		  MPI_Comm comm, MPI_Request *request)
{
	return send_soon(buf, count, datatype, dest, tag, comm, SEND_STANDARD, request,
			 "PMPI_Isend");
}

LATER_MPI(int, Isend_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm, MPI_Request *request))
{
	return send_soon(buf, count, datatype, dest, tag, comm, SEND_STANDARD, request, __func__);
}
EXPORT_MPI(Isend_c);

int PMPI_Irsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
		MPI_Request *request)
{
	return send_soon(buf, count, datatype, dest, tag, comm, SEND_STANDARD, request, __func__);
}
EXPORT_MPI(Irsend);

LATER_MPI(int, Irsend_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm, MPI_Request *request))
{
	return send_soon(buf, count, datatype, dest, tag, comm, SEND_STANDARD, request, __func__);
}
EXPORT_MPI(Irsend_c);

int PMPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
		MPI_Request *request)
{
	return send_soon(buf, count, datatype, dest, tag, comm, SEND_SYNCHRONOUS, request,
			 __func__);
}
EXPORT_MPI(Issend);

LATER_MPI(int, Issend_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm, MPI_Request *request))
{
	return send_soon(buf, count, datatype, dest, tag, comm, SEND_SYNCHRONOUS, request,
			 __func__);
}
EXPORT_MPI(Issend_c);

int PMPI_Ibsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
		MPI_Request *request)
{
	return send_soon(buf, count, datatype, dest, tag, comm, SEND_BUFFERED, request, __func__);
}
EXPORT_MPI(Ibsend);

LATER_MPI(int, Ibsend_c,
	  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
	   MPI_Comm comm, MPI_Request *request))
{
	return send_soon(buf, count, datatype, dest, tag, comm, SEND_BUFFERED, request, __func__);
}
EXPORT_MPI(Ibsend_c);

/* Inside the channel, for a request whose .data is set. */
static always_inline void start_receive(struct request *request, const struct transfer *receive)
{
	if (likely(receive->rank != MPI_PROC_NULL)) {
		receive_start(request, receive->rank, receive->tag);
		return;
	}
	request->status = NOBODY_STATUS;
	request_complete(request);
}

/* The same for one on the stack. */
static always_inline void begin_receive(struct request *request, const struct transfer *receive)
{
	request_init(request, receive->comm, REQUEST_RECEIVE);
	request->data = receive->data;
	request_pin(request);
	start_receive(request, receive);
}

static always_inline int receive_now(const struct transfer *receive, MPI_Status *status,
				     const char *call)
{
	struct channel *channel = receive->comm->channel;
	struct request request;

	channel_enter(channel);
	begin_receive(&request, receive);
	channel_leave(channel);
	if (unlikely(receive->rank == MPI_PROC_NULL))
		keep_up_progress();
	return wait_for_status(&request, status, call);
}

static always_inline int receive_soon(const struct transfer *receive, MPI_Request *handle)
{
	struct channel *channel = receive->comm->channel;
	struct request *request;

	channel_enter(channel);
	request = request_create(receive->comm, REQUEST_RECEIVE);
	if (likely(request)) {
		*handle = request->object.handle;
		request_set_data(request, receive->data);
		start_receive(request, receive);
	}
	channel_leave(channel);
	return likely(request) ? MPI_SUCCESS : fail_memory();
}

int receive_later(const struct transfer *receive, MPI_Request *handle)
{
	return receive_soon(receive, handle);
}

int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	      MPI_Status *status)
{
	struct transfer receive;
	int err = read_receive(&receive, buf, count, datatype, source, tag, comm) ?:
		  check_pointer(status);

	return on_comm(comm, err ?: receive_now(&receive, status, __func__));
}
EXPORT_MPI(Recv);

LATER_MPI(int, Recv_c,
	  (void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	   MPI_Status *status))
{
	struct transfer receive;
	int err = read_receive(&receive, buf, count, datatype, source, tag, comm) ?:
		  check_pointer(status);

	return on_comm(comm, err ?: receive_now(&receive, status, __func__));
}
EXPORT_MPI(Recv_c);

int general_irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
		  MPI_Request *request)
{
	struct transfer receive;
	int err = read_receive(&receive, buf, count, datatype, source, tag, comm) ?:
		  check_pointer(request);

	return result_on_comm(comm, "PMPI_Irecv", err ?: receive_soon(&receive, request));
}

LATER_MPI(int, Irecv_c,
	  (void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	   MPI_Request *request))
{
	struct transfer receive;
	int err = read_receive(&receive, buf, count, datatype, source, tag, comm) ?:
		  check_pointer(request);

	return on_comm(comm, err ?: receive_soon(&receive, request));
}
EXPORT_MPI(Irecv_c);

static int exchange(const struct transfer *send, const struct transfer *receive, MPI_Status *status,
		    const char *call)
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
		err = wait_for_status(&sending, MPI_STATUS_IGNORE, call);
	/* What we failed to send may be what our source is waiting for. */
	if (unlikely(err)) {
		channel_enter(channel);
		receive_cancel(&receiving);
		channel_leave(channel);
	}
	return wait_for_status(&receiving, status, call) ?: err;
}

static always_inline int send_and_receive(const void *sendbuf, MPI_Count sendcount,
					  MPI_Datatype sendtype, int dest, int sendtag,
					  void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
					  int source, int recvtag, MPI_Comm comm,
					  MPI_Status *status, const char *call)
{
	struct transfer send = { .rank = dest, .tag = sendtag };
	struct transfer receive = { .rank = source, .tag = recvtag };
	int err = comm_lookup(comm, &send.comm) ?: check_destination(send.comm, dest, sendtag) ?:
		  check_source(send.comm, source, recvtag) ?:
		  check_data(&send.data, sendbuf, sendcount, sendtype) ?:
		  check_data(&receive.data, recvbuf, recvcount, recvtype) ?: check_pointer(status);

	receive.comm = send.comm;
	return err ?: exchange(&send, &receive, status, call);
}

int PMPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
		  void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
		  MPI_Comm comm, MPI_Status *status)
{
	return on_comm(comm, send_and_receive(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf,
					      recvcount, recvtype, source, recvtag, comm, status,
					      __func__));
}
EXPORT_MPI(Sendrecv);

LATER_MPI(int, Sendrecv_c,
	  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest, int sendtag,
	   void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source, int recvtag,
	   MPI_Comm comm, MPI_Status *status))
{
	return on_comm(comm, send_and_receive(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf,
					      recvcount, recvtype, source, recvtag, comm, status,
					      __func__));
}
EXPORT_MPI(Sendrecv_c);

static int exchange_in_place(struct transfer send, const struct transfer *receive,
			     MPI_Status *status, const char *call)
{
	int err;

	send.data = data_of(malloc(send.data.bytes ?: 1), send.data.bytes);
	if (!send.data.address)
		return fail_memory();
	data_copy(&send.data, 0, &receive->data, 0, send.data.bytes);
	err = exchange(&send, receive, status, call);
	free(send.data.address);
	return err;
}

static int send_and_replace(void *buf, MPI_Count count, MPI_Datatype datatype, int dest,
			    int sendtag, int source, int recvtag, MPI_Comm comm, MPI_Status *status,
			    const char *call)
{
	struct transfer send, receive;
	int err = read_send(&send, buf, count, datatype, dest, sendtag, comm) ?:
		  read_receive(&receive, buf, count, datatype, source, recvtag, comm) ?:
		  check_pointer(status);

	return err ?: exchange_in_place(send, &receive, status, call);
}

int PMPI_Sendrecv_replace(void *buf, int count, MPI_Datatype datatype, int dest, int sendtag,
			  int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
	return on_comm(comm, send_and_replace(buf, count, datatype, dest, sendtag, source, recvtag,
					      comm, status, __func__));
}
EXPORT_MPI(Sendrecv_replace);

LATER_MPI(int, Sendrecv_replace_c,
	  (void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag, int source,
	   int recvtag, MPI_Comm comm, MPI_Status *status))
{
	return on_comm(comm, send_and_replace(buf, count, datatype, dest, sendtag, source, recvtag,
					      comm, status, __func__));
}
EXPORT_MPI(Sendrecv_replace_c);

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

	return receive_now(&receive, MPI_STATUS_IGNORE, call);
}
