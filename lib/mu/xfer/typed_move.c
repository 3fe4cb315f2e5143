// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/typed_move.h"

#include "lib/mu/xfer/descriptor.h"
#include "lib/mu/xfer/inject.h"

#define PARTS_PER_BATCH 128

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

/* The peer gets only the address of a large shape, since we unpack and sending it would cost more. */
static struct mu_iter target_for_peer(const struct mu_move *move, uint64_t *bytes,
				      union mu_partial_shape *space)
{
	const struct mu_iter *target = &move->target;

	if (move->is_get && target->shape && !mu_shape_is_small(target->shape))
		return (struct mu_iter){ target->base, target->offset, NULL,
					 address_of(target->shape) };
	return mu_iter_partial(target, bytes, space);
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
	struct mu_iter target = target_for_peer(move, &bytes, &header.partial);
	struct mu_iter source = mu_iter_partial(&move->source, &bytes, &data);
	size_t header_bytes = sizeof(header.gather) + mu_store_target(&header.partial, &target);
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
	mu_move_advance(move, bytes);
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
		.target.foreign = mu_shape_address_in(gather, packet->label.header_bytes, sizeof(*gather)),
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
	int result;

	mu_gpu_mark(gather->pull ? &move.target : &move.source);
	result = mu_inject_move(replies, &move, sent_counter);
	if (result == MU_EXECUTED)
		mu_count_down(replies->peer->unit, sent_counter, 1);
	return result >= 0;
}

bool mu_request_move(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	if (move->exports_key)
		return request_part(flow, role, move, budget);
	for (; move->bytes; move->parts++)
		if (!may_request(move) || !request_part(flow, role, move, budget))
			return false;
	return true;
}
