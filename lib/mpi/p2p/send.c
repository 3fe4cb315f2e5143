// SPDX-License-Identifier: MIT
/* The sender's side of the protocols in message.h. */
#include "lib/mpi/p2p/rendezvous.h"

/* So little data costs a receiver no more than an envelope does, and saves it the fetch. */
#define ENVELOPE_DATA_MAX 256

/* Waiting a few microseconds for room is cheaper than queueing a copy, and all that follow it. */
#define ROOM_POLLS	64
#define ROUNDS_PER_POLL 16

static int find_route(struct channel *channel, uint32_t task)
{
	pamix_route_t *route = &channel->peers[task].route;

	if (likely(*route))
		return MPI_SUCCESS;
	return pami_code(
		PAMIX_Route_find(channel->context, channel_endpoint(channel, task), route));
}

int send_control(struct channel *channel, uint32_t task, enum dispatch_id id, struct header header)
{
	struct header_words out = header_words(header.key, header.detail);

	return find_route(channel, task) ?:
	       pami_code(PAMIX_Route_queue(channel->peers[task].route, id, out.first, out.second,
					   NULL, 0));
}

/* What one packet carries of an eager message. */
struct fragment {
	struct header_words header;
	const struct data *of;
	size_t offset, bytes;
};

static enum dispatch_id dispatch_of(const struct fragment *part)
{
	return part->offset ? DISPATCH_FRAGMENT : DISPATCH_EAGER;
}

static pami_result_t write_fragment(pamix_route_t route, const struct fragment *part)
{
	const struct data *data = part->of;

	if (data->type)
		return PAMIX_Route_send_typed(route, dispatch_of(part), part->header.first,
					      part->header.second, data->address, data_layout(data),
					      part->offset, part->bytes);
	return PAMIX_Route_send(route, dispatch_of(part), part->header.first, part->header.second,
				part->bytes ? data->address + part->offset : NULL, part->bytes);
}

static noinline pami_result_t queue_fragment(pamix_route_t route, const struct fragment *part)
{
	_Alignas(64) char packed[FRAGMENT_BYTES];
	struct data space = data_of(packed, part->bytes);
	const char *start = packed;

	if (part->of->type)
		data_copy(&space, 0, part->of, part->offset, part->bytes);
	else if (part->bytes)
		start = part->of->address + part->offset;
	return PAMIX_Route_queue(route, dispatch_of(part), part->header.first, part->header.second,
				 start, part->bytes);
}

/* Callbacks send no message of a program's, so none comes between two fragments. */
static int send_fragment(struct channel *channel, pamix_route_t route, const struct fragment *part)
{
	for (int polls = 0; polls < ROOM_POLLS; polls++) {
		pami_result_t result = write_fragment(route, part);

		if (likely(result != PAMI_EAGAIN && result != PAMI_OTHER))
			return pami_code(result);
		/* A queue that one poll does not clear says that the receiver is elsewhere. */
		if (result == PAMI_OTHER && polls)
			break;
		PAMIX_Context_poll(channel->context, result == PAMI_OTHER ? 1 : ROUNDS_PER_POLL);
	}
	return pami_code(queue_fragment(route, part));
}

/* Whole lines, and all alike: a short last one would be paced apart from the rest. */
static size_t fragment_bytes(size_t bytes)
{
	size_t count = (bytes + FRAGMENT_BYTES - 1) / FRAGMENT_BYTES;

	return count > 1 ? ((bytes + count - 1) / count + 63) & -64UL : FRAGMENT_BYTES;
}

static int send_eagerly(struct channel *channel, pamix_route_t route, struct key key,
			const struct data *data)
{
	struct fragment part = { .header = header_words(key, data->bytes), .of = data };
	size_t most = fragment_bytes(data->bytes);
	int err;

	do {
		part.bytes = min_size(data->bytes - part.offset, most);
		err = send_fragment(channel, route, &part);
		/* Half a message can be neither finished nor taken back. */
		if (unlikely(err) && part.offset)
			error_die(err, "a send");
		part.offset += part.bytes;
	} while (!err && part.offset < data->bytes);
	return err;
}

bool send_at_once(struct comm *comm, uint32_t task, int tag, const struct data *data, int *err)
{
	struct channel *channel = comm->channel;
	struct peer *peer = &channel->peers[task];
	struct key key = key_from(comm, tag);

	*err = MPI_SUCCESS;
	if (task == process.task)
		return arrive_at_once(channel, key, data);
	if (data->bytes > EAGER_MAX)
		return false;
	/* A task that only sends has to look for the credit that has come back. */
	if (!has_credit(channel, peer, data->bytes))
		PAMIX_Context_poll(channel->context, 1);
	if (!has_credit(channel, peer, data->bytes))
		return false;
	*err = find_route(channel, task) ?: send_eagerly(channel, peer->route, key, data);
	if (!*err)
		peer->spent += credit_for(data->bytes);
	return true;
}

static void envelope_done(pami_context_t context, void *request, pami_result_t result)
{
	request_note(request, pami_code(result));
	send_release(request);
}

static int send_envelope(struct request *request, uint32_t task)
{
	struct channel *channel = request->comm->channel;
	bool lacks_credit = !request->synchronous && request->data.bytes <= EAGER_MAX;
	pami_send_typed_t send = {
		.send = {
			.header = { &request->header, sizeof(request->header) },
			.data = { request->data.address, request->data.bytes },
			.dispatch = lacks_credit ? DISPATCH_NO_CREDIT : DISPATCH_ENVELOPE,
			.dest = channel_endpoint(channel, task),
		},
		.events.cookie = request,
		.typed.type = data_layout(&request->data),
	};

	if (request->data.bytes <= ENVELOPE_DATA_MAX) {
		send.events.remote_fn = envelope_done;
		return pami_code(PAMI_Send_typed(channel->context, &send));
	}
	send.events.local_fn = envelope_done;
	return pami_code(PAMIX_Send_envelope(channel->context, &send));
}

void send_start(struct request *request, uint32_t task, int rank, int tag)
{
	struct comm *comm = request->comm;
	struct channel *channel = comm->channel;

	request->header = (struct header){ key_from(comm, tag), ++channel->tickets };
	request->posting.entry.key = (struct key){ comm->id, rank, tag };
	request->status = EMPTY_STATUS;
	request->holds = 1;
	if (task == process.task) {
		arrive_from_self(channel, request);
		return;
	}
	request_note(request, send_envelope(request, task));
	if (request->status.error)
		send_release(request);
}

void send_cancel(struct request *request)
{
	struct channel *channel = request->comm->channel;
	uint32_t task = key_task(request->comm, request->posting.entry.key);
	struct header question = { .key.source = request->object.id,
				   .detail = request->header.detail };

	if (request->done || request->posted)
		return;
	/* If the receiver cannot be asked, the send fails or goes on. */
	if (task != process.task && send_control(channel, task, DISPATCH_CANCEL, question))
		return;
	request->holds++;
	request->posted = true;
	list_append(&channel->cancelling, &request->posting.entry.list);
	if (task == process.task)
		send_take_verdict(request, offer_cancel(channel, task, question.detail));
}

void send_take_verdict(struct request *request, bool cancelled)
{
	list_remove(&request->posting.entry.list);
	request->posted = false;
	request->status.cancelled = cancelled;
	send_release(request);
}
