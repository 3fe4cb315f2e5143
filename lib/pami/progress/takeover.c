// SPDX-License-Identifier: MIT
/* The calls of private.h with which libmpi has the engine advance its contexts. */
#include "lib/mu/progress/engine.h"
#include "lib/pami/private.h"
#include "lib/pami/progress/wait.h"
#include "lib/pami/xfer/operation.h"

void softmu_engine_set_hook(int64_t (*hook)(void))
{
	if (!mu_node.forked)
		mu_engine_set_hook(hook);
}

bool softmu_engine_is_on(void)
{
	return mu_node.settings.engine;
}

void softmu_engine_ring(void)
{
	mu_ring_engine(mu_node.job.local_rank);
}

void softmu_engine_wake_if_asleep(void)
{
	mu_wake_engine_if_asleep(mu_node.job.local_rank);
}

struct mu_pending *softmu_context_share_pending(pami_context_t handle)
{
	struct mu_unit *unit = &((struct context *)handle)->unit;
	struct mu_shared_task *own = &mu_node.shared->tasks[mu_node.job.local_rank];

	WRITE_ONCE(unit->pending, &own->pending[mu_endpoint_index(unit->endpoint)]);
	return unit->pending;
}

bool softmu_context_has_messages(pami_context_t context)
{
	return mu_has_messages(&((struct context *)context)->unit);
}

bool softmu_context_is_worth_spinning(pami_context_t handle)
{
	struct context *context = handle;

	if (mu_node.yields)
		return false;
	for (struct slist_node *node = context->awaited.first; node; node = node->next)
		if (container_of(node, struct peer_state, node)->oldest)
			return true;
	return !list_is_empty(&context->active_members) ||
	       READ_ONCE(context->unit.pending->collectives);
}

/* Only a first look wakes the peers' engines, or two engines could keep each other awake. */
enum look_result softmu_context_arm(pami_context_t handle)
{
	struct context *context = handle;
	enum look_result look;

	if (!(READ_ONCE(context->unit.pages->control.bell) & MU_WAKE_ENGINE)) {
		look = context_arm_and_look(context, MU_WAKE_ENGINE);
		return look == MAY_SLEEP ? LOOK_AGAIN : look;
	}
	if (context_round(context))
		return FOUND_WORK;
	if (!mu_node.settings.engine && mu_has_executor_work(&context->unit))
		return MUST_POLL;
	return context_housekeeping(context) || context->deferred & DEFERRED_POLLED ? MUST_POLL :
										      MAY_SLEEP;
}

void softmu_context_disarm(pami_context_t context)
{
	context_disarm(context);
}
