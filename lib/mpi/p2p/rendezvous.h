/* SPDX-License-Identifier: MIT */
/*
 * A struct rendezvous describes an unexpected message whose data is still with its sender, which
 * may be this task. Until the message is matched it can be cancelled, or credit.c can have its data
 * copied.
 *
 * All of this is called inside the VCI.
 */
#ifndef LIB_MPI_P2P_RENDEZVOUS_H
#define LIB_MPI_P2P_RENDEZVOUS_H

#include "lib/mpi/p2p/message.h"

/* This takes the place of the message's data. */
struct rendezvous {
	pamix_message_t rts;	      /* NULL for a send from this task */
	struct request *sender;	      /* this task's own send, if there is no .rts */
	struct rendezvous_copy *copy; /* or NULL; once it is set, .rts and .sender are stale */

	struct match_entry by_send_id; /* in the VCI's .cancellable, while .can_be_cancelled */
	struct list waiting;	       /* in a borrower's .stalled */
	bool can_be_cancelled;
	bool lacks_credit; /* credit.c tracks the message */
};

static inline struct rendezvous *rendezvous_of(struct unexpected *message)
{
	return (struct rendezvous *)message->data;
}

static inline struct unexpected *message_of(struct rendezvous *rndv)
{
	return container_of(rndv, struct unexpected, data);
}

/* The memory that the message takes once its data has been copied. */
size_t rendezvous_cost(const struct unexpected *message);

/* Registers a new message, whose .rts or .sender is set, under @send_id. */
void rendezvous_open(struct vci *vci, struct unexpected *message, uint32_t send_id,
		     bool lacks_credit);

/* A matched probe has taken the message, so it can no longer be cancelled. */
void rendezvous_commit(struct vci *vci, struct unexpected *message);

/* Fetches the data into memory of ours, which ends the send. Returns false for lack of memory. */
bool rendezvous_copy(struct vci *vci, struct unexpected *message);

/* Gives the first @bytes to a receive, which completes when they arrive. Frees the message. */
void rendezvous_receive(struct request *request, struct unexpected *message, size_t bytes);

/* Throws away a message that is still in the matcher. Its sender sees the send end. */
void rendezvous_discard(struct vci *vci, struct unexpected *message);

/* Discards the message with that @send_id. Returns false if it can no longer be cancelled. */
bool rendezvous_cancel(struct vci *vci, uint32_t task, uint32_t send_id);

static inline pami_recv_t recv_desc_of(struct request *request)
{
	return (pami_recv_t){
		.cookie = request,
		.local_fn = request_pami_done,
		.addr = request->data.address,
		.type = data_layout(&request->data),
	};
}

static inline void rts_fetch(struct request *request, pamix_message_t rts, size_t bytes)
{
	pami_recv_t recv = recv_desc_of(request);

	PAMIX_Message_receive(request->comm->vci->context, rts, &recv, bytes);
}

#endif
