// SPDX-License-Identifier: MIT
/* A member that waits in a collective: sleeping and waking, losing another member, and leaving. */
#include "lib/pami/coll/member.h"

#include <stdio.h>

#include "lib/pami/core/client.h"
#include "lib/util/backoff.h"

static bool all_have_published(const struct member *member, struct ranks ranks, uint64_t step)
{
	while (ranks.first < ranks.end && has_published(member, ranks.first, step))
		ranks.first++;
	return ranks.first == ranks.end;
}

void member_wake_others(struct member *member)
{
	bool everyone_has;

	smp_mb(); /* pairs with itself in other members: of the last two, one sees both flags */
	everyone_has = all_have_published(member, everyone(member), member->step);
	for (uint32_t rank = 0; rank < member->size; rank++) {
		const struct member_pages *other = &member->pages->members[rank];
		uint32_t sleeper =
			smp_load_acquire(&other->sleeper); /* pairs with member_note_sleep() */
		struct ranks awaited = { READ_ONCE(other->awaited.first),
					 min_size(READ_ONCE(other->awaited.end), member->size) };
		const struct mu_peer *peer;

		if (!sleeper)
			continue;
		if (!member->failure &&
		    (READ_ONCE(other->awaited_step) != member->step ||
		     !(everyone_has || (awaited.end - awaited.first < member->size &&
					all_have_published(member, awaited, member->step)))))
			continue;
		peer = mu_peer_find(&member->context->unit, sleeper - 1);
		if (peer)
			mu_wake_unit(peer->pages, &peer->segment);
		else
			mu_domain_wake_unit(member->context->unit.domain, sleeper - 1);
	}
}

void member_note_sleep(struct member *member, bool asleep)
{
	struct member_pages *own = &member->pages->members[member->rank];

	if (!asleep && !member->asleep)
		return;
	WRITE_ONCE(own->awaited.first, member->awaited.first);
	WRITE_ONCE(own->awaited.end, member->awaited.end);
	WRITE_ONCE(own->awaited_step, member->awaited_step);
	/* Pairs with member_wake_others(). */
	smp_store_release(&own->sleeper, asleep ? member->context->unit.endpoint + 1 : 0);
	if (asleep != member->asleep)
		atomic_add(&member->pages->nr_sleepers, asleep ? 1 : -1);
	member->asleep = asleep;
}

void collectives_note_sleep(struct context *context, bool asleep)
{
	for_each_active_member(member, context)
		if (member->pages)
			member_note_sleep(member, asleep);
}

void member_fail(struct member *member, uint32_t failure)
{
	member->failure = failure;
	WRITE_ONCE(member->pages->has_failures, true);
	/* FAIL, pairs with never_publishes(): the failure is seen after our last step. */
	smp_store_release(&member->pages->members[member->rank].failure, failure);
	member_wake_others(member);
}

/* Returns why @rank will never publish the awaited step, as a failure; 0 if it may, or has. */
static uint32_t never_publishes(const struct member *member, uint32_t rank)
{
	uint32_t task = members_task(&member->geometry->members, rank);
	/* Pairs with FAIL. */
	uint32_t failure = smp_load_acquire(&member->pages->members[rank].failure);

	if (!failure && member->context->peer_exits_seen &&
	    mu_presence(member->context->unit.domain, task) == MU_LEFT)
		failure = task + 1;
	return failure && !has_published(member, rank, member->awaited_step) ? failure : 0;
}

static void check_members(struct member *member)
{
	bool exposed = direct_is_exposed(collective_of(member->queued.first));
	uint32_t worst = 0;

	for (uint32_t rank = member->arrived; rank < member->awaited.end; rank++) {
		uint32_t failure = never_publishes(member, rank);

		/* The program must not get its buffers back while a live member may write them. */
		if (!failure && exposed && !has_published(member, rank, member->awaited_step))
			return;
		if (failure &&
		    (!worst || (failure < FAILURE_MEMORY &&
				is_likelier_cause(failure - 1,
						  worst >= FAILURE_MEMORY ? -1 : (int)worst - 1))))
			worst = failure;
	}
	if (worst)
		member_fail(member, worst);
}

bool collectives_check_members(struct context *context)
{
	bool due = context->unit.spans_nodes && hier_check_members(context);

	for_each_active_member(member, context) {
		if (!member->pages)
			continue;
		if (!member->failure &&
		    (context->peer_exits_seen || READ_ONCE(member->pages->has_failures)))
			check_members(member);
		/*
		 * In the last step of a direct collective, a loss counts only once the living
		 * members have published. Nothing wakes us then, so we must poll.
		 */
		due |= member->failure || (context->peer_exits_seen &&
					   direct_is_exposed(collective_of(member->queued.first)));
	}
	return due;
}

void collectives_clear_callbacks(struct context *context)
{
	for_each_active_member(member, context)
		for (struct slist_node *node = member->queued.first; node; node = node->next)
			collective_of(node)->done_fn = NULL;
}

void collectives_fail(struct context *context)
{
	for_each_active_member(member, context)
		if (!member->failure && member->pages)
			member_fail(member, mu_node.job.task + 1);
}

static bool may_yet_publish(const struct member *member, uint32_t rank, uint64_t step)
{
	uint32_t task = members_task(&member->geometry->members, rank);

	return !has_published(member, rank, step) &&
	       !smp_load_acquire(&member->pages->members[rank].failure) && /* pairs with FAIL */
	       mu_presence(member->context->unit.domain, task) != MU_LEFT;
}

/* Waits for the members that map our buffers, who would go on using them after we have left. */
static void wait_for_buffers(const struct member *member, const struct coll_state *direct)
{
	uint64_t last = member->step + direct->nr_steps - 1 - direct->step;
	int64_t deadline = now_ns() + mu_node.settings.drain_seconds * NSEC_PER_SEC;
	struct backoff backoff = { BACKOFF_FIRST_NAP };

	for (uint32_t rank = 0; rank < member->size;) {
		if (!may_yet_publish(member, rank, last)) {
			rank++;
		} else if (now_ns() < deadline) {
			backoff_pause(&backoff);
		} else {
			fprintf(stderr,
				"softmu: task %u leaves a collective whose buffers task %u may still use (SOFTMU_DRAIN_SECONDS)\n",
				mu_node.job.task, members_task(&member->geometry->members, rank));
			return;
		}
	}
}

void collectives_abandon(struct context *context)
{
	for_each_active_member(member, context) {
		const struct collective *first = collective_of(member->queued.first);

		if (first->descs)
			wait_for_buffers(member, &first->state);
		while (member->queued.first)
			retire_first(member);
		member_detach(member);
	}
}

void member_withdraw(struct member *member, struct context *context, uint32_t failure)
{
	if (member->failure)
		return;
	member_attach(member, context);
	member_fail(member, failure);
	member_detach(member);
}

void member_free(struct member *member)
{
	struct queue free_list = { .first = member->free_list };

	while (free_list.first)
		free(collective_of(queue_pop(&free_list)));
}
