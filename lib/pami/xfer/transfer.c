// SPDX-License-Identifier: MIT
/* Transfers that are not inline: unmapped or typed memory, and copies that both ends share. */
#include "lib/pami/xfer/transfer.h"

#include "lib/mu/xfer/inject.h"
#include "lib/mu/xfer/rdma.h"

static struct pami_op *start(struct context *context, const struct rma_transfer *transfer)
{
	struct pami_op *op = operation_start(context, transfer->peer, transfer->events,
					     transfer->call);

	for (size_t i = 0; op && i < ARRAY_SIZE(op->types); i++)
		op->types[i] = datatype_get(transfer->types[i]);
	return op;
}

/* Handles the @result of injecting an operation's request. */
static int injected(struct context *context, struct pami_op *op, int result)
{
	if (result < 0) {
		operation_put(context, op);
		return result;
	}
	if (result == MU_EXECUTED && op->awaited & EVENT_LOCAL)
		event_done(context, &op->local);
	return 0;
}

static struct mu_flow *requests_of(const struct rma_transfer *transfer)
{
	return &transfer->peer->flows[MU_FLOW_REQUESTS];
}

/* A move between contiguous buffers needs only a direct-put descriptor. */
static struct mu_descriptor descriptor_for(const struct mu_move *move, uint64_t sent_counter)
{
	return (struct mu_descriptor){
		.kind = MU_DESCRIPTOR_DIRECT_PUT,
		.flags = move->streams ? MU_DESCRIPTOR_F_SERVICE : 0,
		.sent_counter = sent_counter,
		.put = { address_of(mu_iter_start(&move->source)),
			 address_of(mu_iter_start(&move->target)), move->bytes,
			 move->reception_counter, move->ack_counter },
	};
}

static int inject(const struct rma_transfer *transfer, const struct mu_move *move,
		  uint64_t sent_counter)
{
	struct mu_flow *flow = requests_of(transfer);
	struct mu_descriptor put, get = {
		.kind = MU_DESCRIPTOR_REMOTE_GET,
		.get = { .descriptors = address_of(&put), .count = 1 },
	};

	if (move->exports_key || !transfer_is_contig(transfer))
		return mu_inject_move(flow, move, sent_counter);
	put = descriptor_for(move, move->is_get ? move->peer_sent_counter : sent_counter);
	put.dest = flow->peer->unit->endpoint; /* as a get's answer has it */
	return mu_inject(flow, move->is_get ? &get : &put, MU_DATA_STABLE);
}

/* Lets a peer on another node do the move by RDMA, if our buffer is worth registering. */
static bool export_key(struct pami_op *op, const struct rma_transfer *transfer,
		       struct mu_move *move)
{
	if (transfer_protocol(transfer, MU_MAY_REGISTER) != MU_RDMA ||
	    (!move->is_get && net_limits()->writes_only))
		return false;
	op->registration = mu_register(&transfer->local, transfer->bytes,
				       move->is_get ? MU_WRITE : MU_READ);
	move->exports_key = op->registration &&
			    net_memory_export_key(op->registration, mu_peer_task(transfer->peer),
						  mu_iter_start(&transfer->local), &move->key);
	return move->exports_key;
}

/* Injects an outstanding RMA: the peer needs our memory until the operation's remote event. */
static int inject_outstanding(struct context *context, struct pami_op *op,
			      const struct rma_transfer *transfer, const struct mu_move *move)
{
	int result;

	mu_track_rma(&transfer->peer->outstanding_writes, &op->remote.counter);
	result = inject(transfer, move, 0);
	if (result >= 0)
		return 0;
	atomic_sub(&transfer->peer->outstanding_writes, 1);
	operation_put(context, op);
	return result;
}

bool transfer_by_doorbell(const struct rma_transfer *transfer, enum mu_access access)
{
	if (!mu_doorbell_copy(transfer->peer, mu_iter_start(&transfer->local),
			      address_of(mu_iter_start(&transfer->remote)), transfer->bytes,
			      access))
		return false;
	transfer_log(transfer, MU_DOORBELL);
	return true;
}

static always_inline bool prefers_doorbell(const struct rma_transfer *transfer)
{
	return transfer_protocol(transfer, MU_MAY_RING) == MU_DOORBELL;
}

int transfer_put_indirect(struct context *context, const struct rma_transfer *transfer)
{
	struct mu_move move = {
		.source = transfer->local,
		.target = transfer->remote,
		.bytes = transfer->bytes,
		.streams = true,
	};
	struct pami_op *op;
	uint64_t sent_counter;

	if (prefers_doorbell(transfer) && transfer_by_doorbell(transfer, MU_WRITE)) {
		transfer_publish(transfer->peer);
		return transfer_call_back(context, &transfer->events);
	}
	op = start(context, transfer);
	if (!op)
		return -ENOMEM;
	sent_counter = address_of(operation_await(op, &op->local, 1));
	/* A fence needs no ack for a stream: it watches the target's FIFO. */
	if (export_key(op, transfer, &move) || op->remote_fn)
		move.ack_counter = address_of(operation_await(op, &op->remote, 1));
	transfer_log(transfer, move.exports_key ? MU_RDMA : MU_STREAMED);
	if (!move.exports_key)
		return injected(context, op, inject(transfer, &move, sent_counter));
	move.peer_sent_counter = sent_counter;
	return inject_outstanding(context, op, transfer, &move);
}

int transfer_fetch(struct context *context, const struct rma_transfer *transfer,
		   uint64_t sent_counter, uint64_t ack_counter)
{
	struct mu_move move = {
		.source = transfer->remote,
		.target = transfer->local,
		.bytes = transfer->bytes,
		.ack_counter = ack_counter,
		.peer_sent_counter = sent_counter,
		.is_get = true,
	};
	struct pami_op *op = start(context, transfer);
	int err;

	if (!op)
		return -ENOMEM;
	move.reception_counter = address_of(operation_await(op, &op->remote, transfer->bytes));
	transfer_log(transfer, export_key(op, transfer, &move) ? MU_RDMA : MU_STREAMED);
	err = inject_outstanding(context, op, transfer, &move);
	if (!err)
		op->scratch = transfer->scratch;
	return err;
}

int transfer_get_indirect(struct context *context, const struct rma_transfer *transfer)
{
	return prefers_doorbell(transfer) && transfer_by_doorbell(transfer, MU_READ) ?
		       transfer_call_back(context, &transfer->events) :
		       transfer_fetch(context, transfer, 0, 0);
}

bool transfer_reach_iter(const struct context *context, const struct rma_transfer *transfer,
			 enum mu_access access, struct mu_iter *mapped)
{
	return !peer_has_left(context, transfer->peer) &&
	       mu_peer_map_iter(transfer->peer, MU_ROLE_OWNER, &transfer->remote, transfer->bytes,
				access, mapped);
}

static struct contig_transfer contig_of(const struct rma_transfer *transfer)
{
	return (struct contig_transfer){ transfer->peer,
					 mu_iter_start(&transfer->local),
					 address_of(mu_iter_start(&transfer->remote)),
					 transfer->bytes,
					 transfer->events,
					 transfer->call };
}

int transfer_put_shaped(struct context *context, const struct rma_transfer *transfer)
{
	struct mu_iter mapped;

	if (!transfer->bytes || transfer_is_contig(transfer))
		return transfer_put(context, (struct contig_transfer[]){ contig_of(transfer) });
	if (!transfer_reach_iter(context, transfer, MU_WRITE, &mapped))
		return transfer_put_indirect(context, transfer);
	if (transfer_begin_mapped(context, transfer->bytes, &transfer->events))
		return -ENOMEM;
	transfer_log(transfer, MU_MAPPED_COPY);
	mu_iter_copy(mapped, transfer->local, transfer->bytes);
	transfer_end_mapped(context);
	transfer_publish(transfer->peer);
	return 0;
}

int transfer_get_shaped(struct context *context, const struct rma_transfer *transfer)
{
	struct mu_iter mapped;

	if (!transfer->bytes || transfer_is_contig(transfer))
		return transfer_get(context, (struct contig_transfer[]){ contig_of(transfer) });
	if (!transfer_reach_iter(context, transfer, MU_READ, &mapped))
		return transfer_fetch(context, transfer, 0, 0);
	if (transfer_begin_mapped(context, transfer->bytes, &transfer->events))
		return -ENOMEM;
	transfer_log(transfer, MU_MAPPED_COPY);
	mu_iter_copy(transfer->local, mapped, transfer->bytes);
	transfer_end_mapped(context);
	smp_rmb(); /* pairs with the target's store-release of a flag, as in transfer_get() */
	return 0;
}

/* Adds one to a counter of the peer, and so to *@ack's amount. Returns false for lack of memory. */
static bool raise_count(const struct rma_transfer *transfer, struct mu_service_count *ack)
{
	struct mu_service_count count = { ack->counter, -1 };
	struct mu_packet packet = mu_header_packet(MU_SERVICE_COUNT, &count, sizeof(count));

	if (mu_inject_packet(requests_of(transfer), &packet, MU_DATA_TRANSIENT, NULL) < 0)
		return false;
	ack->amount++;
	return true;
}

bool transfer_peer_may_map(const struct rma_transfer *transfer)
{
	uint64_t start, length;

	return mu_peer_task(transfer->peer) != mu_node.job.task &&
	       mu_peer_presence(transfer->peer) == MU_PRESENT &&
	       (mu_node.backing->has_regions ||
		(mu_iter_bounds(&transfer->local, transfer->bytes, &start, &length) &&
		 mu_arena_is_own(start, length)));
}

bool transfer_split_copy(struct context *context, const struct rma_transfer *transfer,
			 const struct mu_iter *source, struct mu_service_count acks[2])
{
	size_t ours = transfer->bytes / 2 & -(size_t)MU_LINE_BYTES;
	struct rma_transfer theirs = *transfer;

	theirs.is_part = true;
	theirs.local.offset += ours;
	theirs.remote.offset += ours;
	theirs.bytes -= ours;
	/* The peer's counters go up by one, so that each half can count them down. */
	if (!raise_count(transfer, &acks[0]) || !raise_count(transfer, &acks[1]) ||
	    transfer_fetch(context, &theirs, acks[0].counter, acks[1].counter))
		return false;
	acks[0].amount--;
	acks[1].amount--;
	mu_copy_and_serve(&context->unit, transfer->local, *source, ours);
	return true;
}

int transfer_atomic_indirect(struct context *context, const struct rma_transfer *transfer,
			     struct mu_service_atomic *request)
{
	struct mu_packet packet = mu_header_packet(MU_SERVICE_ATOMIC, request, sizeof(*request));
	struct pami_op *op = start(context, transfer);
	struct mu_counter *sent = NULL;

	if (!op)
		return -ENOMEM;
	request->target = transfer->remote.base;
	request->result = transfer->local.base;
	if (request->result || op->remote_fn)
		request->counter = address_of(operation_await(op, &op->remote, request->bytes));
	else
		sent = operation_await(op, &op->local, 1);
	return injected(context, op,
			mu_inject_packet(requests_of(transfer), &packet, MU_DATA_TRANSIENT, sent));
}
