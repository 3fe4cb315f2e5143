// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/typed_move.h"

#include "lib/mu/xfer/descriptor.h"
#include "lib/mu/xfer/inject.h"
#include "lib/mu/xfer/rdma.h"

#define PARTS_PER_BATCH 128

bool mu_peer_map_iter(struct mu_peer *peer, enum mu_role role, const struct mu_iter *iter,
		      uint64_t bytes, enum mu_access access, struct mu_iter *mapped)
{
	uint64_t start, length;
	void *here;

	if (iter->foreign || !mu_iter_bounds(iter, bytes, &start, &length))
		return false;
	here = mu_peer_map(peer, role, start, length, access);
	*mapped = *iter;
	mapped->base += address_of(here) - start;
	return here;
}

static void note_progress(struct mu_move *move, uint64_t bytes)
{
	move->source.offset += bytes;
	move->target.offset += bytes;
	move->bytes -= bytes;
}

static bool stream_chunk(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	struct {
		struct mu_service_scatter scatter;
		union mu_partial_shape partial;
	} header;
	uint64_t bytes = mu_chunk_bytes(move->bytes);
	struct mu_iter target = mu_iter_partial(&move->target, &bytes, &header.partial);
	size_t header_bytes = sizeof(header.scatter) +
			      mu_store_shape(&header.partial, target.shape);
	struct mu_packet packet = {
		.label = mu_label(MU_SERVICE_SCATTER, 0, header_bytes, bytes),
		.header = &header,
		.gather = &move->source,
	};

	header.scatter = (struct mu_service_scatter){
		.put = { target.base, move->reception_counter,
			 bytes == move->bytes ? move->ack_counter : 0 },
		.offset = target.offset,
	};
	if (!mu_write_packet(flow, role, &packet, budget))
		return false;
	mu_count_copied(flow->peer->unit, role, MU_PATH_STREAMED, bytes);
	note_progress(move, bytes);
	return true;
}

void mu_serve_scatter(const struct mu_packet *packet)
{
	const struct mu_service_scatter *scatter = packet->header;
	struct mu_iter target = {
		.base = scatter->put.target,
		.offset = scatter->offset,
		.shape = mu_shape_in(scatter, packet->label.header_bytes, sizeof(*scatter)),
	};

	mu_iter_copy(target, mu_iter_of(packet->data), packet->label.data_bytes);
}

static bool execute_put(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	struct mu_iter mapped;

	if (!move->streams &&
	    mu_peer_map_iter(flow->peer, role, &move->target, move->bytes, MU_WRITE, &mapped)) {
		uint64_t copied = mu_copy_and_count(flow, role, mapped, move->source, move->bytes,
						    move->reception_counter, budget);

		note_progress(move, copied);
		if (!move->bytes)
			mu_count_down(flow->peer->unit, move->ack_counter, 1);
		return !move->bytes;
	}
	move->streams = true;
	while (move->bytes)
		if (!stream_chunk(flow, role, move, budget))
			return false;
	return true;
}

/*
 * The peer queues its replies without limit, each with its shapes, which can outweigh the data. So
 * a batch of requests waits until the data of the batch before the last has arrived.
 */
static bool may_request(struct mu_move *move)
{
	const struct mu_counter *received = pointer_to(move->reception_counter);

	if (move->parts < PARTS_PER_BATCH)
		return true;
	if (move->milestone && READ_ONCE(received->remaining) > move->milestone)
		return false;
	move->milestone = move->bytes;
	move->parts = 0;
	return true;
}

/* Requests as much as the partial shapes of both sides cover. */
static bool request_part(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	struct {
		struct mu_service_gather gather;
		union mu_partial_shape partial;
	} header;
	union mu_partial_shape data;
	uint64_t bytes = move->bytes;
	struct mu_iter target = mu_iter_partial(&move->target, &bytes, &header.partial);
	struct mu_iter source = mu_iter_partial(&move->source, &bytes, &data);
	size_t header_bytes = sizeof(header.gather) + mu_store_shape(&header.partial, target.shape);
	bool last = bytes == move->bytes;
	struct mu_packet packet = {
		.label = mu_label(MU_SERVICE_GATHER, 0, header_bytes, mu_shape_size(source.shape)),
		.header = &header,
		.data = source.shape,
	};

	/* The last part's acknowledgement covers all parts, so no part may overtake another. */
	move->streams |= !last && move->ack_counter;
	header.gather = (struct mu_service_gather){
		.get.sent_counter = last ? move->peer_sent_counter : 0,
		.get.put = { source.base, target.base, bytes, move->reception_counter,
			     last ? move->ack_counter : 0 },
		.source_offset = source.offset,
		.target_offset = target.offset,
		.source_shape = source.foreign,
		.streams = move->streams,
		.keyed = move->exports_key,
		.pull = !move->is_get,
		.key = move->key.key,
		.key_address = move->key.address,
	};
	if (!mu_write_packet(flow, role, &packet, budget))
		return false;
	note_progress(move, bytes);
	return true;
}

bool mu_serve_gather(struct mu_flow *replies, const struct mu_packet *packet)
{
	const struct mu_service_gather *gather = packet->header;
	const struct mu_direct_put *put = &gather->get.put;
	struct mu_move move = {
		.source.base = put->source,
		.source.offset = gather->source_offset,
		.source.shape = mu_shape_in(packet->data, packet->label.data_bytes, 0) ?:
					pointer_to(gather->source_shape),
		.target.base = put->target,
		.target.offset = gather->target_offset,
		.target.shape = mu_shape_in(gather, packet->label.header_bytes, sizeof(*gather)),
		.bytes = put->bytes,
		.reception_counter = put->reception_counter,
		.ack_counter = put->ack_counter,
		.peer_sent_counter = gather->pull ? gather->get.sent_counter : 0,
		.key = { gather->key, gather->key_address },
		.keyed = gather->keyed && replies->peer->wire,
		.is_get = gather->pull,
		.streams = gather->streams,
	};
	uint64_t sent_counter = gather->pull ? 0 : gather->get.sent_counter;
	int result = mu_inject_move(replies, &move, sent_counter);

	if (result == MU_EXECUTED)
		mu_count_down(replies->peer->unit, sent_counter, 1);
	return result >= 0;
}

bool mu_move_execute(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	if (move->exports_key)
		return request_part(flow, role, move, budget);
	if (move->keyed && mu_rdma_execute(flow, role, move, budget))
		return true;
	if (move->keyed)
		return false;
	if (!move->is_get)
		return execute_put(flow, role, move, budget);
	for (; move->bytes; move->parts++)
		if (!may_request(move) || !request_part(flow, role, move, budget))
			return false;
	return true;
}
