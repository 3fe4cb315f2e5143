// SPDX-License-Identifier: MIT
#include "lib/mpi/p2p/rendezvous.h"

#include <stdlib.h>

#include "lib/mpi/p2p/credit.h"

/* An offer's data in our own memory. It outlives its message if that goes before the data comes. */
struct copy {
	bool has_arrived;
	bool is_orphan;
	int err;
	size_t bytes;
	struct request *taker; /* or NULL */
	_Alignas(16) char data[];
};

size_t offer_cost(const struct unexpected *message)
{
	return sizeof(*message) + sizeof(struct offer) + sizeof(struct copy) + message->bytes;
}

static struct key ticket_key(uint32_t task, uint32_t ticket)
{
	return (struct key){ .source = (int)task, .tag = (int)ticket };
}

void offer_open(struct channel *channel, struct unexpected *message, uint32_t ticket,
		bool lacks_credit)
{
	struct offer *offer = offer_of(message);

	message->is_offer = true;
	offer->can_be_cancelled = true;
	index_add(&channel->offers, &offer->by_ticket, ticket_key(message->task, ticket));
	if (lacks_credit)
		credit_add_offer(channel, message);
}

void offer_commit(struct channel *channel, struct unexpected *message)
{
	struct offer *offer = offer_of(message);

	if (offer->can_be_cancelled)
		index_remove(&channel->offers, &offer->by_ticket);
	offer->can_be_cancelled = false;
}

static void copy_finish(struct copy *copy)
{
	struct request *taker = copy->taker;

	if (taker) {
		request_note(taker, copy->err);
		if (!copy->err)
			request_pour(taker, 0, (struct data[]){ data_of(copy->data, copy->bytes) });
		request_complete(taker);
	}
	free(copy);
}

static void copy_arrived(pami_context_t context, void *cookie, pami_result_t result)
{
	struct copy *copy = cookie;

	copy->has_arrived = true;
	copy->err = pami_code(result);
	if (copy->is_orphan)
		copy_finish(copy);
}

static void copy_hand_over(struct copy *copy, struct request *taker)
{
	copy->taker = taker;
	copy->is_orphan = true;
	if (copy->has_arrived)
		copy_finish(copy);
}

bool offer_copy(struct channel *channel, struct unexpected *message)
{
	struct copy *copy = malloc(sizeof(*copy) + message->bytes);
	struct offer *offer = offer_of(message);

	if (!copy)
		return false;
	*copy = (struct copy){ .has_arrived = !offer->envelope, .bytes = message->bytes };
	offer->copy = copy;
	offer_commit(channel, message);
	if (offer->envelope) {
		pami_recv_t recv = { .cookie = copy, .local_fn = copy_arrived, .addr = copy->data };

		PAMIX_Message_receive(channel->context, offer->envelope, &recv, copy->bytes);
	} else {
		data_copy((struct data[]){ data_of(copy->data, copy->bytes) }, 0,
			  &offer->sender->data, 0, copy->bytes);
		send_release(offer->sender);
	}
	return true;
}

static void offer_close(struct channel *channel, struct unexpected *message)
{
	offer_commit(channel, message);
	if (offer_of(message)->lacks_credit)
		credit_remove_offer(channel, message);
}

void offer_receive(struct request *request, struct unexpected *message, size_t bytes)
{
	struct offer *offer = offer_of(message);

	offer_close(request->comm->channel, message);
	if (offer->copy)
		copy_hand_over(offer->copy, request);
	else if (offer->envelope)
		envelope_fetch(request, offer->envelope, bytes);
	else
		receive_from_self(request, offer->sender);
	free(message);
}

void offer_discard(struct channel *channel, struct unexpected *message)
{
	struct offer *offer = offer_of(message);

	arrival_remove(&channel->matcher, &message->arrival);
	offer_close(channel, message);
	if (offer->copy)
		copy_hand_over(offer->copy, NULL);
	else if (offer->envelope)
		PAMIX_Message_receive(channel->context, offer->envelope, NULL, 0);
	else
		send_release(offer->sender);
	free(message);
}

bool offer_cancel(struct channel *channel, uint32_t task, uint32_t ticket)
{
	struct match_entry *entry = index_find(&channel->offers, ticket_key(task, ticket));

	if (entry)
		offer_discard(channel, message_of(container_of(entry, struct offer, by_ticket)));
	return entry;
}
