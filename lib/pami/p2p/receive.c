// SPDX-License-Identifier: MIT
/* Bringing a message's data to where its handler wants it. */
#include <stdlib.h>

#include "lib/pami/p2p/receipt.h"
#include "lib/pami/xfer/transfer.h"

#define STAGE_BYTES (256 << 10)

static const char receive_call[] = "a receive";

void message_acknowledge(const struct message *message)
{
	if (message->receipt)
		receipt_acknowledge(message->receipt);
}

static void conclude(struct context *context, const struct message *message,
		     const struct landing *landing, pami_result_t result)
{
	message_acknowledge(message);
	if (landing->done_fn)
		landing->done_fn(context, landing->cookie, result);
}

static struct mu_view source_of(const struct message *message)
{
	return (struct mu_view){
		.base = message->envelope.source,
		.offset = message->envelope.source_offset,
		.shape = message->source_shape,
		.foreign = message->source_shape ? 0 : message->envelope.source_shape,
	};
}

static size_t stage_bytes(const struct receipt *receipt)
{
	size_t granule = receipt->landing.sink.granule;

	return min_size(receipt->message.envelope.bytes - receipt->fetched,
			STAGE_BYTES / granule * granule);
}

static void fetch_stage(struct context *context, struct receipt *receipt);

/* The operation owns the stage, and frees it after this call. */
static void stage_arrived(pami_context_t context, void *cookie, pami_result_t result)
{
	struct receipt *receipt = cookie;

	if (result == PAMI_SUCCESS) {
		sink_pour(&receipt->landing.sink, receipt->fetched, mu_view_of(receipt->stage),
			  stage_bytes(receipt));
		receipt->fetched += stage_bytes(receipt);
	}
	if (result == PAMI_SUCCESS && stage_bytes(receipt))
		fetch_stage(context, receipt);
	else
		conclude(context, &receipt->message, &receipt->landing, result);
}

/* A data function runs in an advance, never in the engine, so its input is fetched in stages. */
static void fetch_stage(struct context *context, struct receipt *receipt)
{
	size_t bytes = stage_bytes(receipt);
	void *stage = aligned_alloc(MU_LINE_BYTES,
				    (bytes + MU_LINE_BYTES - 1) & -(size_t)MU_LINE_BYTES);
	struct transfer transfer = {
		.peer = receipt->peer,
		.local = mu_view_of(stage),
		.remote = mu_view_after(source_of(&receipt->message), receipt->fetched),
		.bytes = bytes,
		.events = { .cookie = receipt, .remote_fn = stage_arrived },
		.scratch = stage,
		.types = { receipt->landing.sink.type },
		.call = receive_call,
	};

	receipt->stage = stage;
	if (stage && !transfer_fetch(context, &transfer, 0, 0))
		return;
	free(stage);
	receipt_postpone(context, receipt, fetch_stage);
}

static void fetch_again(struct context *context, struct receipt *receipt)
{
	receive_into(context, &receipt->message, &receipt->landing);
}

/* The sender's executor copies the data, and counts its own counters down. */
static void ask_sender(struct context *context, const struct message *message,
		       const struct landing *landing, const struct transfer *transfer)
{
	struct receipt *receipt = message->receipt;

	if (transfer_fetch(context, transfer, message->envelope.sent_counter,
			   message->envelope.ack_counter)) {
		receipt_postpone(context, receipt_save(message, landing), fetch_again);
		return;
	}
	receipt_put(receipt);
}

static void fetch(struct context *context, const struct message *message,
		  const struct landing *landing)
{
	const struct envelope *envelope = &message->envelope;
	const struct sink *sink = &landing->sink;
	struct transfer transfer = {
		.peer = message->from->peer,
		.local = sink->to,
		.remote = source_of(message),
		.bytes = envelope->bytes,
		.events = { .cookie = landing->cookie, .remote_fn = landing->done_fn },
		.types = { sink->type },
		.call = receive_call,
	};
	struct mu_view source;
	/* The program's own function gets a copy: a region is not ordinary memory. */
	bool mapped = !sink->calls_program &&
		      transfer_reach_view(context, &transfer, MU_READ, &source);

	if (mapped && !sink->combine &&
	    transfer_share_copy(context, &transfer, &source, message->receipt->acks)) {
		transfer_leave(context);
		message_acknowledge(message);
		return;
	}
	if (mapped) {
		sink_pour(sink, 0, source, envelope->bytes);
		transfer_leave(context);
		mu_count_copied(&context->unit, MU_ROLE_OWNER, MU_PATH_REGION, envelope->bytes);
		conclude(context, message, landing, PAMI_SUCCESS);
	} else if (sink->combine) {
		receipt_save(message, landing)->fetched = 0;
		fetch_stage(context, message->receipt);
	} else if (transfer_by_doorbell(&transfer, MU_READ)) {
		conclude(context, message, landing, PAMI_SUCCESS);
	} else {
		ask_sender(context, message, landing, &transfer);
	}
}

void receive_into(struct context *context, const struct message *message,
		  const struct landing *landing)
{
	size_t bytes = message->envelope.bytes;

	if (bytes && landing->sink.type && !message->data) {
		fetch(context, message, landing);
		return;
	}
	sink_pour(&landing->sink, 0, mu_view_of(message->data), bytes);
	conclude(context, message, landing, PAMI_SUCCESS);
}

const struct datatype *receive_view(const pami_recv_t *recv, size_t bytes, struct mu_view *view,
				    const char *call)
{
	/* Handlers that assign the whole struct leave the type NULL, and mean bytes. */
	const struct datatype *type = recv->type ? datatype_of(recv->type, call) : byte_type();

	if (!type || !datatype_holds(type, recv->addr, bytes, "the handler's addr", call))
		return NULL;
	*view = datatype_view(type, address_of(recv->addr), recv->offset);
	return type;
}

void receive_as_told(struct context *context, const struct message *message,
		     const pami_recv_t *recv)
{
	struct landing landing = { .done_fn = recv->local_fn, .cookie = recv->cookie };
	size_t bytes = message->envelope.bytes;
	struct sink *sink = &landing.sink;

	if (bytes && recv->data_fn != PAMI_DATA_NOOP) {
		sink->type = receive_view(recv, bytes, &sink->to, receive_call);
		if (!sink->type || !sink_set_function(sink, recv->data_fn, recv->data_cookie,
						      sink->type, bytes, receive_call)) {
			conclude(context, message, &landing, PAMI_INVAL);
			return;
		}
	}
	receive_into(context, message, &landing);
}

/* What lies around the pami_recv_t that a point-to-point handler is given. */
struct question {
	pami_recv_t recv;
	const struct message *message;
	bool kept;
};

static _Thread_local struct question *open_question;

void receive_deferred(struct context *context, const struct message *message)
{
	struct dispatch dispatch = context->dispatch[message->dispatch];
	struct question question = { RECV_PRESET, message, false }, *outer = open_question;
	pami_recv_t *recv = &question.recv;

	open_question = &question;
	dispatch.handler(context, dispatch.cookie, message->header, message->header_bytes, NULL,
			 message->envelope.bytes, message->from->peer->endpoint, recv);
	open_question = outer;
	if (question.kept)
		return;
	if (dispatch.hints.recv_contiguous == PAMI_HINT_ENABLE) {
		recv->type = PAMI_TYPE_BYTE;
		recv->offset = 0;
	}
	if (dispatch.hints.recv_copy == PAMI_HINT_ENABLE)
		recv->data_fn = PAMI_DATA_COPY;
	receive_as_told(context, message, recv);
}

pami_result_t PAMIX_Message_keep(pami_recv_t *recv, pamix_message_t *handle)
{
	struct question *question = open_question;
	struct held_message *held;

	if (!question || recv != &question->recv || question->kept)
		return invalid(__func__, "recv is not that of a running handler");
	if (!handle)
		return invalid(__func__, "message is NULL");
	held = message_hold(question->message);
	if (!held)
		return refuse(PAMI_ENOMEM, __func__, "out of memory");
	question->kept = true;
	*handle = (pamix_message_t)held;
	return PAMI_SUCCESS;
}

pami_result_t PAMIX_Message_receive(pami_context_t handle, pamix_message_t kept,
				    const pami_recv_t *recv, size_t bytes)
{
	struct context *context = context_of(handle, __func__);
	struct held_message *held = (struct held_message *)kept;

	if (!context)
		return PAMI_INVAL;
	if (!held || held->message.from->peer->unit != &context->unit)
		return invalid(__func__, "%p is not a message of this context", (void *)kept);
	if (bytes > held->message.envelope.bytes)
		return invalid(__func__, "%zu bytes are more than the message has", bytes);
	held->message.envelope.bytes = recv ? bytes : 0;
	receive_as_told(context, &held->message, recv ?: &RECV_PRESET);
	free(held);
	return PAMI_SUCCESS;
}
