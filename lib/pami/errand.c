// SPDX-License-Identifier: MIT
#include "lib/pami/errand.h"

#include <stdlib.h>

#include "lib/mu/hash.h"
#include "lib/mu/remote.h"
#include "lib/pami/client.h"
#include "lib/pami/wide.h"

static struct errand *errand_of(struct link *link)
{
	return container_of(link, struct errand, link);
}

struct errand *errand_create(pami_event_function done_fn, void *cookie, const char *call)
{
	struct errand *errand = malloc(sizeof(*errand));

	if (!errand)
		return refuse(NULL, call, "out of memory");
	*errand = (struct errand){ .done_fn = done_fn, .cookie = cookie, .call = call };
	return errand;
}

static struct sync start_sync(struct geometry *geometry)
{
	struct sync sync = { .geometry = geometry ? geometry_hold(geometry) : NULL };
	struct geometry *local = geometry ? geometry_on_node(geometry) : NULL;

	for (uint32_t i = 0; local && i < local->nr_seats; i++) {
		struct member_pages *own = &local->pages->members[local->seats[i].rank];

		sync.count = atomic_add(&own->nr_syncs, 1) + 1; /* SYNC, pairs with has_synced() */
	}
	return sync;
}

void errand_start(struct context *context, struct errand *errand, struct geometry *first,
		  struct geometry *second)
{
	errand->syncs[0] = start_sync(first);
	errand->syncs[1] = start_sync(second);
	queue_add(&context->errands, &errand->link);
	context->chores |= CHORE_ERRANDS;
}

static bool has_synced(const struct sync *sync, uint32_t rank)
{
	/* Pairs with SYNC. */
	uint32_t count =
		smp_load_acquire(&geometry_on_node(sync->geometry)->pages->members[rank].nr_syncs);

	return (int32_t)(count - sync->count) >= 0;
}

/* Each of these returns whether it is over, for better or with .failure set. */
static bool sync_on_node(struct context *context, struct sync *sync)
{
	const struct members *members = &geometry_on_node(sync->geometry)->members;
	int lost = -1;

	while (sync->arrived < members->size && has_synced(sync, sync->arrived))
		sync->arrived++;
	for (uint32_t rank = sync->arrived; context->departures_seen && rank < members->size;
	     rank++) {
		uint32_t task = members_task(members, rank);

		if (mu_presence(context->unit.domain, task) == MU_LEFT && !has_synced(sync, rank) &&
		    is_more_to_blame(task, lost))
			lost = (int)task;
	}
	sync->failure = sync->failure ?: (uint32_t)(lost + 1);
	return sync->arrived == members->size || sync->failure;
}

static uint32_t leading_task(const struct geometry *geometry, uint32_t node)
{
	return members_task(&geometry->members, geometry->nodes->leaders[node]);
}

static bool sync_between_leaders(struct mu_domain *domain, struct sync *sync)
{
	const struct geometry *geometry = sync->geometry;
	struct schedule barrier = { SCHEDULE_BARRIER, geometry->nodes->count, 0 };

	for (; sync->signals_taken < schedule_rounds(&barrier); sync->signals_taken++) {
		struct step step = schedule_step(&barrier, geometry->nodes->own,
						 sync->signals_taken);
		uint32_t words[] = { sync->count, sync->signals_taken }, failure = 0;
		uint64_t tag = mu_hash(geometry->nodes->instance, words, sizeof(words));
		uint32_t from = leading_task(geometry, step.from);
		/* Before the look for its signal, which it sent before it left. */
		bool has_left = mu_presence(domain, from) == MU_LEFT;

		if (sync->signals_sent == sync->signals_taken &&
		    !mu_signal(domain, leading_task(geometry, step.to), tag, sync->failure))
			return false;
		sync->signals_sent = sync->signals_taken + 1;
		mu_remote_watch(domain, from);
		if (!mu_take_signal(domain, tag, &failure)) {
			if (!has_left && !sync->failure)
				return false;
			failure = from + 1;
		}
		sync->failure = sync->failure ?: failure;
	}
	return true;
}

static bool sync_across_nodes(struct context *context, struct sync *sync)
{
	struct geometry_pages *pages = geometry_on_node(sync->geometry)->pages;
	uint32_t leader = leading_task(sync->geometry, sync->geometry->nodes->own);
	bool has_left = mu_presence(context->unit.domain, leader) == MU_LEFT;
	/* Pairs with the exchange below. */
	uint32_t done = smp_load_acquire(&pages->nr_wide_syncs);
	bool is_done = (int32_t)(done - sync->count) >= 0;

	if (leader != mu_node.job.task) {
		sync->failure = sync->failure ?: is_done ? READ_ONCE(pages->wide_failure) :
				has_left	? leader + 1 :
							   0;
		return is_done || sync->failure;
	}
	WRITE_ONCE(context->unit.heat, MU_HOT_ROUNDS);
	if (!sync_between_leaders(context->unit.domain, sync))
		return false;
	if (sync->failure)
		WRITE_ONCE(pages->wide_failure, sync->failure);
	while ((int32_t)(done - sync->count) < 0 &&
	       !try_cmpxchg(&pages->nr_wide_syncs, &done, sync->count))
		;
	return true;
}

static pami_result_t check_sync(struct context *context, struct sync *sync, const char *call)
{
	if (!sync_on_node(context, sync) ||
	    (sync->geometry->nodes && !sync_across_nodes(context, sync)))
		return PAMI_EAGAIN;
	return sync->failure ? failure_result(sync->geometry, sync->failure, call) : PAMI_SUCCESS;
}

static bool is_idle(const struct geometry *geometry)
{
	for (uint32_t i = 0; i < geometry->nr_seats; i++)
		if (smp_load_acquire(&geometry->seats[i].context)) /* pairs with VACATE */
			return false;
	return true;
}

/* Until all members have come, a new geometry of that id would take a place in the old one. */
static bool try_to_leave(struct context *context, struct geometry *geometry)
{
	struct geometry *local = geometry_on_node(geometry);
	struct sync creation = { .geometry = local, .count = 1 };

	if (!is_idle(geometry) || !sync_on_node(context, &creation))
		return false;
	/* Who waits for a later post has called more than we have. */
	for (uint32_t i = 0; i < local->nr_seats; i++)
		seat_withdraw(&local->seats[i], context, FAILURE_MISMATCH);
	if (geometry->nodes)
		mail_close(context, geometry);
	return true;
}

static pami_result_t check(struct context *context, struct errand *errand)
{
	pami_result_t result = PAMI_SUCCESS;

	for (size_t i = 0; i < ARRAY_SIZE(errand->syncs); i++) {
		pami_result_t part = errand->syncs[i].geometry ?
					     check_sync(context, &errand->syncs[i], errand->call) :
					     PAMI_SUCCESS;

		if (part == PAMI_EAGAIN)
			result = part;
		else if (part != PAMI_SUCCESS)
			return part;
	}
	if (errand->doomed && !try_to_leave(context, errand->doomed))
		return PAMI_EAGAIN;
	return result;
}

static void end(struct context *context, struct errand *errand, pami_result_t result)
{
	geometry_drop(errand->syncs[0].geometry);
	geometry_drop(errand->syncs[1].geometry);
	geometry_drop(errand->doomed);
	if (errand->done_fn)
		errand->done_fn(context, errand->cookie, result);
	free(errand);
}

bool errands_advance(struct context *context)
{
	struct queue errands = queue_take(&context->errands);
	bool ended = false;

	while (errands.first) {
		struct errand *errand = errand_of(queue_pop(&errands));
		pami_result_t result = check(context, errand);

		if (result == PAMI_EAGAIN)
			queue_add(&context->errands, &errand->link);
		else
			end(context, errand, result);
		ended |= result != PAMI_EAGAIN;
	}
	if (!context->errands.first)
		context->chores &= ~CHORE_ERRANDS;
	return ended;
}

void errands_silence(struct context *context)
{
	for (struct link *link = context->errands.first; link; link = link->next)
		errand_of(link)->done_fn = NULL;
}

void errands_free(struct context *context)
{
	errands_silence(context);
	while (context->errands.first)
		end(context, errand_of(queue_pop(&context->errands)), PAMI_SUCCESS);
}
