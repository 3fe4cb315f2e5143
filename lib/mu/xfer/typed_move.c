// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/typed_move.h"

#include "lib/mu/xfer/descriptor.h"
#include "lib/mu/xfer/inject.h"
#include "lib/mu/xfer/rdma.h"

#define PARTS_PER_BATCH 128

bool mu_peer_reach_view(struct mu_peer *peer, enum mu_role role, const struct mu_view *view,
			uint64_t bytes, enum mu_access access, struct mu_view *mapped)
{
	uint64_t start, length;
	void *here;

	if (view->foreign || !mu_view_bounds(view, bytes, &start, &length))
		return false;
	here = mu_peer_reach(peer, role, start, length, access);
	*mapped = *view;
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
		union mu_excerpt excerpt;
	} header;
	uint64_t bytes = mu_chunk_bytes(move->bytes);
	struct mu_view target = mu_view_excerpt(&move->target, &bytes, &header.excerpt);
	size_t header_bytes = sizeof(header.scatter) +
			      mu_place_shape(&header.excerpt, target.shape);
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
	struct mu_view target = {
		.base = scatter->put.target,
		.offset = scatter->offset,
		.shape = mu_shape_in(scatter, packet->label.header_bytes, sizeof(*scatter)),
	};

	mu_view_copy(target, mu_view_of(packet->data), packet->label.data_bytes);
}

static bool execute_put(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	struct mu_view mapped;

	if (!move->streams &&
	    mu_peer_reach_view(flow->peer, role, &move->target, move->bytes, MU_WRITE, &mapped)) {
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
 * The peer queues its answers without limit, each with its shapes, which can outweigh the data.
 * So a batch of parts waits until the one before the last has arrived.
 */
static bool may_request(struct mu_move *move)
{
	const struct mu_counter *arrival = pointer_to(move->reception_counter);

	if (move->parts < PARTS_PER_BATCH)
		return true;
	if (move->milestone && READ_ONCE(arrival->remaining) > move->milestone)
		return false;
	move->milestone = move->bytes;
	move->parts = 0;
	return true;
}

/* Asks for as much as the excerpts of both shapes cover. */
static bool request_part(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	struct {
		struct mu_service_gather gather;
		union mu_excerpt excerpt;
	} header;
	union mu_excerpt data;
	uint64_t bytes = move->bytes;
	struct mu_view target = mu_view_excerpt(&move->target, &bytes, &header.excerpt);
	struct mu_view source = mu_view_excerpt(&move->source, &bytes, &data);
	size_t header_bytes = sizeof(header.gather) + mu_place_shape(&header.excerpt, target.shape);
	bool last = bytes == move->bytes;
	struct mu_packet packet = {
		.label = mu_label(MU_SERVICE_GATHER, 0, header_bytes, mu_shape_size(source.shape)),
		.header = &header,
		.data = source.shape,
	};

	/* The last part's acknowledgement speaks for all, so none may overtake another. */
	move->streams |= !last && move->ack_counter;
	header.gather = (struct mu_service_gather){
		.get.sent_counter = last ? move->peer_sent_counter : 0,
		.get.put = { source.base, target.base, bytes, move->reception_counter,
			     last ? move->ack_counter : 0 },
		.source_offset = source.offset,
		.target_offset = target.offset,
		.source_shape = source.foreign,
		.streams = move->streams,
		.keyed = move->lends,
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
	if (move->lends)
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
