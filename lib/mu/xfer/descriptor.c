// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/descriptor.h"

#include "lib/mu/remote/remote.h"
#include "lib/mu/xfer/inject.h"
#include "lib/mu/xfer/rdma.h"
#include "lib/mu/xfer/service.h"

#define MIN_CHUNK_BYTES 4096

bool mu_write_packet(struct mu_flow *flow, enum mu_role role, const struct mu_packet *packet,
		     int *budget)
{
	if (*budget <= 0 || !mu_flow_write(flow, role, packet))
		return false;
	*budget -= 1 + (packet->label.header_bytes + packet->label.data_bytes) / MU_LINE_BYTES;
	return true;
}

static bool execute_packet(struct mu_flow *flow, enum mu_role role,
			   const struct mu_memory_fifo *from, int *budget)
{
	struct mu_packet packet = {
		.label = mu_label(from->packet_kind, from->dispatch, from->header_bytes,
				  from->data_bytes),
		.header = pointer_to(from->header),
		.data = pointer_to(from->data),
	};

	return mu_write_packet(flow, role, &packet, budget);
}

/*
 * The sender's and the receiver's copies overlap, except for the first and last chunk. So a chunk
 * is a fraction of what is left: large while there is much, and small for short transfers and near
 * the end.
 */
static size_t chunk_bytes(uint64_t remaining)
{
	size_t chunk = min_size(remaining / 4, MU_SERVICE_CHUNK_BYTES) & -(size_t)MIN_CHUNK_BYTES;

	if (chunk)
		return chunk;
	return remaining < MIN_CHUNK_BYTES * 3 / 2 ? remaining : MIN_CHUNK_BYTES;
}

static always_inline bool stream_contiguous_chunk(struct mu_flow *flow, enum mu_role role,
						  const struct mu_move *put, uint64_t bytes,
						  int *budget)
{
	struct mu_service_put header = {
		.target = address_of(mu_iter_start(&put->target)),
		.reception_counter = put->reception_counter,
		.ack_counter = bytes == put->bytes ? put->ack_counter : 0,
	};
	struct mu_packet packet = {
		.label = mu_label(MU_SERVICE_PUT, 0, sizeof(header), bytes),
		.header = &header,
		.data = mu_iter_start(&put->source),
	};

	return mu_write_packet(flow, role, &packet, budget);
}

/* The header has the target's shape. This may lower *@bytes to what a partial shape can cover. */
static bool stream_shaped_chunk(struct mu_flow *flow, enum mu_role role, const struct mu_move *put,
				uint64_t *bytes, int *budget)
{
	struct {
		struct mu_service_scatter scatter;
		union mu_partial_shape partial;
	} header;
	struct mu_iter target = mu_iter_partial(&put->target, bytes, &header.partial);
	size_t header_bytes = sizeof(header.scatter) + mu_store_target(&header.partial, &target);
	struct mu_packet packet = {
		.label = mu_label(MU_SERVICE_SCATTER, 0, header_bytes, *bytes),
		.header = &header,
		.gather = &put->source,
	};

	header.scatter = (struct mu_service_scatter){
		.put = { target.base, put->reception_counter,
			 *bytes == put->bytes ? put->ack_counter : 0 },
		.offset = target.offset,
	};
	return mu_write_packet(flow, role, &packet, budget);
}

static always_inline bool stream_put(struct mu_flow *flow, enum mu_role role, struct mu_move *put,
				     bool is_contiguous, int *budget)
{
	do {
		uint64_t bytes = chunk_bytes(put->bytes);

		if (is_contiguous ? !stream_contiguous_chunk(flow, role, put, bytes, budget) :
				    !stream_shaped_chunk(flow, role, put, &bytes, budget))
			return false;
		mu_count_copied(flow->peer->unit, role, MU_PATH_STREAMED, bytes);
		mu_move_advance(put, bytes);
	} while (put->bytes);
	return true;
}

static noinline bool stream_from_device(struct mu_flow *flow, enum mu_role role,
					struct mu_move *put, int *budget)
{
	if (!put->ahead.queue && !mu_read_ahead_begin(&put->ahead, &put->source, put->bytes))
		return stream_put(flow, role, put, false, budget);
	do {
		uint64_t bytes = chunk_bytes(put->bytes);
		struct mu_move staged = *put;

		staged.source = mu_iter_of(
			mu_read_ahead_next(&put->ahead, &put->source, put->bytes, &bytes));
		if (!stream_shaped_chunk(flow, role, &staged, &bytes, budget))
			return false;
		mu_count_copied(flow->peer->unit, role, MU_PATH_STREAMED, bytes);
		mu_move_advance(put, bytes);
	} while (put->bytes);
	mu_read_ahead_end(&put->ahead);
	return true;
}

/* If the FIFO has no space for a piece's count packet, the piece is copied again later. */
static bool copy_put(struct mu_flow *flow, enum mu_role role, struct mu_move *put,
		     struct mu_iter mapped, int *budget)
{
	struct mu_unit *unit = flow->peer->unit;

	while (*budget > 0 && put->bytes) {
		struct mu_service_count count = { put->reception_counter,
						  min_size(put->bytes, MU_MAX_COPY_BYTES) };
		struct mu_packet packet = mu_header_packet(MU_SERVICE_COUNT, &count, sizeof(count));

		mu_iter_copy(mapped, put->source, count.amount);
		mu_count_copied(unit, role, MU_PATH_REGION, count.amount);
		if (count.counter && !mu_write_packet(flow, role, &packet, budget))
			break;
		*budget -= (int)(count.amount / MU_LINE_BYTES);
		mapped.offset += count.amount;
		mu_move_advance(put, count.amount);
	}
	mu_regions_end_use(unit, role);
	if (!put->bytes)
		mu_count_down(unit, put->ack_counter, 1);
	return !put->bytes;
}

/*
 * Every put ends up here, the answer to a get too. A direct copy is acknowledged at once, so a put
 * that has begun to stream must keep streaming.
 */
static always_inline bool execute_put(struct mu_flow *flow, enum mu_role role, struct mu_move *put,
				      bool is_contiguous, int *budget)
{
	struct mu_iter mapped;

	if (!put->streams &&
	    mu_peer_map_iter(flow->peer, role, &put->target, put->bytes, MU_WRITE, &mapped))
		return copy_put(flow, role, put, mapped, budget);
	put->streams = true;
	if (!is_contiguous && unlikely(mu_gpu))
		return stream_from_device(flow, role, put, budget);
	return stream_put(flow, role, put, is_contiguous, budget);
}

/* A direct-put descriptor is a contiguous move, in the format that the driver knows too. */
static bool execute_direct_put(struct mu_flow *flow, enum mu_role role,
			       struct mu_descriptor *descriptor, int *budget)
{
	struct mu_direct_put *direct = &descriptor->put;
	struct mu_move put = {
		.source.base = direct->source,
		.target.base = direct->target,
		.bytes = direct->bytes,
		.reception_counter = direct->reception_counter,
		.ack_counter = direct->ack_counter,
		.streams = descriptor->flags & MU_DESCRIPTOR_F_SERVICE,
	};

	if (execute_put(flow, role, &put, true, budget))
		return true;
	direct->source += put.source.offset;
	direct->target += put.target.offset;
	direct->bytes = put.bytes;
	descriptor->flags |= put.streams ? MU_DESCRIPTOR_F_SERVICE : 0;
	return false;
}

bool mu_move_execute(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	if (move->keyed && mu_rdma_execute(flow, role, move, budget))
		return true;
	if (move->keyed)
		return false;
	if (move->is_get || move->exports_key)
		return mu_request_move(flow, role, move, budget);
	return !move->bytes || execute_put(flow, role, move, false, budget);
}

/* The library's remote gets carry only direct puts. */
static bool execute_get(struct mu_flow *flow, enum mu_role role, struct mu_remote_get *get,
			int *budget)
{
	for (; get->count; get->count--, get->descriptors += sizeof(struct mu_descriptor)) {
		const struct mu_descriptor *wanted = pointer_to(get->descriptors);
		struct mu_service_get header = { wanted->sent_counter, wanted->put };
		struct mu_packet packet = {
			.label = mu_label(MU_SERVICE_GET, 0, sizeof(header), 0),
			.header = &header,
		};

		if (!mu_write_packet(flow, role, &packet, budget))
			return false;
	}
	return true;
}

bool mu_descriptor_execute(struct mu_flow *flow, enum mu_role role,
			   struct mu_descriptor *descriptor, int *budget)
{
	switch (descriptor->kind) {
	case MU_DESCRIPTOR_MEMORY_FIFO:
		return execute_packet(flow, role, &descriptor->packet, budget);
	case MU_DESCRIPTOR_DIRECT_PUT:
		return execute_direct_put(flow, role, descriptor, budget);
	case MU_DESCRIPTOR_REMOTE_GET:
		return execute_get(flow, role, &descriptor->get, budget);
	case MU_DESCRIPTOR_MOVE:
		return mu_move_execute(flow, role, pointer_to(descriptor->put.source), budget);
	default: /* MU_DESCRIPTOR_MARK */
		*(struct mu_mark *)pointer_to(descriptor->put.target) = mu_flow_mark(flow);
		if (flow->peer->wire)
			mu_remote_request_ack(flow);
		return true;
	}
}
