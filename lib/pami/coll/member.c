// SPDX-License-Identifier: MIT
/* What befalls a member while it waits in a collective: it sleeps, loses another, or leaves. */
#include "lib/pami/coll/member.h"

#include <stdio.h>

#include "lib/pami/core/client.h"

static bool all_have_posted(const struct seat *seat, struct ranks ranks, uint64_t step)
{
	while (ranks.first < ranks.end && has_posted(seat, ranks.first, step))
		ranks.first++;
	return ranks.first == ranks.end;
}

void seat_wake_members(struct seat *seat)
{
	bool everyone_has;

	smp_mb(); /* pairs with itself in other members: of the last two, one sees both posts */
	everyone_has = all_have_posted(seat, everyone(seat), seat->step);
	for (uint32_t rank = 0; rank < seat->size; rank++) {
		const struct member_pages *member = &seat->pages->members[rank];
		uint32_t sleeper =
			smp_load_acquire(&member->sleeper); /* pairs with seat_note_sleep() */
		struct ranks awaited = { READ_ONCE(member->awaited.first),
					 min_size(READ_ONCE(member->awaited.end), seat->size) };
		const struct mu_peer *peer;

		if (!sleeper)
			continue;
		if (!seat->failure &&
		    (READ_ONCE(member->awaited_step) != seat->step ||
		     !(everyone_has || (awaited.end - awaited.first < seat->size &&
					all_have_posted(seat, awaited, seat->step)))))
			continue;
		peer = mu_peer_find(&seat->context->unit, sleeper - 1);
		if (peer)
			mu_alert_unit(peer->pages, &peer->segment);
		else
			mu_domain_alert(seat->context->unit.domain, sleeper - 1);
	}
}

void seat_note_sleep(struct seat *seat, bool asleep)
{
	struct member_pages *own = &seat->pages->members[seat->rank];

	if (!asleep && !seat->asleep)
		return;
	WRITE_ONCE(own->awaited.first, seat->awaited.first);
	WRITE_ONCE(own->awaited.end, seat->awaited.end);
	WRITE_ONCE(own->awaited_step, seat->awaited_step);
	/* Pairs with seat_wake_members(). */
	smp_store_release(&own->sleeper, asleep ? seat->context->unit.endpoint + 1 : 0);
	if (asleep != seat->asleep)
		atomic_add(&seat->pages->nr_sleepers, asleep ? 1 : -1);
	seat->asleep = asleep;
}

void collectives_note_sleep(struct context *context, bool asleep)
{
	for (struct seat *seat = context->seats; seat; seat = seat->next)
		if (seat->pages)
			seat_note_sleep(seat, asleep);
}

void seat_give_up(struct seat *seat, uint32_t failure)
{
	seat->failure = failure;
	WRITE_ONCE(seat->pages->has_failures, true);
	/* GIVE UP, pairs with never_posts(): it comes after our last post. */
	smp_store_release(&seat->pages->members[seat->rank].failure, failure);
	seat_wake_members(seat);
}

/* Why @rank will never post the awaited step, as a failure; or 0 if it may, or has. */
static uint32_t never_posts(const struct seat *seat, uint32_t rank)
{
	uint32_t task = members_task(&seat->geometry->members, rank);
	/* Pairs with GIVE UP. */
	uint32_t failure = smp_load_acquire(&seat->pages->members[rank].failure);

	if (!failure && seat->context->departures_seen &&
	    mu_presence(seat->context->unit.domain, task) == MU_LEFT)
		failure = task + 1;
	return failure && !has_posted(seat, rank, seat->awaited_step) ? failure : 0;
}

static void check_members(struct seat *seat)
{
	bool exposed = direct_is_exposed(collective_of(seat->queued.first));
	uint32_t worst = 0;

	for (uint32_t rank = seat->arrived; rank < seat->awaited.end; rank++) {
		uint32_t failure = never_posts(seat, rank);

		/* The buffers are not the program's again while a living member may write to them. */
		if (!failure && exposed && !has_posted(seat, rank, seat->awaited_step))
			return;
		if (failure &&
		    (!worst || (failure < FAILURE_MEMORY &&
				is_more_to_blame(failure - 1,
						 worst >= FAILURE_MEMORY ? -1 : (int)worst - 1))))
			worst = failure;
	}
	if (worst)
		seat_give_up(seat, worst);
}

bool collectives_check_members(struct context *context)
{
	bool due = context->unit.spans_nodes && context->seats && wide_check_members(context);

	for (struct seat *seat = context->seats; seat; seat = seat->next) {
		if (!seat->pages)
			continue;
		if (!seat->failure &&
		    (context->departures_seen || READ_ONCE(seat->pages->has_failures)))
			check_members(seat);
		/* In the last step of a direct collective, a loss wakes nobody when it comes to count. */
		due |= seat->failure || (context->departures_seen &&
					 direct_is_exposed(collective_of(seat->queued.first)));
	}
	return due;
}

void collectives_silence(struct context *context)
{
	for (struct seat *seat = context->seats; seat; seat = seat->next)
		for (struct link *link = seat->queued.first; link; link = link->next)
			collective_of(link)->done_fn = NULL;
}

void collectives_give_up(struct context *context)
{
	for (struct seat *seat = context->seats; seat; seat = seat->next)
		if (!seat->failure && seat->pages)
			seat_give_up(seat, mu_node.job.task + 1);
}

static bool may_yet_post(const struct seat *seat, uint32_t rank, uint64_t step)
{
	uint32_t task = members_task(&seat->geometry->members, rank);

	return !has_posted(seat, rank, step) &&
	       !smp_load_acquire(&seat->pages->members[rank].failure) && /* pairs with GIVE UP */
	       mu_presence(seat->context->unit.domain, task) != MU_LEFT;
}

/* Members that map our buffers would go on using them after we have left. */
static void wait_for_buffers(const struct seat *seat, const struct course *direct)
{
	uint64_t last = seat->step + direct->nr_steps - 1 - direct->step;
	int64_t deadline = now_ns() + mu_node.settings.drain_seconds * NSEC_PER_SEC;

	for (uint32_t rank = 0; rank < seat->size;) {
		if (!may_yet_post(seat, rank, last)) {
			rank++;
		} else if (now_ns() < deadline) {
			nap_ns(MU_BRIEF_SLEEP_NS);
		} else {
			fprintf(stderr,
				"softmu: task %u leaves a collective whose buffers task %u may still use (SOFTMU_DRAIN_SECONDS)\n",
				mu_node.job.task, members_task(&seat->geometry->members, rank));
			return;
		}
	}
}

void collectives_abandon(struct context *context)
{
	while (context->seats) {
		const struct collective *first = collective_of(context->seats->queued.first);

		if (first->berths)
			wait_for_buffers(context->seats, &first->course);
		while (context->seats->queued.first)
			retire_first(context->seats);
		vacate(context->seats);
	}
}

void seat_withdraw(struct seat *seat, struct context *context, uint32_t failure)
{
	if (seat->failure)
		return;
	occupy(seat, context);
	seat_give_up(seat, failure);
	vacate(seat);
}

void seat_free(struct seat *seat)
{
	struct queue spare = { .first = seat->spare };

	while (spare.first)
		free(collective_of(queue_pop(&spare)));
}
