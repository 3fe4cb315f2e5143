// SPDX-License-Identifier: MIT
#include "lib/pami/xfer/operation.h"

#include <stdlib.h>

#include "lib/net/net.h"
#include "lib/pami/xfer/failure.h"
#include "lib/pami/xfer/fence.h"

struct remote *remote_create(struct mu_peer *peer)
{
	struct remote *remote = calloc(1, sizeof(*remote));

	if (!remote)
		return fail(NULL, "out of memory");
	remote->peer = peer;
	peer->upper = remote;
	return remote;
}

struct operation *operation_allocate(void)
{
	struct operation *op = calloc(1, sizeof(*op));

	if (!op)
		return fail(NULL, "out of memory");
	op->local.bit = EVENT_LOCAL;
	op->remote.bit = EVENT_REMOTE;
	return op;
}

static void unlink_operation(struct operation *op)
{
	*(op->older ? &op->older->newer : &op->with->oldest) = op->newer;
	*(op->newer ? &op->newer->older : &op->with->newest) = op->older;
	free(op->scratch);
	op->scratch = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(op->types); i++) {
		datatype_drop(op->types[i]);
		op->types[i] = NULL;
	}
	if (op->registration)
		net_memory_drop(op->registration);
	op->registration = NULL;
	op->fence = NULL;
	op->with = NULL;
}

void operation_put(struct context *context, struct operation *op)
{
	if (op->with)
		unlink_operation(op);
	operation_recycle(context, op);
}

struct operation *operation_start(struct context *context, struct mu_peer *peer,
				  pami_send_event_t events, const char *call)
{
	struct remote *remote = remote_of(peer);
	struct operation *op;

	op = remote ? operation_get(context, events.local_fn, events.remote_fn, events.cookie) :
		      NULL;
	if (!op)
		return NULL;
	op->call = call;
	op->with = remote;
	op->older = remote->newest;
	op->newer = NULL;
	*(remote->newest ? &remote->newest->newer : &remote->oldest) = op;
	remote->newest = op;
	if (!remote->listed) {
		remote->listed = true;
		queue_add(&context->awaited, &remote->link);
	}
	if (unlikely(context->departures_seen) && mu_peer_presence(peer) == MU_LEFT)
		failure_look_again(context);
	return op;
}

/* The operation is gone before its last callback, which may start a fence. */
static void finish(struct context *context, struct operation *op, pami_result_t result)
{
	pami_event_function remote_fn = op->remote_fn;
	void *cookie = op->cookie, *scratch = op->scratch;
	const struct datatype *type = datatype_hold(op->types[0]); /* the callback may use both */

	op->scratch = NULL;
	operation_put(context, op);
	if (remote_fn)
		remote_fn(context, cookie, result);
	datatype_drop(type);
	if (unlikely(scratch))
		free(scratch);
}

static struct operation *operation_of(struct link *link, uint32_t *bit)
{
	struct event *event = container_of(link, struct event, counter.link);

	*bit = event->bit;
	return *bit == EVENT_LOCAL ? container_of(event, struct operation, local) :
				     container_of(event, struct operation, remote);
}

void operation_event(struct context *context, struct link *link)
{
	uint32_t bit;
	struct operation *op = operation_of(link, &bit);

	op->awaited &= ~bit;
	if (bit == EVENT_LOCAL && op->local_fn)
		op->local_fn(context, op->cookie, PAMI_SUCCESS);
	if (!op->awaited && !op->fence)
		finish(context, op, PAMI_SUCCESS);
}

bool operations_are_due(struct context *context, const struct remote *remote)
{
	uint32_t bit;

	stack_take(&context->unit.completed, &context->ready);
	for (struct link *link = context->ready.first; link; link = link->next)
		if (operation_of(link, &bit)->with == remote)
			return true;
	return false;
}

/* What the callbacks start meanwhile is left for another settlement. */
void operations_fail(struct context *context, struct remote *remote)
{
	pami_task_t task = mu_peer_task(remote->peer);
	struct operation *last = remote->newest, *next;
	bool failed = false;

	for (struct operation *op = remote->oldest; op; op = next) {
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

static void silence(struct operation *op)
{
	op->local_fn = NULL;
	op->remote_fn = NULL;
}

void operations_silence(struct context *context)
{
	uint32_t bit;

	for (struct link *link = context->ready.first; link; link = link->next)
		silence(operation_of(link, &bit));
	for (struct link *link = context->awaited.first; link; link = link->next) {
		struct remote *remote = container_of(link, struct remote, link);

		for (struct operation *op = remote->oldest; op; op = op->newer)
			silence(op);
	}
	fences_silence(context);
}

void operations_free(struct context *context)
{
	operations_silence(context);
	operations_advance(context);
	fences_free(context);
	for (struct mu_peer *peer = mu_first_peer(&context->unit); peer; peer = peer->next) {
		struct remote *remote = peer->upper;

		while (remote && remote->oldest)
			operation_put(context, remote->oldest);
		while (remote && remote->mail.first)
			free(queue_pop(&remote->mail));
		while (remote && remote->expected.first)
			free(queue_pop(&remote->expected));
		if (remote)
			free(remote->long_header);
		free(remote);
	}
	while (context->free_ops)
		free(operation_get(context, NULL, NULL, NULL));
}
