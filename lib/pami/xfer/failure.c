// SPDX-License-Identifier: MIT
#include "lib/pami/xfer/failure.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mu/remote/remote.h"
#include "lib/pami/private.h"
#include "lib/pami/xfer/operation.h"

/* Returns the lane's owner word if that task has left, or 0. */
static uint32_t departed_owner(const struct mu_unit *unit, uint32_t lane)
{
	const uint32_t *word = &unit->pages->control.lane_owner[lane];
	uint32_t owner = READ_ONCE(*word);

	return owner && mu_presence(unit->domain, mu_endpoint_task(owner - 1)) == MU_LEFT ? owner :
											    0;
}

static void note_deaths(struct context *context)
{
	for (uint32_t task = 0; context->settlement.dead && task < mu_node.job.nr_tasks; task++)
		if (mu_task_has_ended(task) && mu_task_state(task) == MU_TASK_DEAD)
			context->settlement.dead[task / 64] |= UINT64_C(1) << task % 64;
}

static void notice(struct context *context)
{
	struct mu_unit *unit = &context->unit;

	/* Pairs with ANNOUNCE: every departure that is counted is visible below. */
	context->departures_seen = smp_load_acquire(&mu_node.status->departures);
	for (struct link *link = context->awaited.first; link; link = link->next) {
		struct remote *remote = container_of(link, struct remote, link);

		remote->departing = mu_peer_presence(remote->peer) == MU_LEFT;
	}
	for (uint32_t lane = 0; lane < MU_NR_LANES; lane++)
		context->settlement.lane_owners[lane] = departed_owner(unit, lane);
	note_deaths(context);
	context->settlement.reception = mu_position_of(&unit->reception.ring->tail).slot;
	context->settlement.service = mu_position_of(&unit->service.ring->tail).slot;
	context->chores = (context->chores & ~CHORE_NOTICE) | CHORE_SETTLE;
}

/* What a task of another node has sent counts once it is in our FIFOs. */
void failure_notice(struct context *context)
{
	if (!context->unit.spans_nodes) {
		notice(context);
		return;
	}
	mu_remote_pass_on_deaths();
	net_lock();
	if (mu_remote_has_leftovers(&context->unit))
		failure_look_again(context);
	else
		notice(context);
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
		uint32_t owner = context->settlement.lane_owners[lane];

		/* Its close may have been in the FIFO, and another sender may have it by now. */
		if (owner && READ_ONCE(unit->pages->control.lane_owner[lane]) == owner &&
		    !mu_retire_lane(unit, lane, deliver))
			return false;
	}
	return true;
}

/* Whether nothing is on its way to the operations' counters any more. */
static bool is_at_rest(struct context *context, const struct remote *remote)
{
	for (int kind = 0; kind < MU_NR_FLOWS; kind++)
		if (!mu_flow_is_idle(&remote->peer->flows[kind]))
			return false;
	return !operations_are_due(context, remote);
}

static void report_deaths(struct context *context)
{
	struct settlement *settlement = &context->settlement;

	for (uint32_t word = 0; word < words_for_tasks(); word++) {
		uint64_t news;

		while (context->death_fn &&
		       (news = settlement->dead[word] & ~settlement->reported[word])) {
			pami_task_t task = word * 64 + __builtin_ctzll(news);

			settlement->reported[word] |= news & -news;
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
	if (fn && !context->settlement.dead) {
		context->settlement.dead = calloc(2 * words_for_tasks(), sizeof(uint64_t));
		if (!context->settlement.dead)
			return refuse(PAMI_ENOMEM, __func__, "out of memory");
		context->settlement.reported = context->settlement.dead + words_for_tasks();
		for (uint32_t task = 0; mu_spans_nodes() && task < mu_node.job.nr_tasks; task++)
			mu_remote_watch(context->unit.domain, task);
	}
	context->death_fn = fn;
	context->death_cookie = cookie;
	if (context->departures_seen)
		failure_look_again(context);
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
	struct remote *remote;

	if (!context)
		return PAMI_INVAL;
	if (task >= mu_node.job.nr_tasks)
		return invalid(__func__, "no task %u in a job of %u", task, mu_node.job.nr_tasks);
	if (!mu_is_neighbour(task))
		mu_remote_watch(context->unit.domain, task);
	if (mu_presence(context->unit.domain, task) != MU_LEFT)
		return PAMI_SUCCESS;
	peer = mu_peer_get(&context->unit, task);
	remote = peer ? remote_of(peer) : NULL;
	if (!remote)
		return result_of(-ENOMEM, __func__);
	if (!remote->missed)
		failure_look_again(context);
	remote->missed = true;
	if (context->chores & (CHORE_NOTICE | CHORE_SETTLE))
		return PAMI_SUCCESS;
	lost_task(task, __func__);
	return mu_task_state(task) == MU_TASK_DEAD ? PAMI_ERROR : PAMI_SHUTDOWN;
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
	if (!settled)
		return false;
	context->chores &= ~CHORE_SETTLE;
	report_deaths(context);
	return true;
}
