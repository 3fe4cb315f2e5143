/* SPDX-License-Identifier: MIT */
/* What the point-to-point calls share: their arguments, and starting them from outside a channel. */
#ifndef LIB_MPI_P2P_P2P_H
#define LIB_MPI_P2P_P2P_H

#include "lib/mpi/p2p/protocol.h"
#include "lib/mpi/progress/progress.h"

/* One end of a message. */
struct transfer {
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

/* One packet, or a message to this task. Returns false, with nothing sent, for any other. */
static always_inline bool send_quickly(const struct transfer *send)
{
	struct comm *comm = send->comm;
	struct channel *channel = comm->channel;
	uint32_t task;
	bool sent;

	if (unlikely(send->rank == MPI_PROC_NULL))
		return false;
	task = group_task(comm->peers, send->rank);
	channel_enter(channel);
	if (likely(task != process.task))
		sent = send_packet(comm, task, send->tag, send->data);
	else
		sent = arrive_at_once(channel, key_from(comm, send->tag),
				      (struct data[]){ send->data });
	channel_leave(channel);
	if (unlikely(task == process.task))
		keep_up_progress();
	return sent;
}

/* The copy lets the original live in registers. */
#define COPY_OF(original) ((const struct transfer[]){ original })

/* With a @result it starts the send. Without, it waits in the name of @call. */
int send_slowly(const struct transfer *send, enum send_mode mode, struct request **result,
		const char *call);

/* The work of every call that sends. */
static always_inline int send_message(struct transfer send, enum send_mode mode,
				      struct request **result, const char *call)
{
	if (mode != SEND_STANDARD || unlikely(!send_quickly(&send)))
		return send_slowly(COPY_OF(send), mode, result, call);
	if (result)
		*result = &request_sent;
	return MPI_SUCCESS;
}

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

/* The same for a request on the stack. */
static always_inline void begin_receive(struct request *request, const struct transfer *receive)
{
	request_init(request, receive->comm, REQUEST_RECEIVE);
	request->data = receive->data;
	request_pin(request);
	start_receive(request, receive);
}

static always_inline int receive_now(struct transfer receive, struct status *status,
				     const char *call)
{
	struct channel *channel = receive.comm->channel;
	struct request request;

	channel_enter(channel);
	begin_receive(&request, &receive);
	channel_leave(channel);
	if (unlikely(receive.rank == MPI_PROC_NULL))
		keep_up_progress();
	return wait_for_status(&request, status, call);
}

static always_inline int receive_later(struct transfer receive, struct request **result)
{
	struct channel *channel = receive.comm->channel;
	struct request *request;

	channel_enter(channel);
	request = request_create(receive.comm, REQUEST_RECEIVE);
	if (likely(request)) {
		request_set_data(request, receive.data);
		start_receive(request, &receive);
	}
	channel_leave(channel);
	*result = request;
	return likely(request) ? MPI_SUCCESS : fail_memory();
}

int send_and_receive(const struct transfer *send, const struct transfer *receive,
		     struct status *status, const char *call);

/* The same, where both have one buffer. */
int send_and_replace(struct transfer send, const struct transfer *receive, struct status *status,
		     const char *call);

/* probe.c. It blocks unless there is a @flag, and with a @message it takes what it finds. */
int probe_message(struct comm *comm, int source, int tag, int *flag, struct request **message,
		  struct status *status, const char *call);

/* The message's object becomes the receive's request. */
int receive_matched(struct request *message, struct data data, struct request **result);

/* request_calls.c: the work of MPI_Request_free() and of MPI_Cancel(). */
int request_give_up(struct request *request);
int request_cancel(struct request *request);

/* bsend.c. The buffer is detached even if a send from it has failed. */
int send_buffered(const struct transfer *send);
int buffer_attach(void *address, MPI_Count size);
int buffer_detach(void **address, MPI_Count *size, const char *call);
int buffer_flush(const char *call);

/* persistent.c */
int persistent_send(struct transfer send, enum send_mode mode, struct request **result);
int persistent_receive(struct transfer receive, struct request **result);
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
