// SPDX-License-Identifier: MIT
/* Creating, destroying and locking contexts. */
#include "lib/pami/core/context.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/pami/coll/collective.h"
#include "lib/pami/core/client.h"
#include "lib/pami/ext/am_collective.h"
#include "lib/pami/geometry/pending.h"
#include "lib/pami/p2p/receipt.h"
#include "lib/pami/private.h"
#include "lib/pami/progress/advance.h"
#include "lib/pami/progress/async.h"
#include "lib/util/backoff.h"
#include "lib/util/cancel.h"

#define BORROWER_NAP_NS (2 * NSEC_PER_MSEC)

enum { UNLOCKED, LOCKED, CONTENDED };

pami_context_t PAMI_CONTEXT_NULL;
size_t PAMI_ALL_CONTEXTS = SIZE_MAX;

static int add_context(struct client *client, uint32_t index)
{
	struct context *context = aligned_alloc(_Alignof(struct context), sizeof(*context));
	int err;

	if (!context)
		return fail(-ENOMEM, "out of memory");
	memset(context, 0, sizeof(*context));
	context->client = client;
	list_init(&context->active_members);
	list_init(&context->am_roots);
	context->round_cost = mu_node.yields ? YIELDING_ROUND_COST : 1;
	err = mu_unit_open(&context->unit, &client->domain, index);
	if (err)
		free(context);
	else
		WRITE_ONCE(client->contexts[index], context);
	return err;
}

/* A context that has been destroyed keeps its unit, and is used again. */
static pami_result_t prepare_context(struct client *client, uint32_t index, const char *call)
{
	int cancel_state = cancel_disable();
	int err = client->contexts[index] ? 0 : add_context(client, index);

	cancel_restore(cancel_state);
	return err ? result_of(err, call) : PAMI_SUCCESS;
}

pami_result_t PAMI_Context_createv(pami_client_t handle, pami_configuration_t configuration[],
				   size_t nr_attributes, pami_context_t contexts[], size_t count)
{
	struct client *client = client_of(handle, __func__);

	if (!client)
		return PAMI_INVAL;
	if (!contexts || (nr_attributes && !configuration))
		return invalid(__func__, "%s is NULL", contexts ? "configuration" : "contexts");
	if (!count || count > MAX_CONTEXTS)
		return invalid(__func__, "%zu contexts; a client has 1 to %d", count, MAX_CONTEXTS);
	for (int i = 0; i < MAX_CONTEXTS; i++)
		if (client->contexts[i] && client->contexts[i]->magic)
			return invalid(__func__,
				       "the client has contexts; create them in one call");
	for (size_t i = 0; i < count; i++)
		if (prepare_context(client, i, __func__) != PAMI_SUCCESS)
			return PAMI_ENOMEM;
	for (size_t i = 0; i < count; i++) {
		client->contexts[i]->magic = CONTEXT_MAGIC;
		contexts[i] = client->contexts[i];
	}
	return PAMI_SUCCESS;
}

pami_result_t softmu_context_add(pami_client_t handle, size_t offset, pami_context_t *context)
{
	struct client *client = handle;

	if (prepare_context(client, offset, __func__) != PAMI_SUCCESS)
		return PAMI_ENOMEM;
	client->contexts[offset]->magic = CONTEXT_MAGIC;
	*context = client->contexts[offset];
	return PAMI_SUCCESS;
}

bool *softmu_context_batch_flag(pami_context_t context)
{
	return &((struct context *)context)->unit.ends_batch;
}

bool context_retire(struct context *context)
{
	if (async_is_this_thread(context))
		return false;
	async_reset(context);
	return !context_is_advancing(context);
}

pami_result_t PAMI_Context_destroyv(pami_context_t *contexts, size_t count)
{
	pami_context_t itself = contexts;

	if (!contexts)
		return invalid(__func__, "contexts is NULL");
	/* IBM's samples pass the context for its address. It compiles, and Blue Gene/Q takes it. */
	if (count == 1 && is_a_context(itself))
		contexts = &itself;
	for (size_t i = 0; i < count; i++)
		if (!context_of(contexts[i], __func__))
			return PAMI_INVAL;
	for (size_t i = 0; i < count; i++)
		if (!context_retire(contexts[i]))
			return invalid(__func__, "context %zu is being advanced", i);
	for (size_t i = 0; i < count; i++) {
		struct context *context = contexts[i];

		context->magic = 0;
		context->lock = UNLOCKED;
		context->lock_owner = 0;
		context->lock_depth = 0;
		context->death_fn = NULL;
		memset(context->dispatch, 0, sizeof(context->dispatch));
		/* Posted work lives in the program's memory, which the program may now reuse. */
		stack_take(&context->posted, &context->work);
		queue_take(&context->work);
		am_handlers_clear(context);
		operations_clear_callbacks(context);
		receipts_clear_callbacks(context);
		collectives_clear_callbacks(context);
		am_roots_clear_callbacks(context);
		geometry_ops_clear_callbacks(context);
		contexts[i] = NULL;
	}
	return PAMI_SUCCESS;
}

void context_free(struct context *context)
{
	async_free(context);
	mu_unit_halt(&context->unit);
	operations_free(context);
	receipts_free(context);
	geometry_ops_free(context);
	am_roots_free(context);
	am_handlers_clear(context);
	while (context->invitations.first)
		free(queue_pop(&context->invitations));
	while (context->unexpected.first)
		free(queue_pop(&context->unexpected));
	mu_unit_close(&context->unit);
	free(context->quiesce.dead);
	free(context);
}

pami_result_t context_get_peer(struct context *context, pami_endpoint_t dest, struct mu_peer **peer,
			       const char *call)
{
	uint32_t task = mu_endpoint_task(dest);

	if (task >= mu_node.job.nr_tasks || mu_endpoint_index(dest) >= MAX_CONTEXTS)
		return invalid(call, "%#x is not an endpoint of this job of %u tasks", dest,
			       mu_node.job.nr_tasks);
	/* A message to a task that merely exited is no error; waiting for its answer will be. */
	if (mu_task_state(task) == MU_TASK_DEAD)
		return lost_task(task, call);
	*peer = mu_peer_get(&context->unit, dest);
	return *peer ? PAMI_SUCCESS : result_of(-ENOMEM, call);
}

/* Purge and resume only check their arguments: a static job has no peer state to release. */
static pami_result_t check_endpoints(pami_context_t handle, const pami_endpoint_t *endpoints,
				     size_t count, const char *call)
{
	if (!context_of(handle, call))
		return PAMI_INVAL;
	return count && !endpoints ? invalid(call, "dest is NULL") : PAMI_SUCCESS;
}

pami_result_t PAMI_Purge(pami_context_t context, pami_endpoint_t *dest, size_t count)
{
	return check_endpoints(context, dest, count, __func__);
}

pami_result_t PAMI_Resume(pami_context_t context, pami_endpoint_t *dest, size_t count)
{
	return check_endpoints(context, dest, count, __func__);
}

bool context_trylock(struct context *context)
{
	uint32_t unlocked = UNLOCKED;
	pthread_t self = pthread_self();

	/* LOCK, pairs with UNLOCK. */
	if (likely(!READ_ONCE(context->lock) && try_cmpxchg(&context->lock, &unlocked, LOCKED))) {
		WRITE_ONCE(context->lock_owner, self);
		return true;
	}
	/* Only this thread stores its own id as the owner, so a stale value never matches. */
	if (!pthread_equal(READ_ONCE(context->lock_owner), self) &&
	    !async_borrows_lock(context, false))
		return false;
	context->lock_depth++;
	return true;
}

bool context_release(struct context *context)
{
	if (context->lock_depth) {
		context->lock_depth--;
		return false;
	}
	WRITE_ONCE(context->lock_owner, 0);
	/* UNLOCK, pairs with LOCK. */
	if (xchg(&context->lock, UNLOCKED) != CONTENDED)
		return false;
	syscall(SYS_futex, &context->lock, FUTEX_WAKE_PRIVATE, 1);
	return true;
}

void context_unlock(struct context *context)
{
	if (unlikely(READ_ONCE(context->async_asleep)) && !context->lock_depth)
		async_wake_if_needed(context);
	context_release(context);
}

/* Nothing wakes a communication thread when it may borrow the lock, so its wait has a timeout. */
static void sleep_for_lock(struct context *context)
{
	const struct timespec nap = timespec_of(BORROWER_NAP_NS);

	while (xchg(&context->lock, CONTENDED) != UNLOCKED) { /* LOCK, pairs with UNLOCK */
		if (async_borrows_lock(context, true)) {
			context->lock_depth++;
			return;
		}
		syscall(SYS_futex, &context->lock, FUTEX_WAIT_PRIVATE, CONTENDED,
			async_is_any_thread() ? &nap : NULL);
	}
	WRITE_ONCE(context->lock_owner, pthread_self());
	stat_add(context->lock_turns, 1);
}

pami_result_t PAMI_Context_lock(pami_context_t handle)
{
	struct context *context = context_of(handle, __func__);

	if (!context)
		return PAMI_INVAL;
	for (struct backoff backoff = { 0 }; backoff_is_spinning(&backoff); backoff_pause(&backoff))
		if (context_trylock(context))
			return PAMI_SUCCESS;
	sleep_for_lock(context);
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Context_trylock(pami_context_t handle)
{
	struct context *context = context_of(handle, __func__);

	if (!context)
		return PAMI_INVAL;
	return context_trylock(context) ? PAMI_SUCCESS : PAMI_EAGAIN;
}

pami_result_t PAMI_Context_unlock(pami_context_t handle)
{
	struct context *context = context_of(handle, __func__);

	if (!context)
		return PAMI_INVAL;
	if (READ_ONCE(context->lock) == UNLOCKED)
		return invalid(__func__, "the context is not locked");
	context_unlock(context);
	return PAMI_SUCCESS;
}
