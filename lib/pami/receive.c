// SPDX-License-Identifier: MIT
/* Bringing a message's data to where its handler wants it. */
#include <errno.h>
#include <stdlib.h>

#include "lib/pami/datatype.h"
#include "lib/pami/message.h"
#include "lib/pami/transfer.h"

/* A multiple of every type's size. */
#define STAGE_BYTES (256 << 10)

static const char receive_call[] = "a receive";

/* Where the data goes. A NULL .combine is a copy. */
struct sink {
	uint8_t *to;
	pami_data_function combine;
	void *combine_cookie;
	bool calls_program;
	pami_event_function done_fn;
	void *cookie;
};

/* A data function runs in an advance, never in the engine, so its input is fetched in stages. */
struct staged_receive {
	struct sink sink;
	struct message message;
	size_t fetched;
	_Alignas(64) uint8_t stage[];
};

void message_acknowledge(const struct message *message)
{
	transfer_count_down(message->from->peer, message->envelope.sent_counter,
			    message->envelope.ack_counter, 1);
}

static void conclude(struct context *context, const struct message *message,
		     const struct sink *sink, pami_result_t result)
{
	message_acknowledge(message);
	if (sink->done_fn)
		sink->done_fn(context, sink->cookie, result);
}

static void pour(const struct sink *sink, size_t offset, const void *data, size_t bytes)
{
	if (!bytes)
		return;
	if (sink->combine)
		sink->combine(sink->to + offset, (void *)data, bytes, sink->combine_cookie);
	else
		memmove(sink->to + offset, data, bytes);
}

static pami_result_t read_sink(const pami_recv_t *recv, pami_dispatch_hint_t hints, size_t bytes,
			       struct sink *sink)
{
	bool contiguous = hints.recv_contiguous == PAMI_HINT_ENABLE;
	/* Handlers that assign the whole struct leave the type NULL, and mean bytes. */
	pami_type_t handle = contiguous || !recv->type ? PAMI_TYPE_BYTE : recv->type;
	pami_data_function fn = hints.recv_copy == PAMI_HINT_ENABLE ? PAMI_DATA_COPY :
								      recv->data_fn;
	const struct datatype *type = datatype_of(handle);

	*sink = (struct sink){ .done_fn = recv->local_fn, .cookie = recv->cookie };
	if (!bytes || fn == PAMI_DATA_NOOP)
		return PAMI_SUCCESS;
	if (!recv->addr)
		return invalid(receive_call, "the handler left addr NULL, so %zu bytes are lost",
			       bytes);
	if (!type)
		return invalid(receive_call, "the handler gave %p, which is not a type", handle);
	if (fn != PAMI_DATA_COPY) {
		sink->combine = datatype_combiner(type, fn);
		sink->combine_cookie = recv->data_cookie;
		sink->calls_program = !data_function_is_predefined(fn);
		if (!sink->combine || bytes % type->size)
			return invalid(receive_call, "%s does not apply to %zu bytes of %s",
				       data_function_name(fn), bytes, type->name);
	}
	sink->to = (uint8_t *)recv->addr + (contiguous ? 0 : recv->offset);
	return PAMI_SUCCESS;
}

static size_t stage_bytes(const struct staged_receive *receive)
{
	return min_size(receive->message.envelope.bytes - receive->fetched, STAGE_BYTES);
}

static void fetch_stage(struct context *context, struct staged_receive *so_far);

/* The operation owns @cookie, and frees it after this call unless the next one has a copy. */
static void stage_arrived(pami_context_t context, void *cookie, pami_result_t result)
{
	struct staged_receive *receive = cookie;

	if (result == PAMI_SUCCESS) {
		pour(&receive->sink, receive->fetched, receive->stage, stage_bytes(receive));
		receive->fetched += stage_bytes(receive);
	}
	if (result == PAMI_SUCCESS && stage_bytes(receive))
		fetch_stage(context, receive);
	else
		conclude(context, &receive->message, &receive->sink, result);
}

static void fetch_stage(struct context *context, struct staged_receive *so_far)
{
	size_t bytes = stage_bytes(so_far);
	struct staged_receive *receive = aligned_alloc(_Alignof(struct staged_receive),
						       sizeof(*receive) + ((bytes + 63) & -64UL));
	struct transfer transfer = {
		.peer = so_far->message.from->peer,
		.remote = so_far->message.envelope.source + so_far->fetched,
		.bytes = bytes,
		.events = { .cookie = receive, .remote_fn = stage_arrived },
		.scratch = receive,
		.call = receive_call,
	};

	if (receive) {
		*receive = *so_far;
		transfer.local = receive->stage;
	}
	if (receive && !transfer_fetch(context, &transfer, 0, 0))
		return;
	free(receive);
	conclude(context, &so_far->message, &so_far->sink,
		 refuse(PAMI_ENOMEM, receive_call, "out of memory"));
}

static void fetch(struct context *context, const struct message *message, const struct sink *sink)
{
	const struct envelope *envelope = &message->envelope;
	struct transfer transfer = {
		.peer = message->from->peer,
		.local = sink->to,
		.remote = envelope->source,
		.bytes = envelope->bytes,
		.events = { .cookie = sink->cookie, .remote_fn = sink->done_fn },
		.call = receive_call,
	};
	/* The program's own function gets a copy: a region is not ordinary memory. */
	const void *mapped = sink->calls_program ? NULL :
						   transfer_reach(context, &transfer, MU_READ);

	if (mapped && !sink->combine &&
	    transfer_share_copy(context, &transfer, mapped, envelope->sent_counter,
				envelope->ack_counter))
		return;
	if (mapped) {
		pour(sink, 0, mapped, envelope->bytes);
		mu_count_copied(&context->unit, MU_ROLE_OWNER, MU_PATH_REGION, envelope->bytes);
		conclude(context, message, sink, PAMI_SUCCESS);
	} else if (sink->combine) {
		fetch_stage(context,
			    &(struct staged_receive){ .sink = *sink, .message = *message });
	} else if (transfer_by_doorbell(&transfer, MU_READ)) {
		conclude(context, message, sink, PAMI_SUCCESS);
	} else if (transfer_fetch(context, &transfer, envelope->sent_counter,
				  envelope->ack_counter)) {
		conclude(context, message, sink, result_of(-ENOMEM, receive_call));
	}
}

void receive_deferred(struct context *context, const struct message *message)
{
	struct dispatch dispatch = context->dispatch[message->dispatch];
	pami_recv_t recv = { .type = PAMI_TYPE_BYTE, .data_fn = PAMI_DATA_COPY };
	struct mu_peer *peer = message->from->peer;
	size_t bytes = message->envelope.bytes;
	const void *data = message->data;
	pami_result_t result;
	struct sink sink;

	dispatch.handler(context, dispatch.cookie, message->header, message->header_bytes, NULL,
			 bytes, peer->endpoint, &recv);
	result = read_sink(&recv, dispatch.hints, bytes, &sink);
	if (sink.to && !data) {
		fetch(context, message, &sink);
		return;
	}
	if (sink.to)
		pour(&sink, 0, data, bytes);
	conclude(context, message, &sink, result);
}
