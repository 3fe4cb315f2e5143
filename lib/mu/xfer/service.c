// SPDX-License-Identifier: MIT
#include <errno.h>

#include "lib/mu/xfer/service.h"

#include "lib/mu/xfer/accumulate.h"
#include "lib/mu/xfer/descriptor.h"
#include "lib/mu/xfer/inject.h"

static uint64_t combine(const struct mu_service_atomic *request, uint64_t old)
{
	switch (request->op) {
	case MU_ATOMIC_SET:
		return request->value;
	case MU_ATOMIC_ADD:
		return old + request->value;
	case MU_ATOMIC_OR:
		return old | request->value;
	case MU_ATOMIC_AND:
		return old & request->value;
	default:
		return old ^ request->value;
	}
}

static bool applies(const struct mu_service_atomic *request, uint64_t old)
{
	return request->op != MU_ATOMIC_NONE && (!request->compare || old == request->test);
}

void mu_apply_by_cmpxchg(struct mu_service_atomic request, void *word, void *old)
{
	if (request.bytes == sizeof(uint64_t)) {
		uint64_t *word64 = word, seen = __atomic_load_n(word64, __ATOMIC_SEQ_CST);

		while (applies(&request, seen) &&
		       !try_cmpxchg(word64, &seen, combine(&request, seen)))
			;
		memcpy(old, &seen, sizeof(seen));
	} else {
		uint32_t *word32 = word, seen = __atomic_load_n(word32, __ATOMIC_SEQ_CST);

		while (applies(&request, seen) &&
		       !try_cmpxchg(word32, &seen, combine(&request, seen)))
			;
		memcpy(old, &seen, sizeof(seen));
	}
}

void mu_count_down(struct mu_unit *unit, uint64_t address, uint64_t amount)
{
	struct mu_counter *counter = pointer_to(address);

	/* A negative amount raises the counter. */
	debug_assert(!counter || (int64_t)amount < 0 || READ_ONCE(counter->remaining) >= amount);
	if (!counter || atomic_sub(&counter->remaining, amount) != amount)
		return;
	if (counter->outstanding)
		atomic_sub(counter->outstanding, 1);
	stack_push(&unit->completed, &counter->node);
	if (READ_ONCE(unit->pages->control.bell)) {
		WRITE_ONCE(unit->woke_owner, true);
		mu_ring_unit(unit->pages, unit->segment);
	}
}

/* Replies are at most a line, which serve_fifo() has reserved: they cannot fail. */
static void reply(struct mu_flow *replies, uint8_t kind, const void *header, size_t header_bytes,
		  const void *data, size_t data_bytes)
{
	struct mu_packet packet = { mu_label(kind, 0, header_bytes, data_bytes), header, data, NULL,
				    MU_COPY_CACHED };

	mu_inject_packet(replies, &packet, MU_DATA_TRANSIENT, NULL);
}

static void reply_count(struct mu_flow *replies, uint64_t counter, uint64_t amount)
{
	struct mu_service_count count = { counter, amount };

	if (counter)
		reply(replies, MU_SERVICE_COUNT, &count, sizeof(count), NULL, 0);
}

static void scatter_chunk(const struct mu_packet *packet)
{
	const struct mu_service_scatter *scatter = packet->header;
	size_t header_bytes = packet->label.header_bytes;
	struct mu_iter target = {
		.base = scatter->put.target,
		.offset = scatter->offset,
		.shape = mu_shape_in(scatter, header_bytes, sizeof(*scatter)) ?:
			 pointer_to(mu_shape_address_in(scatter, header_bytes, sizeof(*scatter))),
	};

	mu_gpu_mark(&target);
	mu_iter_copy(target, mu_iter_of(packet->data), packet->label.data_bytes);
}

/* Returns false, with nothing done, for a target in host memory. */
static noinline bool put_on_device(const struct mu_service_put *put, const struct mu_packet *packet)
{
	struct mu_iter target = { .base = put->target };

	if (!mu_gpu_mark_slow(&target))
		return false;
	mu_iter_copy(target, mu_iter_of(packet->data), packet->label.data_bytes);
	return true;
}

static void serve_put(struct mu_unit *unit, struct mu_flow *replies, const struct mu_packet *packet)
{
	const struct mu_service_put *put = packet->header;

	if (packet->label.kind != MU_SERVICE_PUT)
		scatter_chunk(packet);
	else if (likely(!mu_gpu) || !put_on_device(put, packet))
		mu_copy(pointer_to(put->target), packet->data, packet->label.data_bytes);
	reply_count(replies, put->ack_counter, 1);
	mu_count_down(unit, put->reception_counter, packet->label.data_bytes);
}

/* Only a move can have a source on a device. Returns false for lack of memory. */
static noinline bool serve_get_as_move(struct mu_flow *replies, const struct mu_service_get *get)
{
	struct mu_service_gather gather = { .get = *get };
	struct mu_packet packet = mu_header_packet(MU_SERVICE_GATHER, &gather, sizeof(gather));

	return mu_serve_gather(replies, &packet);
}

static void serve_get(struct mu_unit *unit, struct mu_flow *replies,
		      const struct mu_service_get *get)
{
	struct mu_descriptor descriptor = {
		.kind = MU_DESCRIPTOR_DIRECT_PUT,
		.sent_counter = get->sent_counter,
		.put = get->put,
	};

	if (mu_inject(replies, &descriptor, MU_DATA_STABLE) == MU_EXECUTED)
		mu_count_down(unit, descriptor.sent_counter, 1);
}

static void serve_atomic(struct mu_flow *replies, const struct mu_service_atomic *request)
{
	struct mu_service_put put = { request->result, request->counter, 0 };
	uint64_t old;

	mu_apply_atomic(request, pointer_to(request->target), &old);
	if (request->result)
		reply(replies, MU_SERVICE_PUT, &put, sizeof(put), &old, request->bytes);
	else
		reply_count(replies, request->counter, request->bytes);
}

/* Returns false if the packet has to be tried again. */
static bool serve_packet(struct mu_unit *unit, struct mu_flow *replies,
			 const struct mu_packet *packet)
{
	const struct mu_service_count *count = packet->header;
	const struct mu_service_get *get = packet->header;

	switch (packet->label.kind) {
	case MU_SERVICE_GATHER:
		return mu_serve_gather(replies, packet);
	case MU_SERVICE_ACCUMULATE:
		return mu_serve_accumulate(replies, packet);
	case MU_SERVICE_PUT:
	case MU_SERVICE_SCATTER:
		serve_put(unit, replies, packet);
		break;
	case MU_SERVICE_GET:
		if (unlikely(mu_gpu) && get->put.bytes && softmu_gpu_holds(get->put.source))
			return serve_get_as_move(replies, get);
		serve_get(unit, replies, get);
		break;
	case MU_SERVICE_ATOMIC:
		serve_atomic(replies, packet->header);
		break;
	case MU_SERVICE_COUNT:
		mu_count_down(unit, count->counter, count->amount);
		break;
	default: /* MU_PACKET_VOID */
		break;
	}
	return true;
}

/* Replies queue without limit, so serving never waits for another task, and cannot deadlock. */
static int serve_fifo(struct mu_unit *unit)
{
	const struct mu_fifo *fifo = &unit->service;
	union mu_position head = mu_position_of(&fifo->ring->head);
	int budget = MU_TURN_BUDGET / 2, served = 0;
	struct mu_packet packet;

	for (; budget > 0 && mu_fifo_peek(fifo, head.slot, &packet.label); served++) {
		struct mu_peer *origin = mu_peer_get(unit, mu_slot_at(fifo, head.slot)->origin);

		/* If memory is short, the packet stays for a later turn. */
		if (!origin || mu_inject_reserve(unit, MU_ROLE_EXECUTOR))
			break;
		head = mu_fifo_open(fifo, head, &packet);
		if (!serve_packet(unit, &origin->flows[MU_FLOW_REPLIES], &packet))
			break;
		mu_fifo_close(fifo, head.slot - 1, &packet);
		mu_fifo_release(fifo, head, 1, packet.label.data_bytes);
		mu_wake_space_waiters(unit->pages);
		budget -= 16 + packet.label.data_bytes / MU_LINE_BYTES;
	}
	return served;
}

int mu_execute(struct mu_unit *unit, enum mu_claim claimant)
{
	int moved;

	if (claimant == MU_CLAIM_CONTEXT)
		stat_add(unit->visits, 1);
	if (!mu_try_claim(unit, claimant))
		return -EBUSY;
	moved = serve_fifo(unit);
	/* The owner that the packet woke may have found the claim taken, and gone back to sleep. */
	if (moved && claimant == MU_CLAIM_ENGINE)
		mu_wake_unit(unit->pages, &unit->segment);
	if (READ_ONCE(mu_injection_of(unit)->backlog))
		moved += mu_run_backlog(unit);
	mu_unclaim(unit);
	return moved;
}

void mu_copy_and_serve(struct mu_unit *unit, struct mu_iter to, struct mu_iter from, size_t bytes)
{
	for (size_t done = 0; done < bytes; done += MU_MAX_COPY_BYTES) {
		bool claimed = mu_try_claim(unit, MU_CLAIM_CONTEXT);

		mu_iter_copy(mu_iter_after(to, done), mu_iter_after(from, done),
			     min_size(bytes - done, MU_MAX_COPY_BYTES));
		if (claimed)
			mu_unclaim(unit);
		mu_execute(unit, MU_CLAIM_CONTEXT);
	}
	mu_count_copied(unit, MU_ROLE_OWNER, MU_PATH_REGION, bytes);
}
