// SPDX-License-Identifier: MIT
/* The receiver's side of the protocols in message.h. */
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/p2p/credit.h"
#include "lib/mpi/p2p/rendezvous.h"

/* Tiny unexpected messages come in bursts, which overflow the few blocks that malloc() has at hand. */
#define TINY_BYTES 64
#define MAX_SPARE_MESSAGES 256

static always_inline struct request *request_of(struct posted_recv *match)
{
	return container_of(match, struct request, match);
}

static always_inline void note_match(struct request *request, struct envelope envelope,
				     size_t bytes)
{
	request->status.source = envelope.source;
	request->status.tag = envelope.tag;
	request->status.bytes = bytes;
	request->status.cancelled = false;
}

/* Notes the match in the request's status. Returns how many of the bytes fit its buffer. */
static always_inline size_t accept(struct request *request, struct envelope envelope, size_t bytes)
{
	if (unlikely(bytes > request->data.bytes)) {
		request_set_error(
			request,
			fail(MPI_ERR_TRUNCATE,
			     "the message from rank %d with tag %d has %zu bytes, and the buffer %zu",
			     envelope.source, envelope.tag, bytes, request->data.bytes));
		bytes = request->data.bytes;
	}
	note_match(request, envelope, bytes);
	return bytes;
}

void request_unpack(struct request *request, size_t offset, const struct data *part)
{
	size_t bytes = offset < request->data.bytes ?
			       min_size(part->bytes, request->data.bytes - offset) :
			       0;

	if (request->data.type || part->type)
		data_copy(&request->data, offset, part, 0, bytes);
	else if (bytes)
		memmove(request->data.address + offset, part->address, bytes);
}

/* True for 4 to 16 bytes: the commonest sizes, for which a call would cost more than the copy. */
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

static always_inline bool fits_contiguously(const struct request *request, size_t bytes)
{
	return likely(request->kind == REQUEST_RECEIVE) && likely(!request->data.type) &&
	       likely(bytes <= request->data.bytes);
}

/*
 * Call when an arrival has filled a receive or a probe. After the last that is posted, later messages
 * stay in their FIFO: the program is likely to ask for them next, and they are then copied only once.
 */
static always_inline void stop_if_none_posted(struct vci *vci)
{
	*vci->ends_batch = !vci->matcher.posted.count;
}

/* Delivers a whole contiguous message to a posted receive, or returns false with nothing done. */
static always_inline bool deliver(struct vci *vci, struct envelope envelope, const char *data,
				  size_t bytes)
{
	struct posted_recv *match = posted_find(&vci->matcher, envelope);
	struct request *request = likely(match) ? request_of(match) : NULL;

	if (unlikely(!match) || !fits_contiguously(request, bytes))
		return false;
	request_unpost(vci, request);
	copy_packet(request->data.address, data, accept(request, envelope, bytes));
	request_complete(request);
	return true;
}

/* Unposts and returns a message's receive or matched probe. Completes probes posted before it. */
static struct request *match_posted(struct vci *vci, struct envelope envelope, size_t bytes)
{
	struct posted_recv *match;

	while ((match = posted_find(&vci->matcher, envelope))) {
		struct request *request = request_of(match);

		request_unpost(vci, request);
		if (request->kind != REQUEST_RECEIVE)
			stop_if_none_posted(vci);
		if (request->kind != REQUEST_PROBE)
			return request;
		request->status = message_status(envelope, bytes);
		request_complete(request);
	}
	return NULL;
}

static bool is_receive(const struct request *receive)
{
	return receive && receive->kind == REQUEST_RECEIVE;
}

/* A handler cannot refuse its message, so here a lack of memory ends the job. */
static struct unexpected *unexpected_create(struct vci *vci, uint32_t task, size_t bytes,
					    size_t capacity)
{
	struct unexpected *message;

	if (capacity <= TINY_BYTES && vci->spare_messages.first) {
		message = (void *)queue_pop(&vci->spare_messages);
		vci->nr_spare_messages--;
	} else {
		message =
			malloc(sizeof(*message) + (capacity < TINY_BYTES ? TINY_BYTES : capacity));
	}
	if (!message)
		error_die(fail_memory(), "keeping an unexpected message");
	message->task = task;
	message->is_rendezvous = message->is_failure = false;
	message->bytes = bytes;
	return message;
}

static void unexpected_free(struct vci *vci, struct unexpected *message)
{
	if (message->bytes > TINY_BYTES || vci->nr_spare_messages == MAX_SPARE_MESSAGES) {
		free(message);
		return;
	}
	queue_add(&vci->spare_messages, (void *)message);
	vci->nr_spare_messages++;
}

static struct unexpected *rendezvous_create(struct vci *vci, uint32_t task, size_t bytes,
					    struct rendezvous rndv)
{
	struct unexpected *message = unexpected_create(vci, task, bytes, sizeof(rndv));

	*rendezvous_of(message) = rndv;
	return message;
}

/* Gives @message to a matched @probe or, if that is NULL, to the matcher for later receives. */
static void keep_unexpected(struct vci *vci, struct unexpected *message, struct envelope envelope,
			    struct request *probe)
{
	if (!probe) {
		unexpected_add(&vci->matcher, &message->match, envelope);
		return;
	}
	if (message->is_rendezvous)
		rendezvous_commit(vci, message);
	message->match.entries[EXACT].envelope = envelope;
	probe->status = unexpected_status(message);
	probe->owner = message;
	request_complete(probe);
}

static void handle_fragment(struct vci *vci, struct peer *peer, const struct data *part)
{
	struct request *request = peer->filling;

	if (request) {
		request_unpack(request, peer->filled, part);
	} else if (peer->buffering) {
		struct data space = data_of(peer->buffering->data, peer->due);

		data_copy(&space, peer->filled, part, 0, part->bytes);
	}
	peer->filled += part->bytes;
	if (peer->filled < peer->due)
		return;
	peer->filling = NULL;
	peer->buffering = NULL;
	if (!request)
		return;
	if (peer != &vci->peers[process.task])
		stop_if_none_posted(vci);
	request_complete(request);
}

static noinline void begin_eager(struct vci *vci, uint32_t task, struct envelope envelope,
				 size_t bytes, const struct data *first)
{
	struct request *receive = match_posted(vci, envelope, bytes);
	struct peer *peer = &vci->peers[task];

	peer->filled = 0;
	peer->due = bytes;
	if (is_receive(receive)) {
		accept(receive, envelope, bytes);
		credit_owe(vci, task, credit_for(bytes));
		peer->filling = receive;
	} else {
		peer->held += credit_for(bytes);
		peer->buffering = unexpected_create(vci, task, bytes, bytes);
		keep_unexpected(vci, peer->buffering, envelope, receive);
	}
	handle_fragment(vci, peer, first);
}

static noinline void handle_eager(struct vci *vci, const struct packet_header *header,
				  const void *data, size_t bytes, pami_endpoint_t origin)
{
	if (likely(header->detail == bytes && deliver(vci, header->envelope, data, bytes))) {
		stop_if_none_posted(vci);
		credit_owe(vci, endpoint_task(origin), credit_for(bytes));
		return;
	}
	begin_eager(vci, endpoint_task(origin), header->envelope, header->detail,
		    (struct data[]){ data_of(data, bytes) });
}

/* Returns the posted receive for a whole message of a few words, if it only needs filling. */
static always_inline struct request *find_fast_receive(struct vci *vci,
						       const struct packet_header *header,
						       size_t bytes)
{
	struct match_entry *entry;
	struct request *request;

	if (unlikely(header->detail != bytes) || unlikely(!is_a_few_words(bytes)) ||
	    unlikely(vci->matcher.nr_wild))
		return NULL;
	entry = match_table_find(&vci->matcher.posted, header->envelope);
	if (unlikely(!entry))
		return NULL;
	request = request_of(container_of(entry, struct posted_recv, entry));
	if (!fits_contiguously(request, bytes) || unlikely(request->watched | request->adopted))
		return NULL;
	return request;
}

static void on_eager(pami_context_t context, void *cookie, const void *packet, size_t header_bytes,
		     const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	const struct packet_header *header = packet;
	struct vci *vci = cookie;
	struct request *request = find_fast_receive(vci, header, bytes);

	if (unlikely(!request)) {
		handle_eager(vci, header, data, bytes, origin);
		return;
	}
	request->posted = false;
	match_table_remove(&vci->matcher.posted, &request->match.entry);
	stop_if_none_posted(vci);
	note_match(request, header->envelope, bytes);
	copy_words(request->data.address, data, bytes);
	smp_store_release(&request->done, true); /* DONE, pairs with request_is_done() */
	credit_owe(vci, endpoint_task(origin), credit_for(bytes));
}

static void on_fragment(pami_context_t context, void *cookie, const void *packet,
			size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
			pami_recv_t *recv)
{
	struct vci *vci = cookie;

	handle_fragment(vci, &vci->peers[endpoint_task(origin)],
			(struct data[]){ data_of(data, bytes) });
}

static void handle_rts(struct vci *vci, const struct packet_header *header, size_t bytes,
		       uint32_t task, pami_recv_t *recv, bool lacks_credit)
{
	struct request *receive = match_posted(vci, header->envelope, bytes);
	struct unexpected *message;
	pamix_message_t rts;

	if (is_receive(receive) && accept(receive, header->envelope, bytes) == bytes) {
		*recv = recv_desc_of(receive);
		return;
	}
	if (PAMIX_Message_keep(recv, &rts) != PAMI_SUCCESS)
		error_die(fail_memory(), "keeping an unexpected message");
	if (is_receive(receive)) {
		rts_fetch(receive, rts, receive->data.bytes);
		return;
	}
	message = rendezvous_create(vci, task, bytes, (struct rendezvous){ .rts = rts });
	rendezvous_open(vci, message, header->detail, lacks_credit);
	keep_unexpected(vci, message, header->envelope, receive);
}

static void on_rts(pami_context_t context, void *vci, const void *packet, size_t header_bytes,
		   const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	handle_rts(vci, packet, bytes, endpoint_task(origin), recv, false);
}

static void on_rts_no_credit(pami_context_t context, void *vci, const void *packet,
			     size_t header_bytes, const void *data, size_t bytes,
			     pami_endpoint_t origin, pami_recv_t *recv)
{
	handle_rts(vci, packet, bytes, endpoint_task(origin), recv, true);
}

void receive_from_self(struct request *request, struct request *sender)
{
	request_unpack(request, 0, &sender->data);
	send_event_done(sender);
	request_complete(request);
}

bool send_self_eager(struct vci *vci, struct envelope envelope, const struct data *data)
{
	struct peer *self = &vci->peers[process.task];

	if (likely(!data->type && deliver(vci, envelope, data->address, data->bytes)))
		return true;
	/* Nobody else could take a large message while we wait, so all the credit may go on one. */
	if (data->bytes > vci->credit || !has_credit(self, data->bytes))
		return false;
	self->credit -= credit_for(data->bytes);
	begin_eager(vci, process.task, envelope, data->bytes, data);
	return true;
}

void send_self_rendezvous(struct vci *vci, struct request *sender)
{
	struct envelope envelope = sender->header.envelope;
	struct request *receive = match_posted(vci, envelope, sender->data.bytes);
	struct unexpected *message;

	if (is_receive(receive)) {
		accept(receive, envelope, sender->data.bytes);
		receive_from_self(receive, sender);
		return;
	}
	message = rendezvous_create(vci, process.task, sender->data.bytes,
				    (struct rendezvous){ .sender = sender });
	rendezvous_open(vci, message, sender->header.detail,
			!sender->synchronous && sender->data.bytes <= vci->credit);
	keep_unexpected(vci, message, envelope, receive);
}

static void receive_unexpected_eager(struct request *request, const struct unexpected *message)
{
	struct vci *vci = request->comm->vci;
	struct peer *peer = &vci->peers[message->task];
	bool is_whole = peer->buffering != message;
	struct data so_far = data_of(message->data, is_whole ? message->bytes : peer->filled);

	request_unpack(request, 0, &so_far);
	credit_release(vci, message->task, credit_for(message->bytes));
	if (is_whole) {
		request_complete(request);
	} else {
		peer->buffering = NULL;
		peer->filling = request;
	}
}

void receive_unexpected(struct request *request, struct unexpected *message)
{
	struct envelope envelope = message->match.entries[EXACT].envelope;
	size_t bytes = accept(request, envelope, message->bytes);
	struct vci *vci = request->comm->vci;

	request->match.entry.envelope = envelope;
	if (message->is_rendezvous) {
		rendezvous_receive(request, message, bytes);
		return;
	}
	if (likely(!message->is_failure)) {
		receive_unexpected_eager(request, message);
	} else {
		request_set_error(request,
				  fail(MPI_ERR_OTHER, "the collective has failed in rank %d",
				       envelope.source));
		request_complete(request);
	}
	unexpected_free(vci, message);
}

void receive_failure(struct vci *vci, uint32_t task, struct envelope envelope)
{
	struct unexpected *message = unexpected_create(vci, task, 0, 0);
	struct request *receive = match_posted(vci, envelope, 0);

	message->is_failure = true;
	message->match.entries[EXACT].envelope = envelope;
	if (receive)
		receive_unexpected(receive, message);
	else
		unexpected_add(&vci->matcher, &message->match, envelope);
}

static void on_failure(pami_context_t context, void *vci, const void *packet, size_t header_bytes,
		       const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	receive_failure(vci, endpoint_task(origin),
			((const struct packet_header *)packet)->envelope);
}

void receive_cancel(struct request *request)
{
	if (!request->posted)
		return;
	request_unpost(request->comm->vci, request);
	request->status = EMPTY_STATUS;
	request->status.cancelled = true;
	request_complete(request);
}

static void on_credit(pami_context_t context, void *cookie, const void *packet, size_t header_bytes,
		      const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	const struct packet_header *header = packet;
	struct vci *vci = cookie;

	vci->peers[endpoint_task(origin)].credit += header->detail;
	debug_assert(vci->peers[endpoint_task(origin)].credit <= vci->credit);
}

static void on_cancel(pami_context_t context, void *vci, const void *packet, size_t header_bytes,
		      const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	struct packet_header ack = *(const struct packet_header *)packet;

	ack.envelope.tag = rendezvous_cancel(vci, endpoint_task(origin), ack.detail);
	send_control(vci, endpoint_task(origin), DISPATCH_CANCEL_ACK, ack);
}

static void on_cancel_ack(pami_context_t context, void *vci, const void *packet,
			  size_t header_bytes, const void *data, size_t bytes,
			  pami_endpoint_t origin, pami_recv_t *recv)
{
	const struct packet_header *header = packet;
	struct request *request = request_with_id(header->envelope.source);

	/* The failure scan may have given up on the ack, and another send may have the id now. */
	if (request && request->kind == REQUEST_SEND && request->posted &&
	    request->header.detail == header->detail)
		send_finish_cancel(request, header->envelope.tag);
}

int receiver_start(struct vci *vci)
{
	static const pami_dispatch_p2p_function handlers[NR_DISPATCHES] = {
		[DISPATCH_EAGER] = on_eager,	   [DISPATCH_FRAGMENT] = on_fragment,
		[DISPATCH_RTS] = on_rts, [DISPATCH_CREDIT] = on_credit,
		[DISPATCH_CANCEL] = on_cancel,	   [DISPATCH_CANCEL_ACK] = on_cancel_ack,
		[DISPATCH_RTS_NO_CREDIT] = on_rts_no_credit, [DISPATCH_FAILURE] = on_failure,
	};
	int err = MPI_SUCCESS;

	for (size_t id = 0; !err && id < NR_DISPATCHES; id++) {
		pami_dispatch_callback_function handler = { .p2p = handlers[id] };
		bool is_rts = id == DISPATCH_RTS || id == DISPATCH_RTS_NO_CREDIT;
		pami_dispatch_hint_t hints = {
			.consistency = PAMI_HINT_ENABLE,
			.recv_immediate = is_rts ? PAMI_HINT_DISABLE :
								    PAMI_HINT_DEFAULT,
		};

		err = pami_code(PAMI_Dispatch_set(vci->context, id, handler, vci, hints));
	}
	return err;
}

void receiver_stop(struct vci *vci)
{
	list_for_each(item, &vci->matcher.unexpected_list) {
		struct unexpected *message = container_of(item, struct unexpected, match.in_order);

		if (message->is_rendezvous) {
			rendezvous_discard(vci, message);
		} else {
			unexpected_remove(&vci->matcher, &message->match);
			free(message);
		}
	}
	for (; vci->nr_spare_messages; vci->nr_spare_messages--)
		free(queue_pop(&vci->spare_messages));
}
