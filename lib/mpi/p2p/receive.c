// SPDX-License-Identifier: MIT
/* The receiver's side of the protocols in message.h. */
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/p2p/credit.h"
#include "lib/mpi/p2p/rendezvous.h"

static always_inline struct request *request_of(struct posting *posting)
{
	return container_of(posting, struct request, posting);
}

static always_inline void note_match(struct request *request, struct key key, size_t bytes)
{
	request->status.source = key.source;
	request->status.tag = key.tag;
	request->status.bytes = bytes;
	request->status.cancelled = false;
}

/* Notes the match in the request's status. Returns how many of the bytes fit its buffer. */
static always_inline size_t accept(struct request *request, struct key key, size_t bytes)
{
	if (unlikely(bytes > request->data.bytes)) {
		request_note(
			request,
			fail(MPI_ERR_TRUNCATE,
			     "the message from rank %d with tag %d has %zu bytes, and the buffer %zu",
			     key.source, key.tag, bytes, request->data.bytes));
		bytes = request->data.bytes;
	}
	note_match(request, key, bytes);
	return bytes;
}

void request_pour(struct request *request, size_t offset, const struct data *part)
{
	size_t bytes = offset < request->data.bytes ?
			       min_size(part->bytes, request->data.bytes - offset) :
			       0;

	if (request->data.type || part->type)
		data_copy(&request->data, offset, part, 0, bytes);
	else if (bytes)
		memmove(request->data.address + offset, part->address, bytes);
}

/* Words are the commonest messages, and a call would cost more than their copy. */
static always_inline bool is_a_few_words(size_t bytes)
{
	return bytes - 4 <= 12;
}

static always_inline void copy_words(char *to, const char *from, size_t bytes)
{
	uint64_t first, last;
	uint32_t short_first, short_last;

	if (likely(bytes >= 8)) {
		memcpy(&first, from, 8);
		memcpy(&last, from + bytes - 8, 8);
		memcpy(to, &first, 8);
		memcpy(to + bytes - 8, &last, 8);
	} else {
		memcpy(&short_first, from, 4);
		memcpy(&short_last, from + bytes - 4, 4);
		memcpy(to, &short_first, 4);
		memcpy(to + bytes - 4, &short_last, 4);
	}
}

static always_inline void copy_packet(char *to, const char *from, size_t bytes)
{
	if (likely(is_a_few_words(bytes)))
		copy_words(to, from, bytes);
	else if (bytes)
		memmove(to, from, bytes);
}

static always_inline bool takes_in_a_row(const struct request *request, size_t bytes)
{
	return likely(request->kind == REQUEST_RECEIVE) && likely(!request->data.type) &&
	       likely(bytes <= request->data.bytes);
}

/* For a whole message in a row. Returns false, with nothing done, for the rest. */
static always_inline bool deliver(struct channel *channel, struct key key, const char *data,
				  size_t bytes)
{
	struct posting *posting = posting_find(&channel->matcher, key);
	struct request *request = likely(posting) ? request_of(posting) : NULL;

	if (unlikely(!posting) || !takes_in_a_row(request, bytes))
		return false;
	request_unpost(channel, request);
	copy_packet(request->data.address, data, accept(request, key, bytes));
	request_complete(request);
	return true;
}

/* Takes out the receive or the matched probe that gets a message, and answers probes before it. */
static struct request *find_taker(struct channel *channel, struct key key, size_t bytes)
{
	struct posting *posting;

	while ((posting = posting_find(&channel->matcher, key))) {
		struct request *request = request_of(posting);

		request_unpost(channel, request);
		if (request->kind != REQUEST_PROBE)
			return request;
		request->status = message_status(key, bytes);
		request_complete(request);
	}
	return NULL;
}

static bool is_receive(const struct request *taker)
{
	return taker && taker->kind == REQUEST_RECEIVE;
}

/* A handler cannot refuse its message, so here a lack of memory ends the job. */
static struct unexpected *unexpected_create(uint32_t task, size_t bytes, size_t room)
{
	struct unexpected *message = malloc(sizeof(*message) + room);

	if (!message)
		error_die(fail_memory(), "keeping an unexpected message");
	message->task = task;
	message->is_offer = false;
	message->bytes = bytes;
	return message;
}

static struct unexpected *offer_create(uint32_t task, size_t bytes, struct offer offer)
{
	struct unexpected *message = unexpected_create(task, bytes, sizeof(offer));

	*offer_of(message) = offer;
	return message;
}

/* For a matched probe, or with NULL for later receives. */
static void put_aside(struct channel *channel, struct unexpected *message, struct key key,
		      struct request *prober)
{
	if (!prober) {
		arrival_add(&channel->matcher, &message->arrival, key);
		return;
	}
	if (message->is_offer)
		offer_commit(channel, message);
	message->arrival.entries[EXACT].key = key;
	prober->status = unexpected_status(message);
	prober->owner = message;
	request_complete(prober);
}

static void take_fragment(struct peer *peer, const struct data *part)
{
	struct request *request = peer->filling;

	if (request) {
		request_pour(request, peer->filled, part);
	} else if (peer->buffering) {
		struct data space = data_of(peer->buffering->data, peer->due);

		data_copy(&space, peer->filled, part, 0, part->bytes);
	}
	peer->filled += part->bytes;
	if (peer->filled < peer->due)
		return;
	peer->filling = NULL;
	peer->buffering = NULL;
	if (request)
		request_complete(request);
}

static noinline void begin_eager(struct channel *channel, uint32_t task, struct key key,
				 size_t bytes, const struct data *first)
{
	struct request *taker = find_taker(channel, key, bytes);
	struct peer *peer = &channel->peers[task];

	peer->filled = 0;
	peer->due = bytes;
	if (is_receive(taker)) {
		accept(taker, key, bytes);
		credit_owe(channel, task, credit_for(bytes));
		peer->filling = taker;
	} else {
		peer->held += credit_for(bytes);
		peer->buffering = unexpected_create(task, bytes, bytes);
		put_aside(channel, peer->buffering, key, taker);
	}
	take_fragment(peer, first);
}

static noinline void take_eager(struct channel *channel, const struct header *header,
				const void *data, size_t bytes, pami_endpoint_t origin)
{
	if (likely(header->detail == bytes && deliver(channel, header->key, data, bytes)))
		credit_owe(channel, endpoint_task(origin), credit_for(bytes));
	else
		begin_eager(channel, endpoint_task(origin), header->key, header->detail,
			    (struct data[]){ data_of(data, bytes) });
}

/* The receive for a whole message of a few words, if nothing is to be done but to fill it. */
static always_inline struct request *plain_taker(struct channel *channel,
						 const struct header *header, size_t bytes)
{
	struct match_entry *entry;
	struct request *request;

	if (unlikely(header->detail != bytes) || unlikely(!is_a_few_words(bytes)) ||
	    unlikely(channel->matcher.nr_wild))
		return NULL;
	entry = index_find(&channel->matcher.posted, header->key);
	if (unlikely(!entry))
		return NULL;
	request = request_of(container_of(entry, struct posting, entry));
	if (!takes_in_a_row(request, bytes) || unlikely(request->watched | request->adopted))
		return NULL;
	return request;
}

static void on_eager(pami_context_t context, void *cookie, const void *packet, size_t header_bytes,
		     const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	const struct header *header = packet;
	struct channel *channel = cookie;
	struct request *request = plain_taker(channel, header, bytes);

	if (unlikely(!request)) {
		take_eager(channel, header, data, bytes, origin);
		return;
	}
	request->posted = false;
	index_remove(&channel->matcher.posted, &request->posting.entry);
	note_match(request, header->key, bytes);
	copy_words(request->data.address, data, bytes);
	smp_store_release(&request->done, true); /* DONE, pairs with request_is_done() */
	credit_owe(channel, endpoint_task(origin), credit_for(bytes));
}

static void on_fragment(pami_context_t context, void *cookie, const void *packet,
			size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
			pami_recv_t *recv)
{
	struct channel *channel = cookie;

	take_fragment(&channel->peers[endpoint_task(origin)],
		      (struct data[]){ data_of(data, bytes) });
}

static void take_envelope(struct channel *channel, const struct header *header, size_t bytes,
			  uint32_t task, pami_recv_t *recv, bool lacks_credit)
{
	struct request *taker = find_taker(channel, header->key, bytes);
	struct unexpected *message;
	pamix_message_t envelope;

	if (is_receive(taker) && accept(taker, header->key, bytes) == bytes) {
		*recv = landing_in(taker);
		return;
	}
	if (PAMIX_Message_keep(recv, &envelope) != PAMI_SUCCESS)
		error_die(fail_memory(), "keeping an unexpected message");
	if (is_receive(taker)) {
		envelope_fetch(taker, envelope, taker->data.bytes);
		return;
	}
	message = offer_create(task, bytes, (struct offer){ .envelope = envelope });
	offer_open(channel, message, header->detail, lacks_credit);
	put_aside(channel, message, header->key, taker);
}

static void on_envelope(pami_context_t context, void *channel, const void *packet,
			size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
			pami_recv_t *recv)
{
	take_envelope(channel, packet, bytes, endpoint_task(origin), recv, false);
}

static void on_no_credit(pami_context_t context, void *channel, const void *packet,
			 size_t header_bytes, const void *data, size_t bytes,
			 pami_endpoint_t origin, pami_recv_t *recv)
{
	take_envelope(channel, packet, bytes, endpoint_task(origin), recv, true);
}

void receive_from_self(struct request *request, struct request *sender)
{
	request_pour(request, 0, &sender->data);
	send_release(sender);
	request_complete(request);
}

bool arrive_at_once(struct channel *channel, struct key key, const struct data *data)
{
	struct peer *self = &channel->peers[process.task];

	if (likely(!data->type && deliver(channel, key, data->address, data->bytes)))
		return true;
	/* Nobody else could take a large message while we wait, so all the credit may go on one. */
	if (data->bytes > channel->credit ||
	    self->spent + credit_for(data->bytes) > channel->credit)
		return false;
	self->spent += credit_for(data->bytes);
	begin_eager(channel, process.task, key, data->bytes, data);
	return true;
}

void arrive_from_self(struct channel *channel, struct request *sender)
{
	struct key key = sender->header.key;
	struct request *taker = find_taker(channel, key, sender->data.bytes);
	struct unexpected *message;

	if (is_receive(taker)) {
		accept(taker, key, sender->data.bytes);
		receive_from_self(taker, sender);
		return;
	}
	message = offer_create(process.task, sender->data.bytes,
			       (struct offer){ .sender = sender });
	offer_open(channel, message, sender->header.detail,
		   !sender->synchronous && sender->data.bytes <= channel->credit);
	put_aside(channel, message, key, taker);
}

static void receive_buffered(struct request *request, const struct unexpected *message)
{
	struct channel *channel = request->comm->channel;
	struct peer *peer = &channel->peers[message->task];
	bool is_whole = peer->buffering != message;
	struct data so_far = data_of(message->data, is_whole ? message->bytes : peer->filled);

	request_pour(request, 0, &so_far);
	credit_release(channel, message->task, credit_for(message->bytes));
	if (is_whole) {
		request_complete(request);
	} else {
		peer->buffering = NULL;
		peer->filling = request;
	}
}

void receive_unexpected(struct request *request, struct unexpected *message)
{
	struct key key = message->arrival.entries[EXACT].key;
	size_t bytes = accept(request, key, message->bytes);

	request->posting.entry.key = key;
	if (message->is_offer) {
		offer_receive(request, message, bytes);
		return;
	}
	receive_buffered(request, message);
	free(message);
}

void receive_cancel(struct request *request)
{
	if (!request->posted)
		return;
	request_unpost(request->comm->channel, request);
	request->status = EMPTY_STATUS;
	request->status.cancelled = true;
	request_complete(request);
}

static void on_credit(pami_context_t context, void *cookie, const void *packet, size_t header_bytes,
		      const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	const struct header *header = packet;
	struct channel *channel = cookie;

	channel->peers[endpoint_task(origin)].spent -= header->detail;
}

static void on_cancel(pami_context_t context, void *channel, const void *packet,
		      size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
		      pami_recv_t *recv)
{
	struct header verdict = *(const struct header *)packet;

	verdict.key.tag = offer_cancel(channel, endpoint_task(origin), verdict.detail);
	send_control(channel, endpoint_task(origin), DISPATCH_VERDICT, verdict);
}

static void on_verdict(pami_context_t context, void *channel, const void *packet,
		       size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
		       pami_recv_t *recv)
{
	const struct header *header = packet;
	struct request *request = request_with_id(header->key.source);

	/* An audit may have given up on the answer, and the id may be another send's by now. */
	if (request && request->kind == REQUEST_SEND && request->posted &&
	    request->header.detail == header->detail)
		send_take_verdict(request, header->key.tag);
}

int arrivals_start(struct channel *channel)
{
	static const pami_dispatch_p2p_function handlers[NR_DISPATCHES] = {
		[DISPATCH_EAGER] = on_eager,	   [DISPATCH_FRAGMENT] = on_fragment,
		[DISPATCH_ENVELOPE] = on_envelope, [DISPATCH_CREDIT] = on_credit,
		[DISPATCH_CANCEL] = on_cancel,	   [DISPATCH_VERDICT] = on_verdict,
		[DISPATCH_NO_CREDIT] = on_no_credit,
	};
	int err = MPI_SUCCESS;

	for (size_t id = 0; !err && id < NR_DISPATCHES; id++) {
		pami_dispatch_callback_function handler = { .p2p = handlers[id] };
		bool is_envelope = id == DISPATCH_ENVELOPE || id == DISPATCH_NO_CREDIT;
		pami_dispatch_hint_t hints = {
			.consistency = PAMI_HINT_ENABLE,
			.recv_immediate = is_envelope ? PAMI_HINT_DISABLE :
								    PAMI_HINT_DEFAULT,
		};

		err = pami_code(PAMI_Dispatch_set(channel->context, id, handler, channel, hints));
	}
	return err;
}

void arrivals_stop(struct channel *channel)
{
	list_for_each(item, &channel->matcher.arrivals) {
		struct unexpected *message = container_of(item, struct unexpected,
							  arrival.in_order);

		if (message->is_offer) {
			offer_discard(channel, message);
		} else {
			arrival_remove(&channel->matcher, &message->arrival);
			free(message);
		}
	}
}
