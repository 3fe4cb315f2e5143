// SPDX-License-Identifier: MIT
/* Pending geometry operations: see pending.h. */
#include "lib/pami/geometry/pending.h"

#include <stdlib.h>

#include "lib/mu/remote/remote.h"
#include "lib/pami/coll/sched/hierarchy.h"
#include "lib/pami/core/client.h"
#include "lib/util/hash.h"

/* A signal's value is a serial number if it has this bit, and otherwise a failure or 0. */
#define SERIAL_BIT (UINT32_C(1) << 31)

static struct geometry_op *geometry_op_of(struct slist_node *node)
{
	return container_of(node, struct geometry_op, node);
}

struct geometry_op *geometry_op_create(pami_event_function done_fn, void *cookie, const char *call)
{
	struct geometry_op *op = malloc(sizeof(*op));

	if (!op)
		return refuse(NULL, call, "out of memory");
	*op = (struct geometry_op){ .done_fn = done_fn, .cookie = cookie, .call = call };
	return op;
}

static struct geometry_sync start_sync(struct geometry *geometry)
{
	struct geometry_sync sync = { .geometry = geometry ? geometry_get(geometry) : NULL };
	struct geometry *local = geometry ? geometry_on_node(geometry) : NULL;

	for (uint32_t i = 0; local && i < local->nr_own_members; i++) {
		struct member_pages *own = &local->pages->members[local->own_members[i].rank];

		sync.count = atomic_add(&own->nr_syncs, 1) + 1; /* SYNC, pairs with has_synced() */
	}
	return sync;
}

static void wake_members(struct context *context, const struct geometry *local, uint32_t count)
{
	for (uint32_t rank = 0; rank < count; rank++)
		mu_domain_wake_unit(context->unit.domain, members_endpoint(&local->members, rank));
}

static void keep_pending(struct context *context, struct geometry_op *op)
{
	queue_add(&context->geometry_ops, &op->node);
	context->deferred |= op->is_tagged ? DEFERRED_CREATIONS : DEFERRED_GEOMETRY_OPS;
}

void geometry_op_start(struct context *context, struct geometry_op *op, struct geometry *first,
		       struct geometry *second)
{
	op->syncs[0] = start_sync(first);
	op->syncs[1] = start_sync(second);
	/* On one node the others need only our count. Otherwise the leader waits for it. */
	if (op->is_tagged && !first->nodes) {
		geometry_put(first);
		free(op);
		return;
	}
	if (op->is_tagged)
		wake_members(context, first->nodes->local, 1);
	keep_pending(context, op);
}

static bool has_synced(const struct geometry_sync *sync, uint32_t rank)
{
	/* Pairs with SYNC. */
	uint32_t count =
		smp_load_acquire(&geometry_on_node(sync->geometry)->pages->members[rank].nr_syncs);

	return (int32_t)(count - sync->count) >= 0;
}

static bool is_hier_creation(const struct geometry_sync *sync)
{
	return sync->geometry && sync->geometry->nodes && sync->geometry->id && sync->count == 1;
}

/* This and the sync functions below return whether the sync is over. An error sets .failure. */
static bool sync_on_node(struct context *context, struct geometry_sync *sync)
{
	const struct member_list *members = &geometry_on_node(sync->geometry)->members;
	const struct member_list *all = is_hier_creation(sync) ? &sync->geometry->members : members;
	int lost = -1;

	while (sync->arrived < members->size && has_synced(sync, sync->arrived))
		sync->arrived++;
	/* While one of ours has yet to come, a creation cannot have ended for a task of any node. */
	for (uint32_t rank = 0;
	     context->peer_exits_seen && sync->arrived < members->size && rank < all->size;
	     rank++) {
		uint32_t task = members_task(all, rank);

		if (mu_presence(context->unit.domain, task) == MU_LEFT &&
		    (!mu_is_local(task) ||
		     !has_synced(sync, members_rank(members, members_endpoint(all, rank)))) &&
		    is_likelier_cause(task, lost))
			lost = (int)task;
	}
	sync->failure = sync->failure ?: (uint32_t)(lost + 1);
	return sync->arrived == members->size || sync->failure;
}

static uint32_t leading_task(const struct geometry *geometry, uint32_t node)
{
	return members_task(&geometry->members, geometry->nodes->leaders[node]);
}

static void apply_signal(struct geometry_sync *sync, uint32_t value)
{
	if (value & SERIAL_BIT)
		sync->serial = value;
	else
		sync->failure = sync->failure ?: value;
}

static uint64_t signal_tag(const struct geometry_sync *sync, uint64_t name)
{
	uint32_t words[] = { sync->count, sync->signals_received };

	return fnv1a_hash(name, words, sizeof(words));
}

/* A leader whose geometry has no instance yet, or failed to be created, signals by the key. */
static bool sync_between_leaders(struct context *context, struct geometry_sync *sync)
{
	struct mu_domain *domain = context->unit.domain;
	const struct geometry *geometry = sync->geometry;
	const struct nodes *nodes = geometry->nodes;
	struct pattern barrier = { PATTERN_BARRIER, nodes->count, 0 };
	uint64_t name = nodes_instance(nodes) && !nodes->failure ? nodes_instance(nodes) :
								   geometry->key;

	for (; sync->signals_received < softmu_pattern_rounds(&barrier); sync->signals_received++) {
		struct pattern_step step = softmu_pattern_step(&barrier, nodes->own,
							       sync->signals_received);
		uint32_t from = leading_task(geometry, step.from), value = 0;
		/* Read this before looking for the signal, which the task sent before it left. */
		bool has_left = mu_presence(domain, from) == MU_LEFT;

		if (sync->signals_sent == sync->signals_received) {
			if (!mu_send_signal(domain, leading_task(geometry, step.to),
					    signal_tag(sync, name),
					    sync->failure ?: sync->serial)) {
				context_lacks_memory(context);
				return false;
			}
			sync->signals_sent++;
			WRITE_ONCE(context->unit.hot_rounds, MU_HOT_ROUNDS);
		}
		mu_remote_watch(domain, from);
		if (!mu_receive_signal(domain, signal_tag(sync, name), &value) &&
		    (name == geometry->key ||
		     !mu_receive_signal(domain, signal_tag(sync, geometry->key), &value))) {
			if (!has_left && !sync->failure)
				return false;
			value = from + 1;
		}
		apply_signal(sync, value);
	}
	return true;
}

static bool leads_node(const struct geometry *geometry)
{
	return leading_task(geometry, geometry->nodes->own) == mu_node.job.task;
}

static bool poll_leader(struct context *context, struct geometry_sync *sync)
{
	const struct geometry_pages *pages = geometry_on_node(sync->geometry)->pages;
	uint32_t leader = leading_task(sync->geometry, sync->geometry->nodes->own), value;
	bool has_left = mu_presence(context->unit.domain, leader) == MU_LEFT, is_done;

	if (is_hier_creation(sync)) {
		value = READ_ONCE(pages->hier_creation);
		is_done = value;
	} else {
		/* Pairs with the cmpxchg in sync_across_nodes(). */
		is_done = (int32_t)(smp_load_acquire(&pages->nr_hier_syncs) - sync->count) >= 0;
		value = READ_ONCE(pages->hier_failure);
	}
	apply_signal(sync, is_done ? value : has_left ? leader + 1 : 0);
	return is_done || sync->failure;
}

static bool sync_across_nodes(struct context *context, struct geometry_sync *sync)
{
	struct geometry_pages *pages = geometry_on_node(sync->geometry)->pages;
	const struct nodes *nodes = sync->geometry->nodes;
	static uint32_t nr_serials;
	uint32_t done;

	if (nodes_instance(nodes))
		sync->failure = sync->failure ?: nodes->failure;
	else if (!is_hier_creation(sync))
		return false;
	if (!leads_node(sync->geometry))
		return poll_leader(context, sync);
	if (is_hier_creation(sync) && !nodes->own && !sync->serial)
		sync->serial = atomic_add(&nr_serials, 1) | SERIAL_BIT;
	if (!sync_between_leaders(context, sync))
		return false;
	if (sync->failure)
		WRITE_ONCE(pages->hier_failure, sync->failure);
	done = READ_ONCE(pages->nr_hier_syncs);
	while ((int32_t)(done - sync->count) < 0 &&
	       !try_cmpxchg(&pages->nr_hier_syncs, &done, sync->count))
		;
	return true;
}

/*
 * Gives a hierarchical geometry its instance if @sync is its creation, and returns whether it did.
 * After a @failure, the instance is one that no message carries.
 */
static bool end_hier_creation(struct context *context, const struct geometry_sync *sync,
			      uint32_t failure)
{
	struct geometry *geometry = sync->geometry;
	uint32_t value = failure ?: sync->serial;

	if (!is_hier_creation(sync) || nodes_instance(geometry->nodes))
		return false;
	if (leads_node(geometry)) {
		WRITE_ONCE(geometry->nodes->local->pages->hier_creation, value);
		wake_members(context, geometry->nodes->local, geometry->nodes->local->members.size);
	}
	geometry->nodes->failure = failure;
	mu_subject_set_instance(context->unit.domain, &geometry->nodes->subject,
				fnv1a_hash(geometry->key, &value, sizeof(value)) ?: 1);
	return true;
}

static pami_result_t check_sync(struct context *context, struct geometry_sync *sync,
				const char *call)
{
	if (!sync_on_node(context, sync) ||
	    (sync->geometry->nodes && !sync_across_nodes(context, sync)))
		return PAMI_EAGAIN;
	if (end_hier_creation(context, sync, sync->failure))
		coll_msg_discard_unwanted(context, sync->geometry);
	return sync->failure ? failure_result(sync->geometry, sync->failure, call) : PAMI_SUCCESS;
}

static bool is_idle(const struct geometry *geometry)
{
	for (uint32_t i = 0; i < geometry->nr_own_members; i++)
		if (smp_load_acquire(&geometry->own_members[i].context)) /* pairs with DETACH */
			return false;
	return true;
}

/* A destruction ends no sooner than the creation, which waits for all members to come. */
static bool try_to_leave(struct context *context, struct geometry *geometry, uint32_t failure)
{
	struct geometry *local = geometry_on_node(geometry);
	struct geometry_sync creation = { .geometry = local, .count = geometry->id != 0 };

	if (!is_idle(geometry))
		return false;
	for (uint32_t i = 0; i < local->nr_own_members; i++) {
		member_withdraw(&local->own_members[i], context, failure);
		WRITE_ONCE(geometry->own_members[i].failed_on, context);
	}
	return sync_on_node(context, &creation) &&
	       (!geometry->nodes || coll_msg_close(context, geometry));
}

static pami_result_t check(struct context *context, struct geometry_op *op)
{
	pami_result_t result = PAMI_SUCCESS;

	for (size_t i = 0; i < ARRAY_SIZE(op->syncs); i++) {
		pami_result_t part = op->syncs[i].geometry ?
					     check_sync(context, &op->syncs[i], op->call) :
					     PAMI_SUCCESS;

		if (part == PAMI_EAGAIN)
			result = part;
		else if (part != PAMI_SUCCESS)
			return part;
	}
	/* A member that waits for a later step has called more collectives than we have. */
	if (op->to_leave && !try_to_leave(context, op->to_leave,
					  op->lacks_memory ? FAILURE_MEMORY : FAILURE_MISMATCH))
		return PAMI_EAGAIN;
	return result;
}

static void end(struct context *context, struct geometry_op *op, pami_result_t result)
{
	/* The parent's failure, or the context's end, may have cut the creation short. */
	end_hier_creation(context, &op->syncs[0], op->syncs[1].failure ?: mu_node.job.task + 1);
	geometry_put(op->syncs[0].geometry);
	geometry_put(op->syncs[1].geometry);
	geometry_put(op->to_leave);
	if (op->done_fn)
		op->done_fn(context, op->cookie, result);
	free(op);
}

bool geometry_ops_advance(struct context *context)
{
	struct queue ops = queue_take(&context->geometry_ops);
	bool ended = false;

	context->deferred &= ~(DEFERRED_GEOMETRY_OPS | DEFERRED_CREATIONS);
	while (ops.first) {
		struct geometry_op *op = geometry_op_of(queue_pop(&ops));
		pami_result_t result = check(context, op);

		if (result == PAMI_EAGAIN)
			keep_pending(context, op);
		else
			end(context, op, result);
		ended |= result != PAMI_EAGAIN;
	}
	return ended;
}

void geometry_ops_clear_callbacks(struct context *context)
{
	for (struct slist_node *node = context->geometry_ops.first; node; node = node->next)
		geometry_op_of(node)->done_fn = NULL;
}

void geometry_ops_free(struct context *context)
{
	geometry_ops_clear_callbacks(context);
	while (context->geometry_ops.first)
		end(context, geometry_op_of(queue_pop(&context->geometry_ops)), PAMI_SUCCESS);
}
