// SPDX-License-Identifier: MIT
/* Registering handlers, and bringing each message to its handler. */
#include <stdlib.h>

#include "lib/pami/p2p/receipt.h"

static pami_result_t check_hints(pami_dispatch_hint_t hints, const char *call)
{
	const unsigned int all[] = {
		hints.multicontext,	 hints.long_header,	      hints.recv_contiguous,
		hints.recv_copy,	 hints.recv_immediate,	      hints.consistency,
		hints.buffer_registered, hints.remote_async_progress, hints.use_rdma,
		hints.use_shmem,	 hints.queue_immediate,
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i] == PAMI_HINT_INVALID)
			return invalid(call, "a hint is PAMI_HINT_INVALID: clear the struct first");
	if (hints.buffer_registered == PAMI_HINT_ENABLE && hints.use_rdma == PAMI_HINT_DISABLE)
		return invalid(call, "buffer_registered is enabled while use_rdma is disabled");
	if (hints.use_rdma == PAMI_HINT_ENABLE)
		return invalid(call, "use_rdma cannot be promised: short messages are copied");
	if (hints.remote_async_progress == PAMI_HINT_ENABLE)
		return invalid(
			call, "remote_async_progress cannot be promised: handlers need an advance");
	return PAMI_SUCCESS;
}

static bool is_dispatch_id(pami_context_t handle, size_t id, const char *call)
{
	if (!context_of(handle, call))
		return false;
	return id < NR_PROGRAM_IDS ||
	       refuse(false, call, "dispatch id %zu is above the limit of %d", id,
		      NR_PROGRAM_IDS - 1);
}

pami_result_t PAMI_Dispatch_set(pami_context_t handle, size_t id,
				pami_dispatch_callback_function fn, void *cookie,
				pami_dispatch_hint_t hints)
{
	struct context *context = handle;

	if (!is_dispatch_id(handle, id, __func__) || check_hints(hints, __func__) != PAMI_SUCCESS)
		return PAMI_INVAL;
	if (!fn.p2p)
		return invalid(__func__, "the handler is NULL");
	context->dispatch[id] = (struct dispatch){
		.handler = fn.p2p,
		.immediate = hints.recv_immediate == PAMI_HINT_DISABLE ? NULL : fn.p2p,
		.cookie = cookie,
		.hints = hints,
	};
	context->deferred |= DEFERRED_REPLAY;
	return PAMI_SUCCESS;
}

const struct dispatch *dispatch_of(pami_context_t handle, size_t id, const char *call)
{
	struct context *context = handle;

	if (!is_dispatch_id(handle, id, call))
		return NULL;
	if (!context->dispatch[id].handler)
		return refuse(NULL, call, "dispatch id %zu is not registered on this context", id);
	return &context->dispatch[id];
}

/*
 * A message waits for its handler, and behind its sender's earlier messages for the same id. It
 * waits behind those for other ids only if consistency is asked for: the program may be waiting for
 * this message before it registers the other id.
 */
static bool must_wait(const struct context *context, const struct message *message)
{
	const struct dispatch *dispatch = &context->dispatch[message->dispatch];
	const uint64_t *saved = message->from->unexpected_ids;
	uint64_t any = 0;

	if (!dispatch->handler || saved[message->dispatch / 64] >> message->dispatch % 64 & 1)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(message->from->unexpected_ids); i++)
		any |= saved[i];
	return any && dispatch->hints.consistency == PAMI_HINT_ENABLE;
}

static void add_unexpected(struct context *context, struct saved_message *saved)
{
	uint32_t id = saved->message.dispatch;

	saved->message.from->unexpected_ids[id / 64] |= UINT64_C(1) << id % 64;
	queue_add(&context->unexpected, &saved->node);
}

struct saved_message *message_save(const struct message *message)
{
	size_t data_offset = (message->header_bytes + 15) & ~(size_t)15;
	size_t data_bytes = message->data ? message->rts.bytes : 0;
	size_t shape_bytes = message->source_key ? mu_shape_size(message->source_shape) : 0;
	struct saved_message *saved = malloc(sizeof(*saved) + data_offset + data_bytes +
					     shape_bytes + message->rts.key_bytes);
	uint8_t *rest;

	if (!saved)
		return NULL;
	saved->message = *message;
	saved->message.source_shape = NULL;
	saved->message.header = memcpy(saved->payload, message->header, message->header_bytes);
	rest = saved->payload + data_offset;
	if (message->data) {
		saved->message.data = memcpy(rest, message->data, data_bytes);
	} else if (message->source_key) {
		saved->message.source_shape = memcpy(rest, message->source_shape, shape_bytes);
		saved->message.source_key = memcpy(rest + shape_bytes, message->source_key,
						   message->rts.key_bytes);
	}
	return saved;
}

static void deliver(struct context *context, const struct message *message)
{
	const struct dispatch *dispatch = &context->dispatch[message->dispatch];

	if (!message->data || !dispatch->immediate) {
		receive_via_handler(context, message);
		return;
	}
	dispatch->immediate(context, dispatch->cookie, message->header, message->header_bytes,
			    message->data, message->rts.bytes, message->from->peer->endpoint, NULL);
	message_acknowledge(message);
}

bool dispatch_replay(struct context *context)
{
	struct queue waiting = queue_take(&context->unexpected);
	bool delivered = false;

	for (struct slist_node *node = waiting.first; node; node = node->next) {
		struct peer_state *from =
			container_of(node, struct saved_message, node)->message.from;

		memset(from->unexpected_ids, 0, sizeof(from->unexpected_ids));
	}
	while (waiting.first) {
		struct saved_message *saved = container_of(queue_pop(&waiting),
							   struct saved_message, node);

		if (must_wait(context, &saved->message)) {
			add_unexpected(context, saved);
			continue;
		}
		deliver(context, &saved->message);
		free(saved);
		delivered = true;
	}
	return delivered;
}

static bool receive_header_part(struct peer_state *from, const struct mu_packet *packet)
{
	const struct header_part *part = packet->header;

	if (!part->offset) {
		free(from->long_header);
		from->long_header = malloc(part->total_bytes);
	}
	if (!from->long_header)
		return false;
	memcpy(from->long_header + part->offset, packet->data, packet->label.data_bytes);
	return true;
}

static struct message message_in(const struct mu_packet *packet, struct peer_state *from)
{
	struct message message = {
		.from = from,
		.dispatch = packet->label.dispatch,
		.header = packet->header,
		.header_bytes = packet->label.header_bytes,
		.data = packet->data,
		.rts.bytes = packet->label.data_bytes,
	};

	if (packet->label.kind == PACKET_ACKED) {
		message.rts.ack_counter = *(const uint64_t *)packet->header;
		message.header = (const uint64_t *)packet->header + 1;
		message.header_bytes -= sizeof(uint64_t);
	} else if (packet->label.kind == PACKET_RTS) {
		if (packet->label.header_bytes == CONTIG_RTS_BYTES)
			memcpy(&message.rts, packet->header, CONTIG_RTS_BYTES);
		else
			memcpy(&message.rts, packet->header, sizeof(message.rts));
		if (packet->label.header_bytes > sizeof(message.rts))
			message.source_shape =
				(const void *)((const struct am_rts *)packet->header + 1);
		if (message.rts.key_bytes)
			message.source_key = (const void *)((const char *)message.source_shape +
							    mu_shape_size(message.source_shape));
		message.header = message.rts.long_header_bytes ? from->long_header : packet->data;
		message.header_bytes = message.rts.long_header_bytes + packet->label.data_bytes;
		message.data = NULL;
	}
	return message;
}

/* Returns false for lack of memory. */
static bool route_message(struct context *context, const struct message *message)
{
	struct saved_message *saved;

	if (message->dispatch == DISPATCH_COLL_MSG)
		return coll_msg_receive(context, message);
	if (message->dispatch == DISPATCH_INVITATION)
		return am_member_receive(context, message);
	if (message->dispatch == DISPATCH_CONTRIBUTION)
		return am_root_receive(message);
	if (!must_wait(context, message)) {
		deliver(context, message);
		return true;
	}
	saved = message_save(message);
	if (saved)
		add_unexpected(context, saved);
	return saved;
}

/* A member may answer an invitation with a contribution. */
static bool needs_receipt(const struct mu_packet *packet)
{
	return packet->label.kind != MU_PACKET_MESSAGE ||
	       packet->label.dispatch == DISPATCH_INVITATION;
}

static bool receive_packet(struct context *context, const struct mu_packet *packet, uint32_t origin)
{
	struct mu_peer *peer = mu_peer_get(&context->unit, origin);
	struct peer_state *from = peer ? peer_state_of(peer) : NULL;
	struct message message;

	if (!from)
		return false;
	if (packet->label.kind == PACKET_HEADER_PART)
		return receive_header_part(from, packet);
	message = message_in(packet, from);
	if (needs_receipt(packet)) {
		message.receipt = receipt_get(context, &message);
		if (!message.receipt)
			return false;
	}
	if (!route_message(context, &message)) {
		if (message.receipt)
			receipt_put(message.receipt);
		return false;
	}
	if (message.rts.long_header_bytes) {
		free(from->long_header);
		from->long_header = NULL;
	}
	return true;
}

bool dispatch_packet(struct context *context, const struct mu_packet *packet, uint32_t origin)
{
	if (likely(receive_packet(context, packet, origin)))
		return true;
	context_lacks_memory(context);
	return false;
}
