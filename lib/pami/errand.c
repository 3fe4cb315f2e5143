// SPDX-License-Identifier: MIT
#include "lib/pami/errand.h"

#include <stdlib.h>

#include "lib/pami/client.h"
#include "lib/pami/collective.h"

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

	for (uint32_t i = 0; geometry && i < geometry->nr_seats; i++) {
		struct member_pages *own = &geometry->pages->members[geometry->seats[i].rank];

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
	uint32_t count = smp_load_acquire(&sync->geometry->pages->members[rank].nr_syncs);

	return (int32_t)(count - sync->count) >= 0;
}

static pami_result_t check_sync(struct context *context, struct sync *sync, const char *call)
{
	const struct members *members = &sync->geometry->members;
	int lost = -1;

	while (sync->arrived < members->size && has_synced(sync, sync->arrived))
		sync->arrived++;
	if (sync->arrived == members->size)
		return PAMI_SUCCESS;
	for (uint32_t rank = sync->arrived; context->departures_seen && rank < members->size;
	     rank++) {
		uint32_t task = members_task(members, rank);

		if (mu_presence(context->unit.domain, task) == MU_LEFT && !has_synced(sync, rank) &&
		    is_more_to_blame(task, lost))
			lost = (int)task;
	}
	return lost < 0 ? PAMI_EAGAIN : lost_task(lost, call);
}

static bool is_idle(const struct geometry *geometry)
{
	for (uint32_t i = 0; i < geometry->nr_seats; i++)
		if (smp_load_acquire(&geometry->seats[i].context)) /* pairs with VACATE */
			return false;
	return true;
}

/* Until all members have come, a new geometry of that id would take a place in the old one. */
static bool try_to_leave(struct context *context, struct geometry *geometry, const char *call)
{
	struct sync creation = { .geometry = geometry, .count = 1 };

	if (!is_idle(geometry) || check_sync(context, &creation, call) == PAMI_EAGAIN)
		return false;
	for (uint32_t i = 0; i < geometry->nr_seats; i++)
		seat_leave(&geometry->seats[i], context);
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
	if (errand->doomed && !try_to_leave(context, errand->doomed, errand->call))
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
