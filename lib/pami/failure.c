// SPDX-License-Identifier: MIT
#include "lib/pami/failure.h"

#include "lib/pami/operation.h"

static uint32_t lanes_of_departed(const struct mu_unit *unit)
{
	uint32_t lanes = 0;

	for (uint32_t lane = 0; lane < MU_NR_LANES; lane++) {
		const uint32_t *word = &unit->pages->control.lane_owner[lane];
		uint32_t owner = READ_ONCE(*word);

		/* Read again: the task may have let go of the lane before it left. */
		if (owner && mu_presence(unit->domain, mu_endpoint_task(owner - 1)) == MU_LEFT &&
		    READ_ONCE(*word) == owner)
			lanes |= 1U << lane;
	}
	return lanes;
}

void failure_notice(struct context *context)
{
	struct mu_unit *unit = &context->unit;

	/* Pairs with ANNOUNCE: every departure that is counted is visible below. */
	context->departures_seen = smp_load_acquire(&mu_node.status->departures);
	for (struct link *link = context->awaited.first; link; link = link->next) {
		struct remote *remote = container_of(link, struct remote, link);

		remote->departing = mu_peer_presence(remote->peer) == MU_LEFT;
	}
	context->settlement.lanes = lanes_of_departed(unit);
	context->settlement.reception = mu_position_of(&unit->reception.ring->tail).slot;
	context->settlement.service = mu_position_of(&unit->service.ring->tail).slot;
	context->chores |= CHORE_SETTLE;
}

static bool retire_lanes(struct context *context, mu_deliver_fn deliver)
{
	struct mu_unit *unit = &context->unit;

	/* A close in the FIFO may have freed one meanwhile, for another sender to take. */
	for (uint32_t lanes = context->settlement.lanes & lanes_of_departed(unit); lanes;
	     lanes &= lanes - 1)
		if (!mu_retire_lane(unit, __builtin_ctz(lanes), deliver))
			return false;
	context->settlement.lanes = 0;
	return true;
}

/* Whether nothing is on its way to the operations' counters any more. */
static bool is_at_rest(const struct context *context, const struct remote *remote)
{
	for (int kind = 0; kind < MU_NR_FLOWS; kind++)
		if (!mu_flow_is_idle(&remote->peer->flows[kind]))
			return false;
	return !context->ready.first && stack_is_empty(&context->unit.completed);
}

bool failure_settle(struct context *context, mu_deliver_fn deliver)
{
	struct mu_unit *unit = &context->unit;
	bool settled = true;

	if (!mu_ring_passed(unit->reception.ring, context->settlement.reception) ||
	    !retire_lanes(context, deliver) ||
	    !mu_ring_passed(unit->service.ring, context->settlement.service))
		return false;
	for (struct link *link = context->awaited.first; link; link = link->next) {
		struct remote *remote = container_of(link, struct remote, link);

		if (!remote->departing)
			continue;
		if (is_at_rest(context, remote)) {
			remote->departing = false;
			operations_fail(context, remote);
		} else {
			settled = false;
		}
	}
	mu_return_idle_lanes(unit);
	if (settled)
		context->chores &= ~CHORE_SETTLE;
	return settled;
}
