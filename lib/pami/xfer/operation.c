// SPDX-License-Identifier: MIT
/* The life of an operation, from its start to its last callback: see operation.h. */
#include "lib/pami/xfer/operation.h"

#include <stdlib.h>

#include "lib/net/net.h"
#include "lib/pami/xfer/failure.h"
#include "lib/pami/xfer/fence.h"

struct peer_state *peer_state_create(struct mu_peer *peer)
{
	struct peer_state *state = calloc(1, sizeof(*state));

	if (!state)
		return fail(NULL, "out of memory");
	state->peer = peer;
	peer->upper = state;
	return state;
}

struct pami_op *operation_allocate(void)
{
	struct pami_op *op = calloc(1, sizeof(*op));

	if (!op)
		return fail(NULL, "out of memory");
	op->local.bit = EVENT_LOCAL;
	op->remote.bit = EVENT_REMOTE;
	return op;
}

static void unlink_operation(struct pami_op *op)
{
	*(op->older ? &op->older->newer : &op->with->oldest) = op->newer;
	*(op->newer ? &op->newer->older : &op->with->newest) = op->older;
	free(op->scratch);
	op->scratch = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(op->types); i++) {
		datatype_put(op->types[i]);
		op->types[i] = NULL;
	}
	if (op->registration)
		net_memory_put(op->registration);
	op->registration = NULL;
	op->fence = NULL;
	op->with = NULL;
}

void operation_put(struct context *context, struct pami_op *op)
{
	if (op->with)
		unlink_operation(op);
	operation_recycle(context, op);
}

struct pami_op *operation_start(struct context *context, struct mu_peer *peer,
				pami_send_event_t events, const char *call)
{
	struct peer_state *state = peer_state_of(peer);
	struct pami_op *op;

	op = state ? operation_get(context, events.local_fn, events.remote_fn, events.cookie) :
		     NULL;
	if (!op)
		return NULL;
	op->call = call;
	op->with = state;
	op->older = state->newest;
	op->newer = NULL;
	*(state->newest ? &state->newest->newer : &state->oldest) = op;
	state->newest = op;
	if (!state->listed) {
		state->listed = true;
		queue_add(&context->awaited, &state->node);
	}
	if (unlikely(context->peer_exits_seen) && mu_peer_presence(peer) == MU_LEFT)
		failure_request_quiesce(context);
	return op;
}

/* The operation is gone before its last callback, which may start a fence. */
static void finish(struct context *context, struct pami_op *op, pami_result_t result)
{
	pami_event_function remote_fn = op->remote_fn;
	void *cookie = op->cookie, *scratch = op->scratch;
	/* The callback may still use the type and the scratch memory. */
	const struct pami_type *type = datatype_get(op->types[0]);

	op->scratch = NULL;
	operation_put(context, op);
	if (remote_fn)
		remote_fn(context, cookie, result);
	datatype_put(type);
	if (unlikely(scratch))
		free(scratch);
}

static struct pami_op *operation_of(struct slist_node *node, uint32_t *bit)
{
	struct event *event = container_of(node, struct event, counter.node);

	*bit = event->bit;
	return *bit == EVENT_LOCAL ? container_of(event, struct pami_op, local) :
				     container_of(event, struct pami_op, remote);
}

void operation_event(struct context *context, struct slist_node *node)
{
	uint32_t bit;
	struct pami_op *op = operation_of(node, &bit);

	op->awaited &= ~bit;
	if (bit == EVENT_LOCAL && op->local_fn)
		op->local_fn(context, op->cookie, PAMI_SUCCESS);
	if (!op->awaited && !op->fence)
		finish(context, op, PAMI_SUCCESS);
}

bool operations_are_due(struct context *context, const struct peer_state *state)
{
	uint32_t bit;

	stack_take(&context->unit.completed, &context->ready);
	for (struct slist_node *node = context->ready.first; node; node = node->next)
		if (operation_of(node, &bit)->with == state)
			return true;
	return false;
}

/* Operations that the callbacks start meanwhile are left for another quiesce. */
void operations_fail(struct context *context, struct peer_state *state)
{
	pami_task_t task = mu_peer_task(state->peer);
	struct pami_op *last = state->newest, *next;
	bool failed = false;

	for (struct pami_op *op = state->oldest; op; op = next) {
		next = op == last ? NULL : op->newer;
		if (op->fence) {
			fence_part_abandon(op, failed);
			continue;
		}
		failed = true;
		if (op->awaited & EVENT_LOCAL && op->local_fn)
			op->local_fn(context, op->cookie, lost_task(task, op->call));
		finish(context, op, lost_task(task, op->call));
	}
}

static void clear_callbacks(struct pami_op *op)
{
	op->local_fn = NULL;
	op->remote_fn = NULL;
}

void operations_clear_callbacks(struct context *context)
{
	uint32_t bit;

	for (struct slist_node *node = context->ready.first; node; node = node->next)
		clear_callbacks(operation_of(node, &bit));
	for (struct slist_node *node = context->awaited.first; node; node = node->next) {
		struct peer_state *state = container_of(node, struct peer_state, node);

		for (struct pami_op *op = state->oldest; op; op = op->newer)
			clear_callbacks(op);
	}
	fences_clear_callbacks(context);
}

void operations_free(struct context *context)
{
	operations_clear_callbacks(context);
	operations_advance(context);
	fences_free(context);
	for (struct mu_peer *peer = mu_first_peer(&context->unit); peer; peer = peer->next) {
		struct peer_state *state = peer->upper;

		while (state && state->oldest)
			operation_put(context, state->oldest);
		while (state && state->coll_unexpected.first)
			free(queue_pop(&state->coll_unexpected));
		while (state && state->coll_expected.first)
			free(queue_pop(&state->coll_expected));
		if (state)
			free(state->long_header);
		free(state);
	}
	while (context->free_ops)
		free(operation_get(context, NULL, NULL, NULL));
}
