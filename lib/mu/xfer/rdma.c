// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/rdma.h"

#include "lib/mu/remote/remote.h"
#include "lib/mu/shm/heap.h"
#include "lib/mu/xfer/descriptor.h"
#include "lib/mu/xfer/registration.h"

/* Pinning for one transfer costs about as much as copying, so it pays only for long transfers. */
#define MIN_PINNED_BYTES (1 << 20)

struct net_memory *mu_register(const struct mu_iter *iter, uint64_t bytes, enum mu_access access)
{
	struct net_memory *memory;

	if (!mu_iter_is_contiguous(iter))
		return NULL;
	memory = mu_heap_registration(mu_iter_start(iter), bytes) ?:
		 mu_cached_registration(mu_iter_start(iter), bytes, access);
	if (memory || (net_limits()->pins && bytes < MIN_PINNED_BYTES))
		return memory;
	return net_memory_open(mu_iter_start(iter), bytes, access == MU_WRITE);
}

static struct net_rdma *start(const struct mu_flow *flow, const struct mu_move *move)
{
	const struct mu_iter *local = move->is_get ? &move->target : &move->source;
	struct net_rdma_request request = {
		.task = mu_peer_task(flow->peer),
		.is_read = move->is_get,
		.memory = mu_register(local, move->bytes, move->is_get ? MU_WRITE : MU_READ),
		.local = mu_iter_start(local),
		.remote = move->key,
		.bytes = move->bytes,
	};
	struct net_rdma *rdma = request.memory ? net_rdma_start(&request) : NULL;

	if (!rdma && request.memory)
		net_memory_put(request.memory);
	return rdma;
}

/* Clears *@counter once the peer has been told. */
static bool count_at_peer(struct mu_flow *flow, enum mu_role role, uint64_t *counter,
			  uint64_t amount, int *budget)
{
	struct mu_service_count count = { *counter, amount };
	struct mu_packet packet = mu_header_packet(MU_SERVICE_COUNT, &count, sizeof(count));

	if (*counter && mu_write_packet(flow, role, &packet, budget))
		*counter = 0;
	return !*counter;
}

static bool report(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	struct mu_unit *unit = flow->peer->unit;

	if (!move->is_get) {
		if (!count_at_peer(flow, role, &move->reception_counter, move->bytes, budget))
			return false;
		mu_count_down(unit, move->ack_counter, 1);
		return true;
	}
	/* WRITTEN, pairs with the xchg() in lib/pami/progress/wait.c, as for a local peer's put. */
	xchg(&unit->pages->control.written, 1);
	mu_wake_unit(unit->pages, &unit->segment);
	return count_at_peer(flow, role, &move->peer_sent_counter, 1, budget) &&
	       count_at_peer(flow, role, &move->ack_counter, 1, budget);
}

bool mu_rdma_execute(struct mu_flow *flow, enum mu_role role, struct mu_move *move, int *budget)
{
	struct net_rdma **rdma = &flow->peer->wire[flow->kind].rdma;
	enum net_rdma_state state;

	WRITE_ONCE(flow->peer->unit->hot_rounds, MU_HOT_ROUNDS);
	*rdma = *rdma ?: start(flow, move);
	state = *rdma ? net_rdma_state(*rdma) : NET_RDMA_FAILED;
	if (state == NET_RDMA_BUSY || (state == NET_RDMA_DONE && !report(flow, role, move, budget)))
		return false;
	mu_rdma_abandon(flow);
	move->keyed = false;
	return state == NET_RDMA_DONE;
}

void mu_rdma_abandon(struct mu_flow *flow)
{
	struct mu_wire_flow *state = flow->peer->wire ? &flow->peer->wire[flow->kind] : NULL;

	if (!state || !state->rdma)
		return;
	net_rdma_end(state->rdma);
	state->rdma = NULL;
}
