// SPDX-License-Identifier: MIT
#include "lib/pami/transfer.h"

#include <errno.h>

#include "lib/mu/inject.h"
#include "lib/mu/service.h"

/* The remote memory, if plain loads and stores reach it. */
static void *reach(const struct transfer *transfer)
{
	return mu_peer_task(transfer->peer) == mu_node.job.task ? pointer_to(transfer->remote) : NULL;
}

/* Has the callbacks run for work that the caller is about to do on the spot. */
static int complete_at_once(struct context *context, const pami_send_event_t *events)
{
	struct operation *op;

	if (!events->local_fn && !events->remote_fn)
		return 0;
	op = operation_get(context, events->local_fn, events->remote_fn, events->cookie);
	if (!op)
		return -ENOMEM;
	operation_done(context, op);
	return 0;
}

static int copy_at_once(struct context *context, const struct transfer *transfer, void *to,
			const void *from)
{
	int err = complete_at_once(context, &transfer->events);

	if (!err && transfer->bytes)
		mu_copy(to, from, transfer->bytes);
	return err;
}

static struct operation *start(struct context *context, const struct transfer *transfer)
{
	return operation_start(context, transfer->peer, transfer->events, transfer->call);
}

/* Deals with what mu_inject() said of an operation's request. */
static int injected(struct context *context, struct operation *op, int result)
{
	if (result < 0) {
		operation_put(context, op);
		return result;
	}
	if (result == MU_EXECUTED && op->awaited & EVENT_LOCAL)
		event_done(context, &op->local);
	return 0;
}

static struct mu_flow *requests_of(const struct transfer *transfer)
{
	return &transfer->peer->flows[MU_FLOW_REQUESTS];
}

int transfer_put(struct context *context, const struct transfer *transfer)
{
	struct mu_descriptor descriptor = { .kind = MU_DESCRIPTOR_DIRECT_PUT };
	void *mapped = reach(transfer);
	struct operation *op;

	if (mapped || !transfer->bytes)
		return copy_at_once(context, transfer, mapped, transfer->local);
	op = start(context, transfer);
	if (!op)
		return -ENOMEM;
	descriptor.sent_counter = address_of(operation_await(op, &op->local, 1));
	descriptor.put.source = address_of(transfer->local);
	descriptor.put.target = transfer->remote;
	descriptor.put.bytes = transfer->bytes;
	/* A fence needs no ack: it watches the target's FIFO. */
	if (op->remote_fn)
		descriptor.put.ack_counter = address_of(operation_await(op, &op->remote, 1));
	return injected(context, op, mu_inject(requests_of(transfer), &descriptor, MU_DATA_STAYS));
}

int transfer_fetch(struct context *context, const struct transfer *transfer, uint64_t sent_counter,
		   uint64_t ack_counter)
{
	struct mu_descriptor reply = {
		.kind = MU_DESCRIPTOR_DIRECT_PUT,
		.dest = context->unit.endpoint,
		.sent_counter = sent_counter,
		.put = { transfer->remote, address_of(transfer->local), transfer->bytes,
			 .ack_counter = ack_counter },
	};
	struct mu_descriptor request = {
		.kind = MU_DESCRIPTOR_REMOTE_GET,
		.get = { .descriptors = address_of(&reply), .count = 1 },
	};
	struct operation *op = start(context, transfer);
	int err;

	if (!op)
		return -ENOMEM;
	reply.put.reception_counter = address_of(operation_await(op, &op->remote, transfer->bytes));
	err = injected(context, op, mu_inject(requests_of(transfer), &request, MU_DATA_STAYS));
	if (!err)
		op->scratch = transfer->scratch;
	return err;
}

int transfer_get(struct context *context, const struct transfer *transfer)
{
	const void *mapped = reach(transfer);

	if (mapped || !transfer->bytes)
		return copy_at_once(context, transfer, transfer->local, mapped);
	return transfer_fetch(context, transfer, 0, 0);
}

int transfer_atomic(struct context *context, const struct transfer *transfer,
		    struct mu_service_atomic *request)
{
	struct mu_packet packet = { mu_label(MU_SERVICE_ATOMIC, 0, sizeof(*request), 0), request, NULL };
	void *mapped = reach(transfer);
	struct mu_counter *sent = NULL;
	struct operation *op;
	uint64_t unwanted;

	if (mapped) {
		int err = complete_at_once(context, &transfer->events);

		if (!err)
			mu_apply_atomic(request, mapped, transfer->local ? transfer->local : &unwanted);
		return err;
	}
	op = start(context, transfer);
	if (!op)
		return -ENOMEM;
	request->target = transfer->remote;
	request->result = address_of(transfer->local);
	if (transfer->local || op->remote_fn)
		request->counter = address_of(operation_await(op, &op->remote, request->bytes));
	else
		sent = operation_await(op, &op->local, 1);
	return injected(context, op,
			mu_inject_packet(requests_of(transfer), &packet, MU_DATA_GOES, sent));
}
