// SPDX-License-Identifier: MIT
#include "lib/pami/transfer.h"

#include "lib/mu/inject.h"

/* Below this, asking the peer to copy half costs more than it saves. */
#define MIN_SHARED_COPY_BYTES (64 << 10)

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

int transfer_put_indirect(struct context *context, const struct transfer *transfer)
{
	struct mu_descriptor descriptor = {
		.kind = MU_DESCRIPTOR_DIRECT_PUT,
		.flags = MU_DESCRIPTOR_F_SERVICE,
	};
	struct operation *op;

	if (transfer_by_doorbell(transfer, MU_WRITE)) {
		mu_peer_note_write(transfer->peer);
		return transfer_call_back(context, transfer);
	}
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
	mu_lend(&transfer->peer->fetches, &op->remote.counter);
	err = injected(context, op, mu_inject(requests_of(transfer), &request, MU_DATA_STAYS));
	if (err)
		atomic_sub(&transfer->peer->fetches, 1);
	else
		op->scratch = transfer->scratch;
	return err;
}

int transfer_get_indirect(struct context *context, const struct transfer *transfer)
{
	return transfer_by_doorbell(transfer, MU_READ) ? transfer_call_back(context, transfer) :
							 transfer_fetch(context, transfer, 0, 0);
}

static void count_down_at(struct mu_peer *peer, uint64_t counter, int64_t amount)
{
	struct mu_service_count count = { counter, amount };
	struct mu_packet packet = { mu_label(MU_SERVICE_COUNT, 0, sizeof(count), 0), &count, NULL };

	if (counter)
		mu_inject_packet(&peer->flows[MU_FLOW_REQUESTS], &packet, MU_DATA_GOES, NULL);
}

void transfer_count_down(struct mu_peer *peer, uint64_t sent_counter, uint64_t ack_counter,
			 int64_t amount)
{
	count_down_at(peer, sent_counter, amount);
	count_down_at(peer, ack_counter, amount);
}

/* Only a peer that may reach our buffer, and has a CPU to do it on, is any help. */
static bool is_worth_sharing(const struct transfer *transfer)
{
	struct mu_arena own = mu_arena_of(mu_node.job.task);

	return transfer->bytes >= MIN_SHARED_COPY_BYTES && !mu_node.yields &&
	       mu_peer_task(transfer->peer) != mu_node.job.task &&
	       mu_peer_presence(transfer->peer) == MU_PRESENT &&
	       (mu_node.backing->reaches_memory ||
		mu_arena_holds(&own, address_of(transfer->local), transfer->bytes));
}

bool transfer_share_copy(struct context *context, const struct transfer *transfer,
			 const void *source, uint64_t sent_counter, uint64_t ack_counter)
{
	size_t ours = transfer->bytes / 2 & -(size_t)MU_LINE_BYTES;
	struct transfer theirs = *transfer;
	bool shared;

	if (!is_worth_sharing(transfer))
		return false;
	theirs.local = (uint8_t *)transfer->local + ours;
	theirs.remote += ours;
	theirs.bytes -= ours;
	/* The peer's counters go up by one, so that each half can count them down. */
	transfer_count_down(transfer->peer, sent_counter, ack_counter, -1);
	shared = !transfer_fetch(context, &theirs, sent_counter, ack_counter);
	if (shared)
		mu_copy_attentively(&context->unit, transfer->local, source, ours);
	transfer_count_down(transfer->peer, sent_counter, ack_counter, 1);
	return shared;
}

int transfer_atomic_indirect(struct context *context, const struct transfer *transfer,
			     struct mu_service_atomic *request)
{
	struct mu_packet packet = { mu_label(MU_SERVICE_ATOMIC, 0, sizeof(*request), 0), request,
				    NULL };
	struct operation *op = start(context, transfer);
	struct mu_counter *sent = NULL;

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
