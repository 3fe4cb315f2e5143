// SPDX-License-Identifier: MIT
/* Sending active messages. */
#include <errno.h>

#include "lib/mu/inject.h"
#include "lib/pami/message.h"

_Static_assert(IMMEDIATE_MAX + sizeof(struct envelope) <= MU_PACKET_MAX_BYTES, "packet too small");

static always_inline bool lacks_base(const struct iovec *vector)
{
	return vector->iov_len && unlikely(!vector->iov_base);
}

static bool is_immediate(const pami_send_immediate_t *send)
{
	return send->header.iov_len <= IMMEDIATE_MAX &&
	       send->data.iov_len <= IMMEDIATE_MAX - send->header.iov_len;
}

/* Anything wrong or unusual is left to the general path, which has the words for it. */
static always_inline bool send_small(struct context *context, const pami_send_immediate_t *send)
{
	struct mu_peer *peer;

	if (unlikely(send->dispatch >= NR_DISPATCH_IDS ||
		     !context->dispatch[send->dispatch].handler || lacks_base(&send->header) ||
		     lacks_base(&send->data)))
		return false;
	peer = mu_peer_find(&context->unit, send->dest);
	return likely(peer) &&
	       mu_send_small(&context->unit, peer, send->dispatch, send->header.iov_base,
			     send->header.iov_len, send->data.iov_base, send->data.iov_len);
}

static pami_result_t check_send(pami_context_t handle, const pami_send_immediate_t *send,
				struct mu_peer **peer, const char *call)
{
	if (!send)
		return invalid(call, "parameters is NULL");
	if (!context_of(handle, call) || !dispatch_of(handle, send->dispatch, call))
		return PAMI_INVAL;
	if (lacks_base(&send->header) || lacks_base(&send->data))
		return invalid(call, "%s has a length and a NULL base",
			       lacks_base(&send->header) ? "header" : "data");
	return context_peer(handle, send->dest, peer, call);
}

static struct mu_packet packet_of(const pami_send_immediate_t *send)
{
	return (struct mu_packet){
		.label = mu_label(MU_PACKET_MESSAGE, send->dispatch, send->header.iov_len,
				  send->data.iov_len),
		.header = send->header.iov_base,
		.data = send->data.iov_base,
	};
}

static bool write_now(struct mu_peer *peer, const struct mu_packet *packet)
{
	struct mu_flow *flow = &peer->flows[MU_FLOW_MESSAGES];

	return mu_flow_is_idle(flow) && mu_flow_write(flow, MU_ROLE_OWNER, packet);
}

static noinline pami_result_t send_immediate(struct context *context,
					     const pami_send_immediate_t *send, const char *call)
{
	struct mu_packet packet;
	struct mu_peer *peer;
	pami_result_t result = check_send(context, send, &peer, call);

	if (result != PAMI_SUCCESS)
		return result;
	if (!is_immediate(send))
		return invalid(call, "header and data of %zu and %zu bytes exceed the limit of %d",
			       send->header.iov_len, send->data.iov_len, IMMEDIATE_MAX);
	packet = packet_of(send);
	if (write_now(peer, &packet))
		return PAMI_SUCCESS;
	if (context->dispatch[send->dispatch].hints.queue_immediate == PAMI_HINT_DISABLE &&
	    mu_peer_presence(peer) == MU_PRESENT)
		return refuse(PAMI_EAGAIN, call,
			      "no room at task %u, and queue_immediate is disabled",
			      mu_peer_task(peer));
	if (mu_inject_packet(&peer->flows[MU_FLOW_MESSAGES], &packet, MU_DATA_GOES, NULL) < 0)
		return result_of(-ENOMEM, call);
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Send_immediate(pami_context_t context, pami_send_immediate_t *parameters)
{
	if (likely(context && parameters && send_small(context, parameters)))
		return PAMI_SUCCESS;
	return send_immediate(context, parameters, __func__);
}

/* The ack is asked for in the same packet: a receiver may exit right after its handler. */
static int send_packet(struct context *context, struct mu_peer *peer, struct operation *op,
		       const pami_send_immediate_t *send)
{
	uint64_t header[1 + IMMEDIATE_MAX / sizeof(uint64_t)];
	struct mu_counter *sent = operation_await(op, &op->local, 1);
	struct mu_packet packet = packet_of(send);
	int result;

	if (op->remote_fn) {
		header[0] = address_of(operation_await(op, &op->remote, 1));
		if (send->header.iov_len)
			memcpy(header + 1, send->header.iov_base, send->header.iov_len);
		packet.header = header;
		packet.label.kind = PACKET_ACKED;
		packet.label.header_bytes += sizeof(header[0]);
	}
	result = mu_inject_packet(&peer->flows[MU_FLOW_MESSAGES], &packet, MU_DATA_STAYS, sent);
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

		if (mu_inject_packet(&peer->flows[MU_FLOW_MESSAGES], &packet, MU_DATA_GOES, NULL) <
		    0)
			return -ENOMEM;
		part.offset += bytes;
	}
	return 0;
}

static int send_envelope(struct mu_peer *peer, struct operation *op,
			 const pami_send_immediate_t *send)
{
	bool long_header = send->header.iov_len > IMMEDIATE_MAX;
	struct envelope envelope = {
		.source = address_of(send->data.iov_base),
		.bytes = send->data.iov_len,
		.sent_counter = address_of(operation_await(op, &op->local, 1)),
		.ack_counter = address_of(operation_await(op, &op->remote, 1)),
		.long_header_bytes = long_header ? send->header.iov_len : 0,
	};
	struct mu_packet packet = {
		.label = mu_label(PACKET_ENVELOPE, send->dispatch, sizeof(envelope),
				  long_header ? 0 : send->header.iov_len),
		.header = &envelope,
		.data = send->header.iov_base,
	};
	int result = long_header ? send_long_header(peer, &send->header) : 0;

	if (result < 0)
		return result;
	mu_lend(&peer->loans, &op->local.counter);
	result = mu_inject_packet(&peer->flows[MU_FLOW_MESSAGES], &packet, MU_DATA_STAYS, NULL);
	if (result < 0)
		atomic_sub(&peer->loans, 1);
	return result;
}

static pami_result_t check_long_send(const struct context *context,
				     const pami_send_immediate_t *send, const char *call)
{
	pami_dispatch_hint_t hints = context->dispatch[send->dispatch].hints;

	if (hints.recv_immediate == PAMI_HINT_ENABLE)
		return invalid(call,
			       "dispatch id %zu enables recv_immediate, whose limit is %d bytes",
			       send->dispatch, IMMEDIATE_MAX);
	if (hints.long_header == PAMI_HINT_DISABLE && send->header.iov_len > IMMEDIATE_MAX)
		return invalid(call,
			       "dispatch id %zu disables long_header, and this one has %zu bytes",
			       send->dispatch, send->header.iov_len);
	return PAMI_SUCCESS;
}

static noinline pami_result_t send_any(struct context *context, const pami_send_t *parameters,
				       const char *call)
{
	const pami_send_immediate_t *send = parameters ? &parameters->send : NULL;
	struct operation *op;
	struct mu_peer *peer;
	pami_result_t result = check_send(context, send, &peer, call);

	if (result == PAMI_SUCCESS && !is_immediate(send))
		result = check_long_send(context, send, call);
	if (result != PAMI_SUCCESS)
		return result;
	op = operation_start(context, peer, parameters->events, call);
	if (!op)
		return result_of(-ENOMEM, call);
	if ((is_immediate(send) ? send_packet(context, peer, op, send) :
				  send_envelope(peer, op, send)) >= 0)
		return PAMI_SUCCESS;
	operation_put(context, op);
	return result_of(-ENOMEM, call);
}

pami_result_t PAMI_Send(pami_context_t handle, pami_send_t *parameters)
{
	struct context *context = handle;

	/* With a spare operation at hand, nothing can fail once the packet has gone. */
	if (unlikely(!context || !parameters || parameters->events.remote_fn ||
		     !context->free_ops || !send_small(context, &parameters->send)))
		return send_any(context, parameters, __func__);
	if (parameters->events.local_fn)
		operation_done(context, operation_get(context, parameters->events.local_fn, NULL,
						      parameters->events.cookie));
	return PAMI_SUCCESS;
}
