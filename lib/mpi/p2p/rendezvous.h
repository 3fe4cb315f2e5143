/* SPDX-License-Identifier: MIT */
/*
 * An offer is an unexpected message whose data is still with its sender: a rendezvous, or a send to
 * this task itself. Until it is matched it can be cancelled, or credit.c can have its data copied.
 *
 * All of this is for inside the channel.
 */
#ifndef LIB_MPI_P2P_RENDEZVOUS_H
#define LIB_MPI_P2P_RENDEZVOUS_H

#include "lib/mpi/p2p/protocol.h"

/* This takes the place of the message's data. */
struct offer {
	pamix_message_t envelope; /* or NULL */
	struct request *sender;	  /* or else this task's own send */
	struct copy *copy;	  /* or NULL; once it is set, those two are gone */

	struct match_entry by_ticket; /* in the channel's .offers, while .can_be_cancelled */
	struct list waiting;	      /* credit.c's */
	bool can_be_cancelled;
	bool lacks_credit; /* credit.c knows of it */
};

static inline struct offer *offer_of(struct unexpected *message)
{
	return (struct offer *)message->data;
}

static inline struct unexpected *message_of(struct offer *offer)
{
	return container_of(offer, struct unexpected, data);
}

/* The memory that the message takes once its data has been copied. */
size_t offer_cost(const struct unexpected *message);

/* Completes a new message of that @ticket, whose offer has its .envelope or its .sender. */
void offer_open(struct channel *channel, struct unexpected *message, uint32_t ticket,
		bool lacks_credit);

/* A matched probe has taken the message, so it can no longer be cancelled. */
void offer_commit(struct channel *channel, struct unexpected *message);

/* Fetches the data into memory of ours, which ends the send. Returns false for lack of memory. */
bool offer_copy(struct channel *channel, struct unexpected *message);

/* Gives the first @bytes to a receive, and completes that in time. Frees the message. */
void offer_receive(struct request *request, struct unexpected *message, size_t bytes);

/* Throws away a message that is still in the matcher. Its sender sees the send end. */
void offer_discard(struct channel *channel, struct unexpected *message);

/* Takes back the message of that ticket, if it is still unmatched. */
bool offer_cancel(struct channel *channel, uint32_t task, uint32_t ticket);

static inline pami_recv_t landing_in(struct request *request)
{
	return (pami_recv_t){
		.cookie = request,
		.local_fn = request_called_back,
		.addr = request->data.address,
		.type = data_layout(&request->data),
	};
}

static inline void envelope_fetch(struct request *request, pamix_message_t envelope, size_t bytes)
{
	pami_recv_t recv = landing_in(request);

	PAMIX_Message_receive(request->comm->channel->context, envelope, &recv, bytes);
}

#endif
