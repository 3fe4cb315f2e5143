// SPDX-License-Identifier: MIT
/* Queues collectives, and takes them through their steps. */
#include "lib/pami/collective.h"

#include <stdlib.h>

#include "lib/pami/client.h"

static struct collective *collective_of(struct link *link)
{
	return container_of(link, struct collective, link);
}

static always_inline bool has_posted(const struct geometry *geometry, uint32_t member)
{
	/* ARRIVE, pairs with POST. */
	return member == geometry->rank ||
	       smp_load_acquire(&post_of(geometry, member)->step) == geometry->step;
}

static always_inline bool all_have_posted(struct geometry *geometry)
{
	for (; geometry->arrived < geometry->size; geometry->arrived++)
		if (!has_posted(geometry, geometry->arrived))
			return false;
	return true;
}

/* Only the last member to post wakes anyone. */
static noinline void wake_members(struct context *context, struct geometry *geometry)
{
	smp_mb(); /* pairs with itself in other members: of the last two, one sees both posts */
	if (!all_have_posted(geometry))
		return;
	for (uint32_t member = 0; member < geometry->size; member++) {
		uint32_t sleeper = READ_ONCE(geometry->pages->members[member].sleeper);
		struct mu_peer *peer = sleeper ? mu_peer_get(&context->unit, sleeper - 1) : NULL;

		if (peer)
			mu_alert_unit(peer->pages, &peer->segment);
	}
}

void collective_note_sleep(struct context *context, struct geometry *geometry)
{
	struct geometry *before = context->asleep_in;

	if (before == geometry)
		return;
	if (before) {
		WRITE_ONCE(before->pages->members[before->rank].sleeper, 0);
		atomic_sub(&before->pages->nr_sleepers, 1);
	}
	if (geometry) {
		WRITE_ONCE(geometry->pages->members[geometry->rank].sleeper,
			   context->unit.endpoint + 1);
		atomic_add(&geometry->pages->nr_sleepers, 1);
	}
	context->asleep_in = geometry;
}

static always_inline void post_step(struct context *context, struct geometry *geometry,
				    const struct collective *collective)
{
	size_t bytes = collective->source ? step_bytes(collective, collective->step) : 0;
	uint64_t step = ++geometry->step;
	struct post *post = post_of(geometry, geometry->rank);

	geometry->arrived = 0;
	if (bytes && collective->bytes <= POST_BYTES) {
		mu_copy_small(geometry->own_post, collective->source, bytes);
		mu_copy_small(post->data, collective->source, bytes);
	} else if (bytes) {
		memcpy(offer_of(geometry, collective, geometry->rank),
		       collective->source + collective->step * STAGE_SIZE, bytes);
	}
	/* POST, pairs with ARRIVE. */
	smp_store_release(&post->step, step);
	barrier(); /* pairs with the ARM of a sleeping member, which looks twice */
	if (unlikely(READ_ONCE(geometry->pages->nr_sleepers)))
		wake_members(context, geometry);
}

/* The next collective is posted before the callback, so that the other members need not wait. */
static void finish_first(struct context *context, struct geometry *geometry, pami_result_t result)
{
	struct collective *done = collective_of(queue_pop(&geometry->queued));

	if (!geometry->queued.first)
		context->collective = NULL;
	else if (geometry->lost_task < 0)
		post_step(context, geometry, collective_of(geometry->queued.first));
	done->link.next = geometry->spare;
	geometry->spare = &done->link;
	if (done->done_fn)
		done->done_fn(context, done->cookie, result);
}

bool collective_advance(struct context *context)
{
	struct geometry *geometry = context->collective;
	struct collective *collective = collective_of(geometry->queued.first);

	if (unlikely(geometry->lost_task >= 0)) {
		finish_first(context, geometry, lost_task(geometry->lost_task, "PAMI_Collective"));
		return true;
	}
	if (!all_have_posted(geometry))
		return false;
	/* All have read our other post. Taking its line back now hides that miss from the next step. */
	prefetchw(&geometry->pages->members[geometry->rank].posts[(geometry->step + 1) % 2]);
	if (collective->method->take)
		collective->method->take(geometry, collective);
	if (++collective->step < collective->nr_steps)
		post_step(context, geometry, collective);
	else
		finish_first(context, geometry, PAMI_SUCCESS);
	return true;
}

/* A task that died is named before one that exited, perhaps because of that death. */
void collective_check_members(struct geometry *geometry)
{
	for (uint32_t member = geometry->arrived; member < geometry->size; member++) {
		if (mu_presence(geometry->domain, member) != MU_LEFT ||
		    has_posted(geometry, member))
			continue;
		if (geometry->lost_task < 0 || mu_task_state(member) == MU_TASK_DEAD)
			geometry->lost_task = (int)member;
	}
}

static const struct method *method_of(struct geometry *geometry, pami_algorithm_t handle)
{
	uintptr_t offset = handle - (uintptr_t)geometry->algorithms;

	if (offset >= sizeof(geometry->algorithms) || offset % sizeof(struct algorithm))
		return NULL;
	return geometry->algorithms[offset / sizeof(struct algorithm)].method;
}

static bool have_spare(struct geometry *geometry)
{
	struct collective *fresh;

	if (likely(geometry->spare))
		return true;
	fresh = calloc(1, sizeof(*fresh));
	geometry->spare = fresh ? &fresh->link : NULL;
	return fresh;
}

pami_result_t PAMI_Collective(pami_context_t handle, pami_xfer_t *xfer)
{
	struct context *context = context_of(handle, __func__);
	struct collective *collective;
	struct geometry *geometry;
	pami_result_t result;

	if (!context)
		return PAMI_INVAL;
	geometry = &context->client->world;
	if (!xfer || !method_of(geometry, xfer->algorithm))
		return invalid(__func__,
			       xfer ? "algorithm is not one of this client" : "cmd is NULL");
	if (geometry->queued.first && context->collective != geometry)
		return invalid(__func__,
			       "the geometry has collectives in flight on another context");
	if (!have_spare(geometry))
		return refuse(PAMI_ENOMEM, __func__, "out of memory");
	collective = collective_of(geometry->spare);
	collective->method = method_of(geometry, xfer->algorithm);
	result = collective->method->prepare(geometry, &xfer->cmd, collective);
	if (result != PAMI_SUCCESS)
		return result;

	collective->step = 0;
	if (!geometry->queued.first && geometry->lost_task < 0)
		post_step(context, geometry, collective);
	collective->done_fn = xfer->cb_done;
	collective->cookie = xfer->cookie;
	geometry->spare = collective->link.next;
	queue_add(&geometry->queued, &collective->link);
	context->collective = geometry;
	return PAMI_SUCCESS;
}

void collectives_free(struct geometry *geometry)
{
	struct queue spare = { .first = geometry->spare };

	while (geometry->queued.first)
		free(collective_of(queue_pop(&geometry->queued)));
	while (spare.first)
		free(collective_of(queue_pop(&spare)));
}
