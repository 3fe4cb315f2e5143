// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/descriptor.h"

#include "lib/mu/remote/remote.h"
#include "lib/mu/xfer/inject.h"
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
size_t mu_chunk_bytes(uint64_t remaining)
{
	size_t chunk = min_size(remaining / 4, MU_SERVICE_CHUNK_BYTES) & -(size_t)MIN_CHUNK_BYTES;

	if (chunk)
		return chunk;
	return remaining < MIN_CHUNK_BYTES * 3 / 2 ? remaining : MIN_CHUNK_BYTES;
}

static void note_progress(struct mu_direct_put *put, size_t bytes)
{
	put->source += bytes;
	put->target += bytes;
	put->bytes -= bytes;
}

static bool stream_put(struct mu_flow *flow, enum mu_role role, struct mu_direct_put *put,
		       int *budget)
{
	do {
		size_t bytes = mu_chunk_bytes(put->bytes);
		struct mu_service_put header = {
			.target = put->target,
			.reception_counter = put->reception_counter,
			.ack_counter = bytes == put->bytes ? put->ack_counter : 0,
		};
		struct mu_packet packet = {
			.label = mu_label(MU_SERVICE_PUT, 0, sizeof(header), bytes),
			.header = &header,
			.data = pointer_to(put->source),
		};

		if (!mu_write_packet(flow, role, &packet, budget))
			return false;
		mu_count_copied(flow->peer->unit, role, MU_PATH_STREAMED, bytes);
		note_progress(put, bytes);
	} while (put->bytes);
	return true;
}

/* If the FIFO has no space for a piece's count packet, the piece is copied again later. */
uint64_t mu_copy_and_count(struct mu_flow *flow, enum mu_role role, struct mu_iter to,
			   struct mu_iter from, uint64_t bytes, uint64_t counter, int *budget)
{
	uint64_t done = 0;

	while (*budget > 0 && done < bytes) {
		struct mu_service_count count = { counter,
						  min_size(bytes - done, MU_MAX_COPY_BYTES) };
		struct mu_packet packet = mu_header_packet(MU_SERVICE_COUNT, &count, sizeof(count));

		mu_iter_copy(mu_iter_after(to, done), mu_iter_after(from, done), count.amount);
		mu_count_copied(flow->peer->unit, role, MU_PATH_REGION, count.amount);
		if (counter && !mu_write_packet(flow, role, &packet, budget))
			break;
		*budget -= (int)(count.amount / MU_LINE_BYTES);
		done += count.amount;
	}
	mu_regions_end_use(flow->peer->unit, role);
	return done;
}

static bool copy_put(struct mu_flow *flow, enum mu_role role, struct mu_direct_put *put,
		     uint8_t *target, int *budget)
{
	note_progress(put, mu_copy_and_count(flow, role, mu_iter_of(target),
					     mu_iter_of(pointer_to(put->source)), put->bytes,
					     put->reception_counter, budget));
	if (!put->bytes)
		mu_count_down(flow->peer->unit, put->ack_counter, 1);
	return !put->bytes;
}

/* A direct copy is acknowledged at once, so a put that has begun to stream must keep streaming. */
static bool execute_put(struct mu_flow *flow, enum mu_role role, struct mu_descriptor *descriptor,
			int *budget)
{
	struct mu_direct_put *put = &descriptor->put;
	uint8_t *target = NULL;

	if (!(descriptor->flags & MU_DESCRIPTOR_F_SERVICE))
		target = mu_peer_map(flow->peer, role, put->target, put->bytes, MU_WRITE);
	if (target)
		return copy_put(flow, role, put, target, budget);
	descriptor->flags |= MU_DESCRIPTOR_F_SERVICE;
	return stream_put(flow, role, put, budget);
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
		return execute_put(flow, role, descriptor, budget);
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
