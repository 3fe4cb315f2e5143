// SPDX-License-Identifier: MIT
/* Sending active messages. */
#include <errno.h>
#include <stdlib.h>

#include "lib/mu/protocol.h"
#include "lib/mu/xfer/inject.h"
#include "lib/pami/p2p/message.h"

_Static_assert(IMMEDIATE_MAX + sizeof(struct am_rts) <= MU_PACKET_MAX_BYTES, "packet too small");

static always_inline bool lacks_base(const struct iovec *vector)
{
	return vector->iov_len && unlikely(!vector->iov_base);
}

static bool fits_a_packet(size_t header_bytes, size_t data_bytes)
{
	size_t limit = mu_node.settings.immediate_max;

	return header_bytes <= limit && data_bytes <= limit - header_bytes;
}

static bool is_immediate(const pami_send_immediate_t *send)
{
	return fits_a_packet(send->header.iov_len, send->data.iov_len);
}

/* Writes a one-slot message to a lane. On false, the general path sends it or reports the error. */
static always_inline bool write_in_one_slot(struct context *context,
					    const pami_send_immediate_t *send)
{
	struct mu_peer *peer;

	if (unlikely(send->dispatch >= NR_DISPATCH_IDS ||
		     !context->dispatch[send->dispatch].handler || lacks_base(&send->header) ||
		     (send->data.iov_len && !mu_is_plain(send->data.iov_base))))
		return false;
	peer = context->unit.last_dest;
	if (!peer || peer->endpoint != send->dest)
		peer = mu_peer_find(&context->unit, send->dest);
	if (unlikely(!peer || !mu_has_free_slot(peer) ||
		     !mu_fits_a_slot(send->header.iov_len, send->data.iov_len)))
		return false;
	mu_send_small(peer, send->dispatch, send->header.iov_base, send->header.iov_len,
		      send->data.iov_base, send->data.iov_len);
	return true;
}

/* Checks every argument but the data, and finds the peer. */
static pami_result_t check_send(pami_context_t handle, const pami_send_immediate_t *send,
				struct mu_peer **peer, const char *call)
{
	if (!send)
		return invalid(call, "parameters is NULL");
	if (!context_of(handle, call) || !dispatch_of(handle, send->dispatch, call))
		return PAMI_INVAL;
	if (lacks_base(&send->header))
		return invalid(call, "header has a length and a NULL base");
	return context_peer(handle, send->dest, peer, call);
}

static pami_result_t refuse_data(const char *call)
{
	return invalid(call, "data has a length and a NULL base");
}

static struct mu_packet packet_of(uint8_t dispatch, const struct iovec *header, const void *data,
				  size_t bytes)
{
	return (struct mu_packet){
		.label = mu_label(MU_PACKET_MESSAGE, dispatch, header->iov_len, bytes),
		.header = header->iov_base,
		.data = data,
	};
}

static always_inline pami_result_t send_packet(struct context *context, struct mu_peer *peer,
					       const pami_send_immediate_t *send, const void *data,
					       const char *call)
{
	struct mu_packet packet = packet_of(send->dispatch, &send->header, data,
					    send->data.iov_len);

	if (mu_flow_try_write(&peer->flows[MU_FLOW_MESSAGES], MU_ROLE_OWNER, &packet))
		return PAMI_SUCCESS;
	if (context->dispatch[send->dispatch].hints.queue_immediate == PAMI_HINT_DISABLE &&
	    mu_peer_presence(peer) == MU_PRESENT)
		return refuse(PAMI_EAGAIN, call,
			      "no room at task %u, and queue_immediate is disabled",
			      mu_peer_task(peer));
	if (mu_inject_packet(&peer->flows[MU_FLOW_MESSAGES], &packet, MU_DATA_TRANSIENT, NULL) < 0)
		return result_of(-ENOMEM, call);
	return PAMI_SUCCESS;
}

static noinline pami_result_t send_from_any_memory(struct context *context, struct mu_peer *peer,
						   const pami_send_immediate_t *send,
						   const char *call)
{
	struct mu_iter data = mu_iter_of(send->data.iov_base);
	uint8_t copy[IMMEDIATE_MAX];

	if (!mu_gpu_mark(&data))
		return send_packet(context, peer, send, send->data.iov_base, call);
	mu_iter_copy(mu_iter_of(copy), data, send->data.iov_len);
	return send_packet(context, peer, send, copy, call);
}

static noinline pami_result_t send_immediate(struct context *context,
					     const pami_send_immediate_t *send, const char *call)
{
	struct mu_peer *peer;
	pami_result_t result = check_send(context, send, &peer, call);

	if (result != PAMI_SUCCESS)
		return result;
	if (lacks_base(&send->data))
		return refuse_data(call);
	if (!is_immediate(send))
		return invalid(call, "header and data of %zu and %zu bytes exceed the limit of %u",
			       send->header.iov_len, send->data.iov_len,
			       mu_node.settings.immediate_max);
	if (unlikely(mu_gpu) && send->data.iov_len)
		return send_from_any_memory(context, peer, send, call);
	return send_packet(context, peer, send, send->data.iov_base, call);
}

pami_result_t PAMI_Send_immediate(pami_context_t context, pami_send_immediate_t *parameters)
{
	if (likely(context && parameters && write_in_one_slot(context, parameters)))
		return PAMI_SUCCESS;
	return send_immediate(context, parameters, __func__);
}

/* The ack is asked for in the same packet: a receiver may exit right after its handler. */
static int start_eager(struct context *context, struct mu_peer *peer, struct pami_op *op,
		       const struct outgoing *message)
{
	/* Here the header is joined to an ack's address, and typed data is packed. */
	uint64_t space[2 + IMMEDIATE_MAX / sizeof(uint64_t)];
	struct mu_counter *sent = operation_await(op, &op->local, 1);
	struct mu_packet packet = packet_of(message->dispatch, &message->header,
					    mu_iter_start(&message->data), message->bytes);
	int result;

	if (op->remote_fn) {
		space[0] = address_of(operation_await(op, &op->remote, 1));
		if (message->header.iov_len)
			memcpy(space + 1, message->header.iov_base, message->header.iov_len);
		packet.header = space;
		packet.label.kind = PACKET_ACKED;
		packet.label.header_bytes += sizeof(space[0]);
	}
	if (message->data.shape) {
		packet.data = (char *)space + mu_padded(packet.label.header_bytes);
		mu_iter_copy(mu_iter_of(packet.data), message->data, message->bytes);
	}
	result = mu_inject_packet(&peer->flows[MU_FLOW_MESSAGES], &packet,
				  message->data.shape || message->copies ? MU_DATA_TRANSIENT :
									   MU_DATA_STABLE,
				  sent);
	if (result == MU_EXECUTED)
		event_done(context, &op->local);
	return result;
}

static int send_long_header(struct mu_peer *peer, const struct iovec *header)
{
	struct header_part part = { .total_bytes = header->iov_len };

	while (part.offset < part.total_bytes) {
		size_t bytes = min_size(part.total_bytes - part.offset, IMMEDIATE_MAX);
		struct mu_packet packet = {
			.label = mu_label(PACKET_HEADER_PART, 0, sizeof(part), bytes),
			.header = &part,
			.data = (const char *)header->iov_base + part.offset,
		};

		if (mu_inject_packet(&peer->flows[MU_FLOW_MESSAGES], &packet, MU_DATA_TRANSIENT,
				     NULL) < 0)
			return -ENOMEM;
		part.offset += bytes;
	}
	return 0;
}

struct shaped_rts {
	struct am_rts rts;
	uint8_t shape_and_key[sizeof(union mu_partial_shape) + sizeof(struct gpu_key)];
};

/* Puts the key of a source on a device after its shape of @bytes. Returns the key's size. */
static noinline size_t add_key(struct shaped_rts *to, size_t bytes, const struct mu_iter *data)
{
	struct gpu_key key = { 0 };
	uint64_t start, length;

	if (mu_gpu_of(data) && mu_iter_bounds(data, to->rts.bytes, &start, &length))
		softmu_gpu_export(start, length, &key);
	to->rts.key_bytes = key.bytes ? sizeof(key) : 0;
	memcpy(to->shape_and_key + bytes, &key, to->rts.key_bytes);
	return to->rts.key_bytes;
}

/*
 * Describes the source in the RTS, and returns the RTS's size. A small shape is included if it fits
 * in @space, so that a receiver which maps the data can read it.
 */
static size_t describe_data(struct shaped_rts *to, const struct mu_iter *data, size_t space,
			    const struct mu_peer *peer)
{
	size_t bytes;

	if (!data->shape) {
		to->rts.source = address_of(mu_iter_start(data));
		return CONTIG_RTS_BYTES;
	}
	to->rts.source = data->base;
	to->rts.source_offset = data->offset;
	to->rts.source_shape = address_of(data->shape);
	bytes = mu_shape_bytes(data->shape->nr_runs);
	if (!mu_shape_is_small(data->shape) || bytes > space)
		return sizeof(to->rts);
	memcpy(to->shape_and_key, data->shape, bytes);
	if (unlikely(mu_gpu) && to->rts.bytes && bytes + sizeof(struct gpu_key) <= space &&
	    !peer->wire && mu_peer_task(peer) != mu_node.job.task)
		bytes += add_key(to, bytes, data);
	return sizeof(to->rts) + bytes;
}

static int start_rendezvous(struct mu_peer *peer, struct pami_op *op,
			    const struct outgoing *message)
{
	bool long_header = message->header.iov_len > IMMEDIATE_MAX;
	size_t header_bytes = long_header ? 0 : message->header.iov_len;
	struct shaped_rts head;
	struct mu_packet packet = { .header = &head, .data = message->header.iov_base };
	int result = long_header ? send_long_header(peer, &message->header) : 0;

	head.rts = (struct am_rts){
		.bytes = message->bytes,
		.sent_counter = address_of(operation_await(op, &op->local, 1)),
		.ack_counter = address_of(operation_await(op, &op->remote, 1)),
		.long_header_bytes = message->header.iov_len - header_bytes,
	};
	packet.label =
		mu_label(PACKET_RTS, message->dispatch,
			 describe_data(&head, &message->data, IMMEDIATE_MAX - header_bytes, peer),
			 header_bytes);
	if (result < 0)
		return result;
	mu_track_rma(&peer->outstanding_reads, &op->local.counter);
	result = mu_inject_packet(&peer->flows[MU_FLOW_MESSAGES], &packet, MU_DATA_STABLE, NULL);
	if (result < 0)
		atomic_sub(&peer->outstanding_reads, 1);
	return result;
}

static enum mu_protocol protocol_for(const struct outgoing *message)
{
	bool fits = fits_a_packet(message->header.iov_len, message->bytes);

	return mu_protocol_for(message->bytes, MU_SENDS |
						       (message->rendezvous ? 0 : MU_ENDS_EARLY) |
						       (fits ? MU_FITS_PACKET : 0));
}

int outgoing_send(struct context *context, struct mu_peer *peer, const struct outgoing *message,
		  const char *call)
{
	struct pami_op *op = operation_start(context, peer, message->events, call);
	int result;

	if (!op)
		return -ENOMEM;
	op->types[0] = datatype_get(message->type);
	if (protocol_for(message) == MU_EAGER) {
		result = start_eager(context, peer, op, message);
	} else {
		mu_log_protocol(MU_RENDEZVOUS, "a send", message->bytes, mu_peer_task(peer));
		result = start_rendezvous(peer, op, message);
	}
	if (result < 0) {
		operation_put(context, op);
		return result;
	}
	op->scratch = message->scratch;
	/* The receiver may be computing, and we may be too: its engine must be awake to see that. */
	if (context->unit.pending && peer->pages)
		mu_wake_engine_if_asleep(mu_local_rank(mu_peer_task(peer)));
	return 0;
}

/* As check_send(), for the calls that take long messages too. */
static pami_result_t check_any_length(struct context *context, const pami_send_immediate_t *send,
				      struct mu_peer **peer, const char *call)
{
	pami_result_t result = check_send(context, send, peer, call);
	pami_dispatch_hint_t hints;

	if (result != PAMI_SUCCESS || is_immediate(send))
		return result;
	hints = context->dispatch[send->dispatch].hints;
	if (hints.recv_immediate == PAMI_HINT_ENABLE)
		return invalid(call,
			       "dispatch id %zu enables recv_immediate, whose limit is %u bytes",
			       send->dispatch, mu_node.settings.immediate_max);
	if (hints.long_header == PAMI_HINT_DISABLE && !fits_a_packet(send->header.iov_len, 0))
		return invalid(call,
			       "dispatch id %zu disables long_header, and this one has %zu bytes",
			       send->dispatch, send->header.iov_len);
	return PAMI_SUCCESS;
}

static struct outgoing outgoing_of(const pami_send_immediate_t *send, pami_send_event_t events)
{
	return (struct outgoing){
		.dispatch = send->dispatch,
		.header = send->header,
		.data = mu_iter_of(send->data.iov_base),
		.bytes = send->data.iov_len,
		.events = events,
	};
}

static noinline pami_result_t check_and_send(struct context *context, const pami_send_t *parameters,
					     const char *call)
{
	const pami_send_immediate_t *send = parameters ? &parameters->send : NULL;
	struct outgoing message;
	struct mu_peer *peer;
	pami_result_t result = check_any_length(context, send, &peer, call);

	if (result != PAMI_SUCCESS)
		return result;
	if (lacks_base(&send->data))
		return refuse_data(call);
	message = outgoing_of(send, parameters->events);
	if (message.bytes)
		mu_gpu_mark(&message.data);
	return outgoing_send(context, peer, &message, call) ? result_of(-ENOMEM, call) :
							      PAMI_SUCCESS;
}

pami_result_t PAMI_Send(pami_context_t handle, pami_send_t *parameters)
{
	struct context *context = handle;

	/* With an operation on the free list, nothing can fail once the packet has gone. */
	if (unlikely(!context || !parameters || parameters->events.remote_fn ||
		     !context->free_ops || !write_in_one_slot(context, &parameters->send)))
		return check_and_send(context, parameters, __func__);
	if (parameters->events.local_fn)
		operation_done(context, operation_get(context, parameters->events.local_fn, NULL,
						      parameters->events.cookie));
	return PAMI_SUCCESS;
}

/* Applies the data function now: the engine may read the data, and it never calls the program. */
static pami_result_t pack_through(struct outgoing *message, pami_data_function fn, void *cookie,
				  const char *call)
{
	struct unpacker unpacker = { .type = byte_type() };

	if (data_function_is_predefined(fn))
		return invalid(call, "%s has nothing to combine with at the sender",
			       data_function_name(fn));
	if (!unpacker_set_function(&unpacker, fn, cookie, message->type, message->bytes, call))
		return PAMI_INVAL;
	message->scratch = calloc(1, message->bytes);
	if (!message->scratch)
		return refuse(PAMI_ENOMEM, call, "out of memory");
	unpacker.to = mu_iter_of(message->scratch);
	unpack_bytes(&unpacker, 0, message->data, message->bytes);
	message->data = unpacker.to;
	return PAMI_SUCCESS;
}

static pami_result_t send_typed(pami_context_t context, const pami_send_typed_t *parameters,
				bool rendezvous, const char *call)
{
	const pami_send_immediate_t *send = parameters ? &parameters->send : NULL;
	struct outgoing message;
	struct mu_peer *peer;
	pami_result_t result = check_any_length(context, send, &peer, call);

	if (result != PAMI_SUCCESS)
		return result;
	message = outgoing_of(send, parameters->events);
	message.rendezvous = rendezvous;
	message.type = datatype_of(parameters->typed.type, call);
	if (!message.type ||
	    !datatype_can_hold(message.type, send->data.iov_base, message.bytes, "data", call))
		return PAMI_INVAL;
	message.data = datatype_iter(message.type, message.data.base, parameters->typed.offset);
	if (message.bytes)
		mu_gpu_mark(&message.data);
	if (message.bytes && parameters->typed.data_fn != PAMI_DATA_COPY)
		result = pack_through(&message, parameters->typed.data_fn,
				      parameters->typed.data_cookie, call);
	if (result != PAMI_SUCCESS || !outgoing_send(context, peer, &message, call))
		return result;
	free(message.scratch);
	return result_of(-ENOMEM, call);
}

pami_result_t PAMI_Send_typed(pami_context_t context, pami_send_typed_t *parameters)
{
	return send_typed(context, parameters, false, __func__);
}

pami_result_t PAMIX_Send_envelope(pami_context_t context, pami_send_typed_t *parameters)
{
	return send_typed(context, parameters, true, __func__);
}
