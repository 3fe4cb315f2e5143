// SPDX-License-Identifier: MIT
/* Bringing a message's data to where its handler wants it. */
#include <stdlib.h>

#include "lib/pami/p2p/receipt.h"
#include "lib/pami/xfer/transfer.h"

#define FETCH_CHUNK_BYTES (256 << 10)

static const char receive_call[] = "a receive";

void message_acknowledge(const struct message *message)
{
	if (message->receipt)
		receipt_acknowledge(message->receipt);
}

static void complete_receive(struct context *context, const struct message *message,
			     const struct recv_desc *recv_desc, pami_result_t result)
{
	message_acknowledge(message);
	if (recv_desc->done_fn)
		recv_desc->done_fn(context, recv_desc->cookie, result);
}

static struct mu_iter source_of(const struct message *message)
{
	return (struct mu_iter){
		.base = message->rts.source,
		.offset = message->rts.source_offset,
		.shape = message->source_shape,
		.foreign = message->source_shape ? 0 : message->rts.source_shape,
	};
}

static size_t chunk_bytes(const struct receipt *receipt)
{
	size_t granule = receipt->recv_desc.unpacker.granule;

	return min_size(receipt->message.rts.bytes - receipt->fetched,
			receipt->pinned ? GPU_STAGING_BYTES :
					  FETCH_CHUNK_BYTES / granule * granule);
}

static void fetch_chunk(struct context *context, struct receipt *receipt);

/* The operation owns a bounce buffer that is not pinned, and frees it after this call. */
static void chunk_arrived(pami_context_t context, void *cookie, pami_result_t result)
{
	struct receipt *receipt = cookie;

	if (result == PAMI_SUCCESS) {
		unpack_bytes(&receipt->recv_desc.unpacker, receipt->fetched,
			     mu_iter_of(receipt->bounce), chunk_bytes(receipt));
		receipt->fetched += chunk_bytes(receipt);
	}
	if (result == PAMI_SUCCESS && chunk_bytes(receipt)) {
		fetch_chunk(context, receipt);
		return;
	}
	receipt_unpin(receipt);
	complete_receive(context, &receipt->message, &receipt->recv_desc, result);
}

static void fetch_chunk(struct context *context, struct receipt *receipt)
{
	size_t bytes = chunk_bytes(receipt);
	void *scratch = receipt->pinned ?
				NULL :
				aligned_alloc(MU_LINE_BYTES,
					      (bytes + MU_LINE_BYTES - 1) & -(size_t)MU_LINE_BYTES);
	void *bounce = receipt->pinned ? receipt->pinned->staging : scratch;
	struct rma_transfer transfer = {
		.peer = receipt->peer,
		.local = mu_iter_of(bounce),
		.remote = mu_iter_after(source_of(&receipt->message), receipt->fetched),
		.bytes = bytes,
		.events = { .cookie = receipt, .remote_fn = chunk_arrived },
		.scratch = scratch,
		.types = { receipt->recv_desc.unpacker.type },
		.call = receive_call,
		.is_part = true,
	};

	receipt->bounce = bounce;
	if (bounce && !transfer_fetch(context, &transfer, 0, 0))
		return;
	free(scratch);
	receipt_postpone(context, receipt, fetch_chunk);
}

static void fetch_again(struct context *context, struct receipt *receipt)
{
	receive_into(context, &receipt->message, &receipt->recv_desc);
}

/* The sender's executor copies the data, and counts its own counters down. */
static void ask_sender(struct context *context, const struct message *message,
		       const struct recv_desc *recv_desc, const struct rma_transfer *transfer)
{
	struct receipt *receipt = message->receipt;

	if (transfer_fetch(context, transfer, message->rts.sent_counter,
			   message->rts.ack_counter)) {
		receipt_postpone(context, receipt_save(message, recv_desc), fetch_again);
		return;
	}
	receipt_put(receipt);
}

/* Returns false, with nothing done, if the sender's buffer cannot be mapped. */
static bool fetch_mapped(struct context *context, const struct message *message,
			 const struct recv_desc *recv_desc, const struct rma_transfer *transfer,
			 enum mu_protocol protocol)
{
	struct mu_iter source;

	if (!transfer_reach_iter(context, transfer, MU_READ, &source))
		return false;
	if (protocol == MU_SPLIT_COPY && transfer_peer_may_map(transfer) &&
	    transfer_split_copy(context, transfer, &source, message->receipt->acks)) {
		transfer_end_mapped(context);
		transfer_log(transfer, MU_SPLIT_COPY);
		message_acknowledge(message);
		return true;
	}
	unpack_bytes(&recv_desc->unpacker, 0, source, transfer->bytes);
	transfer_end_mapped(context);
	transfer_log(transfer, MU_MAPPED_COPY);
	mu_count_copied(&context->unit, MU_ROLE_OWNER, MU_PATH_REGION, transfer->bytes);
	complete_receive(context, message, recv_desc, PAMI_SUCCESS);
	return true;
}

/* Returns false, with nothing done, if the sender's allocation cannot be mapped. */
static noinline bool fetch_imported(struct context *context, const struct message *message,
				    const struct recv_desc *recv_desc,
				    const struct rma_transfer *transfer)
{
	struct mu_iter source = transfer->remote;
	struct mu_import *import;
	uint64_t shift;

	if (peer_has_left(context, transfer->peer))
		return false;
	import = softmu_gpu_import(mu_peer_task(transfer->peer), message->source_key,
				   mu_gpu_of(&transfer->local), &shift);
	if (!import)
		return false;
	source.base += shift;
	unpack_bytes(&recv_desc->unpacker, 0, source, transfer->bytes);
	softmu_gpu_import_put(import, false);
	transfer_log(transfer, MU_DEVICE_IPC);
	mu_count_copied(&context->unit, MU_ROLE_OWNER, MU_PATH_REGION, transfer->bytes);
	complete_receive(context, message, recv_desc, PAMI_SUCCESS);
	return true;
}

static noinline uint32_t hopes_with_devices(const struct message *message,
					    const struct mu_iter *local, uint32_t hopes)
{
	if (message->source_key)
		hopes = (hopes & ~MU_MAY_MAP) | MU_MAY_IMPORT;
	return mu_gpu_of(local) ? hopes | MU_DEVICE_MEMORY | MU_MAY_STAGE : hopes;
}

/* Moves the data of a rendezvous. */
static void fetch(struct context *context, const struct message *message,
		  const struct recv_desc *recv_desc)
{
	const struct am_rts *rts = &message->rts;
	const struct unpacker *unpacker = &recv_desc->unpacker;
	struct rma_transfer transfer = {
		.peer = message->from->peer,
		.local = unpacker->to,
		.remote = source_of(message),
		.bytes = rts->bytes,
		.events = { .cookie = recv_desc->cookie, .remote_fn = recv_desc->done_fn },
		.types = { unpacker->type },
		.call = receive_call,
	};
	/* The program's own function gets a copy: a region is not ordinary memory. */
	uint32_t hopes = (unpacker->calls_program ? 0 : MU_MAY_MAP) | MU_MAY_RING |
			 (unpacker->combine ? MU_COMBINES : MU_PEER_MAY_MAP);

	if (unlikely(mu_gpu))
		hopes = hopes_with_devices(message, &transfer.local, hopes);
	for (;;) {
		enum mu_protocol protocol = transfer_protocol(&transfer, hopes);

		switch (protocol) {
		case MU_DEVICE_IPC:
			if (fetch_imported(context, message, recv_desc, &transfer))
				return;
			hopes &= ~MU_MAY_IMPORT;
			break;
		case MU_SPLIT_COPY:
		case MU_MAPPED_COPY:
			if (fetch_mapped(context, message, recv_desc, &transfer, protocol))
				return;
			hopes &= ~MU_MAY_MAP;
			break;
		case MU_PINNED_BOUNCE:
			message->receipt->pinned = mu_gpu->queue_get(mu_gpu_of(&transfer.local),
								     true);
			hopes &= ~MU_MAY_STAGE;
			if (!message->receipt->pinned)
				break;
			__attribute__((fallthrough));
		case MU_BOUNCE:
			transfer_log(&transfer, protocol);
			receipt_save(message, recv_desc)->fetched = 0;
			fetch_chunk(context, message->receipt);
			return;
		case MU_DOORBELL:
			if (transfer_by_doorbell(&transfer, MU_READ)) {
				complete_receive(context, message, recv_desc, PAMI_SUCCESS);
				return;
			}
			hopes &= ~MU_MAY_RING;
			break;
		default: /* transfer_fetch() tries RDMA, and streams otherwise */
			ask_sender(context, message, recv_desc, &transfer);
			return;
		}
	}
}

void receive_into(struct context *context, const struct message *message,
		  const struct recv_desc *recv_desc)
{
	size_t bytes = message->rts.bytes;

	if (bytes && recv_desc->unpacker.type && !message->data) {
		fetch(context, message, recv_desc);
		return;
	}
	unpack_bytes(&recv_desc->unpacker, 0, mu_iter_of(message->data), bytes);
	complete_receive(context, message, recv_desc, PAMI_SUCCESS);
}

const struct pami_type *receive_iter(const pami_recv_t *recv, size_t bytes, struct mu_iter *iter,
				     const char *call)
{
	/* Handlers that assign the whole struct leave the type NULL, and mean bytes. */
	const struct pami_type *type = recv->type ? datatype_of(recv->type, call) : byte_type();

	if (!type || !datatype_can_hold(type, recv->addr, bytes, "the handler's addr", call))
		return NULL;
	*iter = datatype_iter(type, address_of(recv->addr), recv->offset);
	if (bytes)
		mu_gpu_mark(iter);
	return type;
}

void receive_as_told(struct context *context, const struct message *message,
		     const pami_recv_t *recv)
{
	struct recv_desc recv_desc = { .done_fn = recv->local_fn, .cookie = recv->cookie };
	size_t bytes = message->rts.bytes;
	struct unpacker *unpacker = &recv_desc.unpacker;

	if (bytes && recv->data_fn != PAMI_DATA_NOOP) {
		unpacker->type = receive_iter(recv, bytes, &unpacker->to, receive_call);
		if (!unpacker->type ||
		    !unpacker_set_function(unpacker, recv->data_fn, recv->data_cookie,
					   unpacker->type, bytes, receive_call)) {
			complete_receive(context, message, &recv_desc, PAMI_INVAL);
			return;
		}
	}
	receive_into(context, message, &recv_desc);
}

/* A running call of a point-to-point handler, where PAMIX_Message_keep() finds the message. */
struct handler_call {
	pami_recv_t recv;
	const struct message *message;
	bool kept;
};

static _Thread_local struct handler_call *current_invocation;

void receive_via_handler(struct context *context, const struct message *message)
{
	struct dispatch dispatch = context->dispatch[message->dispatch];
	struct handler_call invocation = { RECV_PRESET, message, false },
			    *outer = current_invocation;
	pami_recv_t *recv = &invocation.recv;

	current_invocation = &invocation;
	dispatch.handler(context, dispatch.cookie, message->header, message->header_bytes, NULL,
			 message->rts.bytes, message->from->peer->endpoint, recv);
	current_invocation = outer;
	if (invocation.kept)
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
	struct handler_call *invocation = current_invocation;
	struct saved_message *saved;

	if (!invocation || recv != &invocation->recv || invocation->kept)
		return invalid(__func__, "recv is not that of a running handler");
	if (!handle)
		return invalid(__func__, "message is NULL");
	saved = message_save(invocation->message);
	if (!saved)
		return refuse(PAMI_ENOMEM, __func__, "out of memory");
	invocation->kept = true;
	*handle = (pamix_message_t)saved;
	return PAMI_SUCCESS;
}

pami_result_t PAMIX_Message_receive(pami_context_t handle, pamix_message_t kept,
				    const pami_recv_t *recv, size_t bytes)
{
	struct context *context = context_of(handle, __func__);
	struct saved_message *saved = (struct saved_message *)kept;

	if (!context)
		return PAMI_INVAL;
	if (!saved || saved->message.from->peer->unit != &context->unit)
		return invalid(__func__, "%p is not a message of this context", (void *)kept);
	if (bytes > saved->message.rts.bytes)
		return invalid(__func__, "%zu bytes are more than the message has", bytes);
	saved->message.rts.bytes = recv ? bytes : 0;
	receive_as_told(context, &saved->message, recv ?: &RECV_PRESET);
	free(saved);
	return PAMI_SUCCESS;
}
