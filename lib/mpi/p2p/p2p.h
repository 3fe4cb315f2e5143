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
int refuse_tag(int tag, const char *argument) __attribute__((cold));

static always_inline int check_destination(const struct comm *comm, int rank, int tag)
{
	if (unlikely((unsigned int)rank >= (unsigned int)comm->nr_peers) && rank != MPI_PROC_NULL)
		return failure(refuse_rank(comm, rank, "dest"));
	if (unlikely((unsigned int)tag > TAG_UPPER_BOUND))
		return failure(refuse_tag(tag, "the send's tag"));
	return MPI_SUCCESS;
}

static always_inline int check_source(const struct comm *comm, int rank, int tag)
{
	if (unlikely((unsigned int)rank >= (unsigned int)comm->nr_peers) &&
	    rank != MPI_ANY_SOURCE && rank != MPI_PROC_NULL)
		return failure(refuse_rank(comm, rank, "source"));
	if (unlikely((unsigned int)tag > TAG_UPPER_BOUND) && tag != MPI_ANY_TAG)
		return failure(refuse_tag(tag, "the receive's tag"));
	return MPI_SUCCESS;
}

static always_inline int read_send(struct transfer *send, const void *buf, MPI_Count count,
				   MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
	send->rank = dest;
	send->tag = tag;
	return comm_lookup(comm, &send->comm) ?: check_destination(send->comm, dest, tag) ?:
	       check_data(&send->data, buf, count, datatype);
}

static always_inline int read_receive(struct transfer *receive, void *buf, MPI_Count count,
				      MPI_Datatype datatype, int source, int tag, MPI_Comm comm)
{
	receive->rank = source;
	receive->tag = tag;
	return comm_lookup(comm, &receive->comm) ?: check_source(receive->comm, source, tag) ?:
	       check_data(&receive->data, buf, count, datatype);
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

/* With a @handle it starts the send. Without, it waits in the name of @call. */
int send_slowly(const struct transfer *send, enum send_mode mode, MPI_Request *handle,
		const char *call);
int receive_later(const struct transfer *receive, MPI_Request *handle);

/* The three calls that plain.c has a shortcut for, without it. */
int general_send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
		 MPI_Comm comm);
int general_isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
		  MPI_Comm comm, MPI_Request *request);
int general_irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
		  MPI_Request *request);

/* probe.c: as MPI_Iprobe(), unchecked. */
int probe_once(struct comm *comm, int source, int tag, int *flag);

/* completion.c: as MPI_Wait(), but it raises nothing. On an error it may set *@comm. */
int wait_and_finish(MPI_Request *handle, MPI_Status *status, MPI_Comm *comm, const char *call);

/* request_calls.c: the same for MPI_Request_free(). */
int request_give_up(MPI_Request *handle);

/* buffer.c */
int send_buffered(const struct transfer *send);
int buffer_flush(const char *call);

/* persistent.c: the request that a persistent one has started, or MPI_REQUEST_NULL. */
MPI_Request *persistent_current(const struct request *request);

/* generalised.c. Each runs the program's function; the last also frees the request. */
int generalised_query(struct request *request, MPI_Status *status);
int generalised_cancel(struct request *request);
int generalised_free(struct request *request);

/* Its functions are Fortran's. */
void generalised_use_fortran(MPI_Request handle);

#endif
