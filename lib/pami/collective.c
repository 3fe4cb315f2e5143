// SPDX-License-Identifier: MIT
/* Queues collectives, and takes them through their steps. */
#include "lib/pami/collective.h"

#include <stdio.h>
#include <stdlib.h>

#include "lib/pami/client.h"
#include "lib/pami/wide.h"

static const struct method barrier_method;

static struct collective *collective_of(struct link *link)
{
	return container_of(link, struct collective, link);
}

static always_inline bool is_before(uint64_t step, uint64_t other)
{
	return (int64_t)(step - other) < 0;
}

static always_inline bool has_posted(const struct seat *seat, uint32_t rank, uint64_t step)
{
	/* ARRIVE, pairs with POST. */
	return !is_before(smp_load_acquire(&post_at(seat, rank, step)->step), step);
}

static bool all_have_posted(const struct seat *seat, struct ranks ranks, uint64_t step)
{
	while (ranks.first < ranks.end && has_posted(seat, ranks.first, step))
		ranks.first++;
	return ranks.first == ranks.end;
}

/* Wakes those for whom our latest post is the last that was missing, or after a failure all. */
static noinline void wake_members(struct seat *seat)
{
	bool everyone_has;

	smp_mb(); /* pairs with itself in other members: of the last two, one sees both posts */
	everyone_has = all_have_posted(seat, everyone(seat), seat->step);
	for (uint32_t rank = 0; rank < seat->size; rank++) {
		const struct member_pages *member = &seat->pages->members[rank];
		uint32_t sleeper = smp_load_acquire(&member->sleeper); /* pairs with note_sleep() */
		struct ranks awaited = { READ_ONCE(member->awaited.first),
					 min_size(READ_ONCE(member->awaited.end), seat->size) };
		struct mu_peer *peer;

		if (!sleeper)
			continue;
		if (!seat->failure &&
		    (READ_ONCE(member->awaited_step) != seat->step ||
		     !(everyone_has || (awaited.end - awaited.first < seat->size &&
					all_have_posted(seat, awaited, seat->step)))))
			continue;
		peer = mu_peer_get(&seat->context->unit, sleeper - 1);
		if (peer)
			mu_alert_unit(peer->pages, &peer->segment);
	}
}

static void note_sleep(struct seat *seat, bool asleep)
{
	struct member_pages *own = &seat->pages->members[seat->rank];

	if (!asleep && !seat->asleep)
		return;
	WRITE_ONCE(own->awaited.first, seat->awaited.first);
	WRITE_ONCE(own->awaited.end, seat->awaited.end);
	WRITE_ONCE(own->awaited_step, seat->awaited_step);
	/* Pairs with wake_members(). */
	smp_store_release(&own->sleeper, asleep ? seat->context->unit.endpoint + 1 : 0);
	if (asleep != seat->asleep)
		atomic_add(&seat->pages->nr_sleepers, asleep ? 1 : -1);
	seat->asleep = asleep;
}

void collectives_note_sleep(struct context *context, bool asleep)
{
	for (struct seat *seat = context->seats; seat; seat = seat->next)
		if (seat->pages)
			note_sleep(seat, asleep);
}

noinline void seat_give_up(struct seat *seat, uint32_t failure)
{
	seat->failure = failure;
	/* GIVE UP, pairs with never_posts(): it comes after our last post. */
	smp_store_release(&seat->pages->members[seat->rank].failure, failure);
	wake_members(seat);
}

static always_inline void await(struct seat *seat, struct ranks ranks, uint64_t step)
{
	seat->awaited = ranks;
	seat->arrived = ranks.first;
	seat->awaited_step = step;
}

static always_inline bool wait_is_over(struct seat *seat, const struct collective *collective)
{
	uint64_t step = seat->awaited_step;

	for (; seat->arrived < seat->awaited.end; seat->arrived++) {
		if (seat->arrived == seat->rank)
			continue;
		if (!has_posted(seat, seat->arrived, step))
			return false;
		if (seat->offered && unlikely(post_at(seat, seat->arrived, step)->signature !=
					      collective->signature)) {
			seat_give_up(seat, FAILURE_MISMATCH);
			return false;
		}
	}
	if (seat->awaited.end - seat->awaited.first == seat->size)
		seat->floor = step;
	return true;
}

static always_inline void publish(struct seat *seat, uint32_t signature, size_t nr_steps)
{
	struct post *post = post_at(seat, seat->rank, seat->step);

	post->signature = signature;
	post->nr_steps = nr_steps;
	smp_store_release(&post->step, seat->step); /* POST, pairs with ARRIVE */
}

static always_inline void await_offers(struct seat *seat, const struct collective *collective)
{
	/* One load of both would wait for the stores that made them, and so for the post's line. */
	struct ranks awaited = { READ_ONCE(collective->course.awaited.first),
				 READ_ONCE(collective->course.awaited.end) };

	seat->offered = true;
	await(seat, awaited, seat->step);
	barrier(); /* pairs with the ARM of a sleeping member, which looks twice */
	if (unlikely(READ_ONCE(seat->pages->nr_sleepers)))
		wake_members(seat);
}

static always_inline void post_step(struct seat *seat, struct collective *collective)
{
	const struct course *course = &collective->course;
	uint64_t step = ++seat->step;

	if (course->stages)
		seat->stage_steps[step % 2] = step;
	if (course->method->offer)
		course->method->offer(seat, collective, course->step);
	publish(seat, collective->signature, course->nr_steps);
	await_offers(seat, collective);
}

/* Posts the next step, unless others may still be reading what it would overwrite. */
static always_inline void begin_step(struct seat *seat, struct collective *collective)
{
	uint64_t step = seat->step + 1, needed = seat->floor;

	/* Asking for more than is needed lets one look at the others serve several steps. */
	if (unlikely(is_before(needed, step - NR_POSTS + 1)))
		needed = step - NR_POSTS / 2;
	if (collective->course.stages && is_before(needed, seat->stage_steps[step % 2] + 1))
		needed = seat->stage_steps[step % 2] + 1;
	if (needed != seat->floor) {
		seat->offered = false;
		await(seat, everyone(seat), needed);
		if (!wait_is_over(seat, collective))
			return;
	}
	post_step(seat, collective);
}

static noinline void begin_next_step(struct seat *seat, struct collective *collective)
{
	begin_step(seat, collective);
}

static always_inline void occupy(struct seat *seat, struct context *context)
{
	WRITE_ONCE(seat->context, context);
	seat->previous = &context->seats;
	seat->next = context->seats;
	if (seat->next)
		seat->next->previous = &seat->next;
	context->seats = seat;
}

/* After this another thread may free the seat. */
static always_inline void vacate(struct seat *seat)
{
	if (unlikely(seat->asleep))
		note_sleep(seat, false);
	*seat->previous = seat->next;
	if (seat->next)
		seat->next->previous = seat->previous;
	smp_store_release(&seat->context, NULL); /* VACATE, pairs with is_idle() and seat_for() */
}

static always_inline struct collective *retire_first(struct seat *seat)
{
	struct collective *done = collective_of(queue_pop(&seat->queued));

	if (unlikely(done->berths))
		direct_end(seat, done);
	if (unlikely(done->wide)) {
		wide_free(done->wide);
		done->wide = NULL;
	}
	if (unlikely(done->saved_source)) {
		free(done->saved_source);
		done->saved_source = NULL;
	}
	datatype_drop(done->send.type);
	datatype_drop(done->receive.type);
	done->link.next = seat->spare;
	seat->spare = &done->link;
	return done;
}

/* The next collective is posted before the callback, so that the other members need not wait. */
static always_inline void finish_first(struct seat *seat, pami_result_t result)
{
	struct context *context = seat->context;
	const struct collective *done = retire_first(seat);
	pami_event_function done_fn = done->done_fn;
	void *cookie = done->cookie;

	if (!seat->queued.first)
		vacate(seat);
	else if (!seat->failure && seat->pages)
		begin_next_step(seat, collective_of(seat->queued.first));
	if (done_fn)
		done_fn(context, cookie, result);
}

pami_result_t failure_result(const struct geometry *geometry, uint32_t failure, const char *call)
{
	if (failure == FAILURE_MEMORY)
		return refuse(PAMI_ENOMEM, call, "a member of geometry %u is out of memory",
			      geometry->id);
	if (failure != FAILURE_MISMATCH)
		return lost_task(failure - 1, call);
	return refuse(
		PAMI_ERROR, call,
		"members of geometry %u have called different collectives, algorithms, roots or sizes",
		geometry->id);
}

static noinline void fail_first(struct seat *seat)
{
	finish_first(seat, failure_result(seat->geometry, seat->failure, COLLECTIVE_CALL));
}

static noinline bool wide_seat_advance(struct seat *seat)
{
	struct collective *collective = collective_of(seat->queued.first);
	bool moved = wide_advance(seat, collective);

	if (!wide_is_over(collective->wide))
		return moved;
	seat->nr_done++;
	if (seat->failure)
		fail_first(seat);
	else
		finish_first(seat, PAMI_SUCCESS);
	return true;
}

static always_inline bool seat_advance(struct seat *seat)
{
	struct collective *collective = collective_of(seat->queued.first);
	struct course *course = &collective->course;

	if (unlikely(seat->failure) || !wait_is_over(seat, collective)) {
		if (likely(!seat->failure))
			return false;
		fail_first(seat);
		return true;
	}
	if (unlikely(!seat->offered)) {
		begin_next_step(seat, collective);
		return true;
	}
	/* Taking our next post's line back now hides that miss from the next step. */
	prefetchw(post_at(seat, seat->rank, seat->step + 1));
	course->step++;
	if (course->method->take)
		course->method->take(seat, collective, course->step - 1);
	if (unlikely(seat->failure))
		fail_first(seat);
	else if (course->step < course->nr_steps)
		begin_next_step(seat, collective);
	else
		finish_first(seat, PAMI_SUCCESS);
	return true;
}

/* A callback can add seats, at the front, and take none away. */
bool collectives_advance(struct context *context)
{
	struct seat *next;
	bool moved = false;

	for (struct seat *seat = context->seats; seat; seat = next) {
		next = seat->next;
		moved |= likely(seat->pages) ? seat_advance(seat) : wide_seat_advance(seat);
	}
	return moved;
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
	bool due = context->unit.spans_nodes && context->seats && mail_check_senders(context);

	for (struct seat *seat = context->seats; seat; seat = seat->next) {
		if (!seat->pages)
			continue;
		if (!seat->failure)
			check_members(seat);
		/* In the last step of a direct collective, a loss wakes nobody when it comes to count. */
		due |= seat->failure || (context->departures_seen &&
					 direct_is_exposed(collective_of(seat->queued.first)));
	}
	return due;
}

uint32_t root_rank(const struct seat *seat, pami_endpoint_t root)
{
	uint32_t rank = members_rank(&seat->geometry->members, root);

	if (rank == NO_RANK)
		return refuse(rank, COLLECTIVE_CALL, "root %#x is not a member of the geometry",
			      root);
	return rank;
}

/* A task's only member may use any of its contexts. */
static always_inline struct seat *seat_for(const struct context *context, struct geometry *geometry)
{
	struct seat *seat = geometry->seats, *end = seat + geometry->nr_seats;
	const struct context *user;
	bool any_will_do = geometry->nr_seats == 1 &&
			   (geometry->pages || geometry->members.one_context);

	while (unlikely(!any_will_do) && seat < end &&
	       members_endpoint(&geometry->members, seat->rank) != context->unit.endpoint)
		seat++;
	if (unlikely(seat == end))
		return refuse(NULL, COLLECTIVE_CALL, "the context is not a member of the geometry");
	user = smp_load_acquire(&seat->context); /* pairs with VACATE */
	if (unlikely(user && user != context))
		return refuse(NULL, COLLECTIVE_CALL,
			      "the geometry has collectives in flight on another context");
	return seat;
}

static always_inline pami_result_t prepare(struct seat *seat, struct collective *collective,
					   const struct algorithm *algorithm,
					   const pami_collective_t *call)
{
	if (unlikely(!seat->pages))
		return wide_prepare(seat, collective, algorithm, call);
	if (algorithm->kind == PAMI_XFER_BARRIER) {
		collective->signature = PAMI_XFER_BARRIER;
		collective->course = (struct course){ &barrier_method, 0, 1, everyone(seat),
						      false };
		return PAMI_SUCCESS;
	}
	return is_reduction(algorithm->kind) ?
		       reduction_prepare(seat, collective, algorithm, call) :
		       exchange_prepare(seat, collective, algorithm, call);
}

/*
 * Solvers wait on small allreduces more than on anything else. A plain one on an idle seat is posted
 * at once, and filled in while the line travels. Returns false, with nothing done, for any other.
 */
static always_inline bool post_plain(struct seat *seat, struct collective *collective,
				     const struct algorithm *algorithm,
				     const pami_allreduce_t *call)
{
	pami_data_function combine;
	uint32_t signature;
	const struct datatype *type;
	const void *source;
	size_t bytes;

	if (algorithm->kind != PAMI_XFER_ALLREDUCE || algorithm->variant == VARIANT_DIRECT ||
	    !seat->pages || seat->queued.first || seat->failure || seat->floor != seat->step)
		return false;
	type = predefined_type_of(call->rtype);
	source = call->sndbuf == PAMI_IN_PLACE ? call->rcvbuf : call->sndbuf;
	if (!type || call->stype != type || call->stypecount != call->rtypecount ||
	    call->rtypecount > POST_BYTES || !source || !call->rcvbuf ||
	    call->rcvbuf == PAMI_IN_PLACE)
		return false;
	bytes = call->rtypecount * type->size;
	combine = datatype_combiner(type, call->op);
	if (!bytes || bytes > POST_BYTES || !combine)
		return false;
	signature = signature_of(algorithm, bytes, 0);
	mu_copy_small(post_at(seat, seat->rank, ++seat->step)->data, source, bytes);
	publish(seat, signature, 1);

	mu_copy_small(seat->own_post, source, bytes);
	collective->signature = signature;
	collective->course = (struct course){ &plain_allreduce, 0, 1, everyone(seat), false };
	collective->send.bytes = bytes;
	collective->reduction.combine = combine;
	collective->reduction.cookie = call->data_cookie;
	collective->reduction.result = (uint8_t *)call->rcvbuf;
	return true;
}

static noinline bool add_spare(struct seat *seat)
{
	struct collective *fresh = calloc(1, sizeof(*fresh));

	seat->spare = fresh ? &fresh->link : NULL;
	return fresh;
}

pami_result_t PAMI_Collective(pami_context_t handle, pami_xfer_t *xfer)
{
	struct context *context = context_of(handle, __func__);
	struct collective *collective;
	struct algorithm algorithm;
	pami_result_t result;
	struct seat *seat;
	bool posted;

	if (!context)
		return PAMI_INVAL;
	if (!xfer)
		return invalid(__func__, "cmd is NULL");
	if (!algorithm_of(context, xfer->algorithm, &algorithm, __func__))
		return PAMI_INVAL;
	if (unlikely(is_active_message_kind(algorithm.kind)))
		return am_collective_start(context, algorithm.geometry, algorithm.kind, xfer);
	seat = seat_for(context, algorithm.geometry);
	if (!seat)
		return PAMI_INVAL;
	if (unlikely(!seat->spare) && !add_spare(seat))
		return refuse(PAMI_ENOMEM, __func__, "out of memory");
	collective = collective_of(seat->spare);
	collective->send.type = NULL;
	collective->receive.type = NULL;
	posted = post_plain(seat, collective, &algorithm, &xfer->cmd.xfer_allreduce);
	result = posted ? PAMI_SUCCESS : prepare(seat, collective, &algorithm, &xfer->cmd);
	if (result != PAMI_SUCCESS)
		return result;

	if (!seat->queued.first) {
		occupy(seat, context);
		if (posted)
			await_offers(seat, collective);
		else if (likely(!seat->failure && seat->pages))
			begin_step(seat, collective);
	}
	datatype_hold(collective->send.type);
	datatype_hold(collective->receive.type);
	collective->done_fn = xfer->cb_done;
	collective->cookie = xfer->cookie;
	seat->spare = collective->link.next;
	queue_add(&seat->queued, &collective->link);
	return PAMI_SUCCESS;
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
