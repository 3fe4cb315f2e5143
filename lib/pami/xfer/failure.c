// SPDX-License-Identifier: MIT
/* Quiescing after a peer's exit, and the calls that tell a program of one: see failure.h. */
#include "lib/pami/xfer/failure.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mu/remote/remote.h"
#include "lib/pami/private.h"
#include "lib/pami/xfer/operation.h"

/* Returns the lane's owner word if that task has left, or 0. */
static uint32_t lost_lane_owner(const struct mu_unit *unit, uint32_t lane)
{
	const uint32_t *word = &unit->pages->control.lane_owner[lane];
	uint32_t owner = READ_ONCE(*word);

	return owner && mu_presence(unit->domain, mu_endpoint_task(owner - 1)) == MU_LEFT ? owner :
											    0;
}

static void note_deaths(struct context *context)
{
	for (uint32_t task = 0; context->quiesce.dead && task < mu_node.job.nr_tasks; task++)
		if (mu_task_has_ended(task) && mu_task_state(task) == MU_TASK_DEAD)
			context->quiesce.dead[task / 64] |= UINT64_C(1) << task % 64;
}

static void record_exits(struct context *context)
{
	struct mu_unit *unit = &context->unit;

	/* Pairs with ANNOUNCE: every peer exit that is counted is visible below. */
	context->peer_exits_seen = smp_load_acquire(&mu_node.status->departures);
	for (struct slist_node *node = context->awaited.first; node; node = node->next) {
		struct peer_state *state = container_of(node, struct peer_state, node);

		state->quiescing = mu_peer_presence(state->peer) == MU_LEFT;
	}
	for (uint32_t lane = 0; lane < MU_NR_LANES; lane++)
		context->quiesce.lane_owners[lane] = lost_lane_owner(unit, lane);
	note_deaths(context);
	context->quiesce.reception = mu_position_of(&unit->reception.ring->tail).slot;
	context->quiesce.service = mu_position_of(&unit->service.ring->tail).slot;
	context->deferred = (context->deferred & ~DEFERRED_PEER_EXIT) | DEFERRED_QUIESCE;
}

/* Packets from another node must be in our FIFOs before we record how far those are filled. */
void failure_begin_quiesce(struct context *context)
{
	if (!context->unit.spans_nodes) {
		record_exits(context);
		return;
	}
	mu_remote_forward_deaths();
	net_lock();
	if (mu_remote_has_parked_from_exited(&context->unit))
		failure_request_quiesce(context);
	else
		record_exits(context);
	net_unlock();
}

static size_t words_for_tasks(void)
{
	return (mu_node.job.nr_tasks + 63) / 64;
}

static bool retire_lanes(struct context *context, mu_deliver_fn deliver)
{
	struct mu_unit *unit = &context->unit;

	for (uint32_t lane = 0; lane < MU_NR_LANES; lane++) {
		uint32_t owner = context->quiesce.lane_owners[lane];

		/* A close may have been in the FIFO, so the lane may have a new owner by now. */
		if (owner && READ_ONCE(unit->pages->control.lane_owner[lane]) == owner &&
		    !mu_retire_lane(unit, lane, deliver))
			return false;
	}
	return true;
}

/* Whether no descriptor or event is left that could touch the peer's operations. */
static bool is_quiescent(struct context *context, const struct peer_state *state)
{
	for (int kind = 0; kind < MU_NR_FLOWS; kind++)
		if (!mu_flow_is_idle(&state->peer->flows[kind]))
			return false;
	return !operations_are_due(context, state);
}

static void report_deaths(struct context *context)
{
	struct quiesce_state *quiesce = &context->quiesce;

	for (uint32_t word = 0; word < words_for_tasks(); word++) {
		uint64_t news;

		while (context->death_fn &&
		       (news = quiesce->dead[word] & ~quiesce->reported[word])) {
			pami_task_t task = word * 64 + __builtin_ctzll(news);

			quiesce->reported[word] |= news & -news;
			lost_task(task, "PAMIX_Context_on_death");
			context->death_fn(context, context->death_cookie, task);
		}
	}
}

pami_result_t PAMIX_Context_on_death(pami_context_t handle, pamix_death_function fn, void *cookie)
{
	struct context *context = context_of(handle, __func__);

	if (!context)
		return PAMI_INVAL;
	if (fn && !context->quiesce.dead) {
		context->quiesce.dead = calloc(2 * words_for_tasks(), sizeof(uint64_t));
		if (!context->quiesce.dead)
			return refuse(PAMI_ENOMEM, __func__, "out of memory");
		context->quiesce.reported = context->quiesce.dead + words_for_tasks();
		for (uint32_t task = 0; mu_spans_nodes() && task < mu_node.job.nr_tasks; task++)
			mu_remote_watch(context->unit.domain, task);
	}
	context->death_fn = fn;
	context->death_cookie = cookie;
	if (context->peer_exits_seen)
		failure_request_quiesce(context);
	return PAMI_SUCCESS;
}

/* A task on another node is watched only once somebody has asked about it. */
bool softmu_tasks_may_have_left(void)
{
	return mu_spans_nodes() || READ_ONCE(mu_node.status->departures);
}

pami_result_t PAMIX_Task_check(pami_context_t handle, pami_task_t task)
{
	struct context *context = context_of(handle, __func__);
	struct mu_peer *peer;
	struct peer_state *state;

	if (!context)
		return PAMI_INVAL;
	if (task >= mu_node.job.nr_tasks)
		return invalid(__func__, "no task %u in a job of %u", task, mu_node.job.nr_tasks);
	if (!mu_is_local(task))
		mu_remote_watch(context->unit.domain, task);
	if (mu_presence(context->unit.domain, task) != MU_LEFT)
		return PAMI_SUCCESS;
	peer = mu_peer_get(&context->unit, task);
	state = peer ? peer_state_of(peer) : NULL;
	if (!state)
		return result_of(-ENOMEM, __func__);
	if (!state->exit_checked)
		failure_request_quiesce(context);
	state->exit_checked = true;
	if (context->deferred & (DEFERRED_PEER_EXIT | DEFERRED_QUIESCE))
		return PAMI_SUCCESS;
	lost_task(task, __func__);
	return mu_task_state(task) == MU_TASK_DEAD ? PAMI_ERROR : PAMI_SHUTDOWN;
}

bool failure_quiesce(struct context *context, mu_deliver_fn deliver)
{
	struct mu_unit *unit = &context->unit;
	bool quiescent = true;

	if (!mu_ring_passed(unit->reception.ring, context->quiesce.reception) ||
	    !retire_lanes(context, deliver) ||
	    !mu_ring_passed(unit->service.ring, context->quiesce.service))
		return false;
	for (struct slist_node *node = context->awaited.first; node; node = node->next) {
		struct peer_state *state = container_of(node, struct peer_state, node);

		if (!state->quiescing)
			continue;
		if (is_quiescent(context, state)) {
			state->quiescing = false;
			operations_fail(context, state);
		} else {
			quiescent = false;
		}
	}
	mu_return_idle_lanes(unit);
	if (!quiescent)
		return false;
	context->deferred &= ~DEFERRED_QUIESCE;
	report_deaths(context);
	return true;
}
