// SPDX-License-Identifier: MIT
#include "lib/pami/geometry/pending.h"

#include <stdlib.h>

#include "lib/mu/remote/remote.h"
#include "lib/pami/coll/sched/hierarchy.h"
#include "lib/pami/core/client.h"
#include "lib/util/hash.h"

/* A signal's value is a serial number if it has this bit, and otherwise a failure or 0. */
#define SERIAL_BIT (UINT32_C(1) << 31)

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

static bool is_wide_creation(const struct sync *sync)
{
	return sync->geometry && sync->geometry->nodes && sync->geometry->id && sync->count == 1;
}

static void take_value(struct sync *sync, uint32_t value)
{
	if (value & SERIAL_BIT)
		sync->serial = value;
	else
		sync->failure = sync->failure ?: value;
}

static uint64_t signal_tag(const struct sync *sync, uint64_t name)
{
	uint32_t words[] = { sync->count, sync->signals_taken };

	return mu_hash(name, words, sizeof(words));
}

/* A leader that has no instance, as yet or for good, signals by the key. */
static bool sync_between_leaders(struct mu_domain *domain, struct sync *sync)
{
	const struct geometry *geometry = sync->geometry;
	const struct nodes *nodes = geometry->nodes;
	struct schedule barrier = { SCHEDULE_BARRIER, nodes->count, 0 };
	uint64_t name = nodes_instance(nodes) && !nodes->failure ? nodes_instance(nodes) :
								   geometry->key;

	for (; sync->signals_taken < schedule_rounds(&barrier); sync->signals_taken++) {
		struct step step = schedule_step(&barrier, nodes->own, sync->signals_taken);
		uint32_t from = leading_task(geometry, step.from), value = 0;
		/* Before the look for its signal, which it sent before it left. */
		bool has_left = mu_presence(domain, from) == MU_LEFT;

		if (sync->signals_sent == sync->signals_taken &&
		    !mu_signal(domain, leading_task(geometry, step.to), signal_tag(sync, name),
			       sync->failure ?: sync->serial))
			return false;
		sync->signals_sent = sync->signals_taken + 1;
		mu_remote_watch(domain, from);
		if (!mu_take_signal(domain, signal_tag(sync, name), &value) &&
		    (name == geometry->key ||
		     !mu_take_signal(domain, signal_tag(sync, geometry->key), &value))) {
			if (!has_left && !sync->failure)
				return false;
			value = from + 1;
		}
		take_value(sync, value);
	}
	return true;
}

static bool leads_node(const struct geometry *geometry)
{
	return leading_task(geometry, geometry->nodes->own) == mu_node.job.task;
}

static bool hear_from_leader(struct context *context, struct sync *sync)
{
	const struct geometry_pages *pages = geometry_on_node(sync->geometry)->pages;
	uint32_t leader = leading_task(sync->geometry, sync->geometry->nodes->own), value;
	bool has_left = mu_presence(context->unit.domain, leader) == MU_LEFT, is_done;

	if (is_wide_creation(sync)) {
		value = READ_ONCE(pages->wide_creation);
		is_done = value;
	} else {
		/* Pairs with the exchange in sync_across_nodes(). */
		is_done = (int32_t)(smp_load_acquire(&pages->nr_wide_syncs) - sync->count) >= 0;
		value = READ_ONCE(pages->wide_failure);
	}
	take_value(sync, is_done ? value : has_left ? leader + 1 : 0);
	return is_done || sync->failure;
}

static bool sync_across_nodes(struct context *context, struct sync *sync)
{
	struct geometry_pages *pages = geometry_on_node(sync->geometry)->pages;
	const struct nodes *nodes = sync->geometry->nodes;
	static uint32_t nr_serials;
	uint32_t done;

	if (nodes_instance(nodes))
		sync->failure = sync->failure ?: nodes->failure;
	else if (!is_wide_creation(sync))
		return false;
	if (!leads_node(sync->geometry))
		return hear_from_leader(context, sync);
	if (is_wide_creation(sync) && !nodes->own && !sync->serial)
		sync->serial = atomic_add(&nr_serials, 1) | SERIAL_BIT;
	WRITE_ONCE(context->unit.heat, MU_HOT_ROUNDS);
	if (!sync_between_leaders(context->unit.domain, sync))
		return false;
	if (sync->failure)
		WRITE_ONCE(pages->wide_failure, sync->failure);
	done = READ_ONCE(pages->nr_wide_syncs);
	while ((int32_t)(done - sync->count) < 0 &&
	       !try_cmpxchg(&pages->nr_wide_syncs, &done, sync->count))
		;
	return true;
}

/* Returns whether it has given the geometry its instance. After a @failure, no letter bears that. */
static bool end_wide_creation(struct context *context, const struct sync *sync, uint32_t failure)
{
	struct geometry *geometry = sync->geometry;
	uint32_t value = failure ?: sync->serial;

	if (!is_wide_creation(sync) || nodes_instance(geometry->nodes))
		return false;
	if (leads_node(geometry))
		WRITE_ONCE(geometry->nodes->local->pages->wide_creation, value);
	geometry->nodes->failure = failure;
	mu_subject_set_instance(context->unit.domain, &geometry->nodes->subject,
				mu_hash(geometry->key, &value, sizeof(value)) ?: 1);
	return true;
}

static pami_result_t check_sync(struct context *context, struct sync *sync, const char *call)
{
	if (!sync_on_node(context, sync) ||
	    (sync->geometry->nodes && !sync_across_nodes(context, sync)))
		return PAMI_EAGAIN;
	if (end_wide_creation(context, sync, sync->failure))
		mail_discard_unwanted(context, sync->geometry);
	return sync->failure ? failure_result(sync->geometry, sync->failure, call) : PAMI_SUCCESS;
}

static bool is_idle(const struct geometry *geometry)
{
	for (uint32_t i = 0; i < geometry->nr_seats; i++)
		if (smp_load_acquire(&geometry->seats[i].context)) /* pairs with VACATE */
			return false;
	return true;
}

/* A destruction ends no sooner than the creation, which waits for all members to come. */
static bool try_to_leave(struct context *context, struct geometry *geometry)
{
	struct geometry *local = geometry_on_node(geometry);
	struct sync creation = { .geometry = local, .count = 1 };

	if (!is_idle(geometry) || !sync_on_node(context, &creation) ||
	    (geometry->nodes && !mail_close(context, geometry)))
		return false;
	/* Who waits for a later post has called more than we have. */
	for (uint32_t i = 0; i < local->nr_seats; i++)
		seat_withdraw(&local->seats[i], context, FAILURE_MISMATCH);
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
	/* The parent's failure, or the context's end, may have cut the creation short. */
	end_wide_creation(context, &errand->syncs[0],
			  errand->syncs[1].failure ?: mu_node.job.task + 1);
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
