/* SPDX-License-Identifier: MIT */
/* What the point-to-point calls share: their arguments, and starting them from outside a VCI. */
#ifndef LIB_MPI_P2P_P2P_H
#define LIB_MPI_P2P_P2P_H

#include "lib/mpi/p2p/message.h"
#include "lib/mpi/progress/progress.h"

/* One end of a message. */
struct p2p_args {
	struct comm *comm;
	struct data data;
	int rank, tag;
};

int refuse_rank(const struct comm *comm, int rank, const char *argument) __attribute__((cold));

static always_inline int check_dest(const struct comm *comm, int rank, const char *argument)
{
	if (likely((unsigned int)rank < (unsigned int)comm->nr_peers) || rank == MPI_PROC_NULL)
		return MPI_SUCCESS;
	return failure(refuse_rank(comm, rank, argument));
}

static always_inline int check_source(const struct comm *comm, int rank, const char *argument)
{
	return rank == MPI_ANY_SOURCE ? MPI_SUCCESS : check_dest(comm, rank, argument);
}

static always_inline int check_receive_tag(int tag, const char *argument)
{
	return tag == MPI_ANY_TAG ? MPI_SUCCESS : check_tag(tag, argument);
}

/* Sends one packet, or eagerly to this task. Returns false, with nothing sent, if it cannot. */
static always_inline bool send_inline_or_self(const struct p2p_args *send)
{
	struct comm *comm = send->comm;
	struct vci *vci = comm->vci;
	uint32_t task;
	bool sent;

	if (unlikely(send->rank == MPI_PROC_NULL))
		return false;
	task = group_task(comm->peers, send->rank);
	vci_enter(vci);
	if (likely(task != process.task))
		sent = send_inline(comm, task, send->tag, send->data);
	else
		sent = send_self_eager(vci, envelope_from(comm, send->tag),
				       (struct data[]){ send->data });
	vci_leave(vci);
	if (unlikely(task == process.task))
		keep_up_progress();
	return sent;
}

/* The copy lets the original live in registers. */
#define COPY_OF(original) ((const struct p2p_args[]){ original })

/* Sends by any protocol. With a @result it only starts the send; otherwise it waits. */
int send_general(const struct p2p_args *send, enum send_mode mode, struct request **result,
		 const char *call);

/* Inside the VCI, starts a blocking send with a @request on the stack. Returns whether to wait. */
bool send_locked(struct request *request, const struct p2p_args *send, enum send_mode mode,
		 int *err);

/* The work of every call that sends. */
static always_inline int send_message(struct p2p_args send, enum send_mode mode,
				      struct request **result, const char *call)
{
	if (mode != SEND_STANDARD || unlikely(!send_inline_or_self(&send)))
		return send_general(COPY_OF(send), mode, result, call);
	if (result)
		*result = &request_sent;
	return MPI_SUCCESS;
}

/* Inside the VCI, starts a receive whose .data is set. */
static always_inline void irecv_locked(struct request *request, const struct p2p_args *receive)
{
	if (likely(receive->rank != MPI_PROC_NULL)) {
		receive_start(request, receive->rank, receive->tag);
		return;
	}
	request->status = PROC_NULL_STATUS;
	request_complete(request);
}

/* Inside the VCI, starts a blocking receive with a @request on the stack. */
static always_inline void recv_locked(struct request *request, const struct p2p_args *receive)
{
	request_init(request, receive->comm, REQUEST_RECEIVE);
	request->data = receive->data;
	request_pin(request);
	irecv_locked(request, receive);
}

static always_inline int receive_blocking(struct p2p_args receive, struct status *status,
					  const char *call)
{
	struct vci *vci = receive.comm->vci;
	struct request request;

	vci_enter(vci);
	recv_locked(&request, &receive);
	wait_and_leave(vci, &request, call);
	if (unlikely(receive.rank == MPI_PROC_NULL))
		keep_up_progress();
	return end_on_stack(&request, status);
}

static always_inline int receive_nonblocking(struct p2p_args receive, struct request **result)
{
	struct vci *vci = receive.comm->vci;
	struct request *request;

	vci_enter(vci);
	request = request_create(receive.comm, REQUEST_RECEIVE);
	if (likely(request)) {
		request_set_data(request, receive.data);
		irecv_locked(request, &receive);
	}
	vci_leave(vci);
	*result = request;
	return likely(request) ? MPI_SUCCESS : fail_memory();
}

int send_and_receive(const struct p2p_args *send, const struct p2p_args *receive,
		     struct status *status, const char *call);

/* As send_and_receive(), with one buffer for both. */
int send_and_replace(struct p2p_args send, const struct p2p_args *receive, struct status *status,
		     const char *call);

/* probe.c. The probe blocks unless there is a @flag. With a @message it is a matched probe. */
int probe_message(struct comm *comm, int source, int tag, int *flag, struct request **message,
		  struct status *status, const char *call);

/* The message's object becomes the receive's request. */
int receive_matched(struct request *message, struct data data, struct request **result);

/* request_calls.c: the work of MPI_Request_free() and of MPI_Cancel(). */
int request_free_user(struct request *request);
int request_cancel(struct request *request);

/* bsend.c. The buffer is detached even if a send from it has failed. */
int send_buffered(const struct p2p_args *send);
int buffer_attach(void *address, MPI_Count size);
int buffer_detach(void **address, MPI_Count *size, const char *call);
int buffer_flush(const char *call);

/* persistent.c */
int persistent_send(struct p2p_args send, enum send_mode mode, struct request **result);
int persistent_receive(struct p2p_args receive, struct request **result);
int persistent_start(struct request *request);

/* Where a persistent request keeps the request that it has started, or NULL. */
struct request **persistent_current(const struct request *request);

/* grequest.c */
struct grequest_callbacks {
	struct callback query, free, cancel;
};

int generalised_start(struct grequest_callbacks callbacks, struct request **result);
int generalised_complete(struct request *request);
struct grequest_callbacks *generalised_callbacks(const struct request *request);

/* Each runs the program's function; the last also frees the request. */
int generalised_query(struct request *request, struct status *status);
int generalised_cancel(struct request *request);
int generalised_free(struct request *request);

#endif
