// SPDX-License-Identifier: MIT
/* The fence calls: see fence.h. */
#include "lib/pami/xfer/fence.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mu/xfer/inject.h"

/* The flows that the program's own operations use. */
#define NR_FENCED_FLOWS (MU_FLOW_REQUESTS + 1)

struct fence {
	pami_event_function done_fn;
	void *cookie;
	const char *call;
	size_t parts;
	int lost_task; /* or -1 */
};

/* A fence's wait for one peer. It is in the peer's list as an operation, whose .scratch owns it. */
struct fence_part {
	struct slist_node node;
	struct fence *fence;
	struct pami_op *op;
	struct mu_mark marks[NR_FENCED_FLOWS];
	bool abandoned;
};

static struct fence_part *part_of(struct slist_node *node)
{
	return container_of(node, struct fence_part, node);
}

static bool is_quiet(const struct mu_peer *peer)
{
	const struct peer_state *state = peer->upper;

	for (int kind = 0; kind < NR_FENCED_FLOWS; kind++)
		if (!mu_flow_is_idle(&peer->flows[kind]) ||
		    !mu_mark_passed(mu_flow_mark(&peer->flows[kind])))
			return false;
	return !(state && state->oldest) && !READ_ONCE(peer->dropped);
}

/* Where a flow has a backlog, its mark is taken by a descriptor that queues behind it. */
static int record_mark(struct fence_part *part, struct mu_flow *flow, struct event *event)
{
	struct mu_descriptor descriptor = {
		.kind = MU_DESCRIPTOR_MARK,
		.sent_counter = address_of(operation_await(part->op, event, 1)),
		.put.target = address_of(&part->marks[flow->kind]),
	};
	int result = mu_inject(flow, &descriptor, MU_DATA_STABLE);

	if (result != MU_QUEUED)
		part->op->awaited &= ~event->bit;
	return result < 0 ? result : 0;
}

static int add_part(struct context *context, struct fence *fence, struct mu_peer *peer)
{
	struct fence_part *part;
	struct pami_op *op;

	if (is_quiet(peer))
		return 0;
	part = calloc(1, sizeof(*part));
	op = part ? operation_start(context, peer, (pami_send_event_t){ 0 }, fence->call) : NULL;
	if (!op) {
		free(part);
		return -ENOMEM;
	}
	part->fence = fence;
	part->op = op;
	op->fence = part;
	op->scratch = part;
	fence->parts++;
	queue_add(&context->fences, &part->node);
	context->deferred |= DEFERRED_FENCES;
	if (record_mark(part, &peer->flows[MU_FLOW_MESSAGES], &op->local))
		return -ENOMEM;
	return record_mark(part, &peer->flows[MU_FLOW_REQUESTS], &op->remote);
}

/* Adds a part for the peer @only, or if that is NULL for every peer. */
static int add_parts(struct context *context, struct fence *fence, struct mu_peer *only)
{
	int err = 0;

	if (only)
		return add_part(context, fence, only);
	for (struct mu_peer *peer = mu_first_peer(&context->unit); peer && !err; peer = peer->next)
		err = add_part(context, fence, peer);
	return err;
}

static pami_result_t start_fence(struct context *context, pami_event_function done_fn, void *cookie,
				 struct mu_peer *only, const char *call)
{
	struct pami_op *at_once = operation_get(context, NULL, done_fn, cookie);
	struct fence *fence = at_once ? malloc(sizeof(*fence)) : NULL;
	int err = -ENOMEM;
	bool waits = false;

	if (fence) {
		*fence = (struct fence){ .cookie = cookie, .call = call, .lost_task = -1 };
		err = add_parts(context, fence, only);
		fence->done_fn = err ? NULL : done_fn;
		waits = fence->parts;
	}
	if (!waits)
		free(fence);
	if (!waits && !err)
		operation_done(context, at_once);
	else if (at_once)
		operation_put(context, at_once);
	return err ? refuse(PAMI_ENOMEM, call, "out of memory") : PAMI_SUCCESS;
}

pami_result_t PAMI_Fence_all(pami_context_t handle, pami_event_function done_fn, void *cookie)
{
	struct context *context = context_of(handle, __func__);

	return context ? start_fence(context, done_fn, cookie, NULL, __func__) : PAMI_INVAL;
}

pami_result_t PAMI_Fence_endpoint(pami_context_t handle, pami_event_function done_fn, void *cookie,
				  pami_endpoint_t target)
{
	struct context *context = context_of(handle, __func__);
	struct mu_peer *peer;
	pami_result_t result;

	if (!context)
		return PAMI_INVAL;
	result = context_peer(context, target, &peer, __func__);
	return result == PAMI_SUCCESS ? start_fence(context, done_fn, cookie, peer, __func__) :
					result;
}

/* A fence is possible at any time, so begin and end have nothing to do. */
pami_result_t PAMI_Fence_begin(pami_context_t context)
{
	return context_of(context, __func__) ? PAMI_SUCCESS : PAMI_INVAL;
}

pami_result_t PAMI_Fence_end(pami_context_t context)
{
	return context_of(context, __func__) ? PAMI_SUCCESS : PAMI_INVAL;
}

static bool has_passed(const struct fence_part *part)
{
	return !part->op->awaited && mu_mark_passed(part->marks[MU_FLOW_MESSAGES]) &&
	       mu_mark_passed(part->marks[MU_FLOW_REQUESTS]) &&
	       !READ_ONCE(part->op->with->peer->dropped);
}

void fence_part_abandon(struct pami_op *op, bool failed)
{
	struct fence_part *part = op->fence;

	part->abandoned = true;
	if (failed || !has_passed(part))
		part->fence->lost_task = (int)mu_peer_task(op->with->peer);
}

/* Returns whether @part was the fence's last. */
static bool end_part(struct context *context, struct fence_part *part)
{
	struct fence *fence = part->fence;
	pami_result_t result = PAMI_SUCCESS;

	operation_put(context, part->op);
	if (--fence->parts)
		return false;
	if (fence->lost_task >= 0)
		result = lost_task(fence->lost_task, fence->call);
	if (fence->done_fn)
		fence->done_fn(context, fence->cookie, result);
	free(fence);
	return true;
}

bool fences_advance(struct context *context)
{
	struct queue parts = queue_take(&context->fences);
	bool completed = false;

	while (parts.first) {
		struct fence_part *part = part_of(queue_pop(&parts));

		if (part->abandoned || (!part->op->older && has_passed(part)))
			completed |= end_part(context, part);
		else
			queue_add(&context->fences, &part->node);
	}
	if (!context->fences.first)
		context->deferred &= ~DEFERRED_FENCES;
	return completed;
}

void fences_clear_callbacks(struct context *context)
{
	for (struct slist_node *node = context->fences.first; node; node = node->next)
		part_of(node)->fence->done_fn = NULL;
}

void fences_free(struct context *context)
{
	while (context->fences.first)
		end_part(context, part_of(queue_pop(&context->fences)));
}
