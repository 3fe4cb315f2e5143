// SPDX-License-Identifier: MIT
/* Queues collectives, and takes them through their steps. */
#include "lib/pami/coll/collective.h"

#include <stdlib.h>

#include "lib/pami/coll/lengths.h"
#include "lib/pami/coll/member.h"
#include "lib/pami/coll/shm/fast_path.h"
#include "lib/pami/core/client.h"

#define READ_AHEAD_BYTES 256

static const struct method barrier_method;

static always_inline void await(struct seat *seat, struct ranks ranks, uint64_t step)
{
	seat->awaited = ranks;
	seat->arrived = ranks.first;
	seat->awaited_step = step;
}

/*
 * The senders of rooted collectives run ahead, so their misses can overlap. If a member is not
 * ahead this costs nothing, as long as @step is past the next, whose lines it is taking back.
 */
static always_inline void read_ahead(const struct seat *seat, const struct collective *collective,
				     uint32_t rank, uint64_t step)
{
	__builtin_prefetch(post_at(seat, rank, step));
	for (size_t at = 0; collective->course.narrow && at < READ_AHEAD_BYTES; at += MU_LINE_BYTES)
		__builtin_prefetch(staged_offer_at(seat, collective, rank, step) + at);
}

static always_inline bool wait_is_over(struct seat *seat, struct collective *collective)
{
	uint64_t step = seat->awaited_step;

	for (; seat->arrived < seat->awaited.end; seat->arrived++) {
		if (seat->arrived == seat->rank)
			continue;
		if (!has_posted(seat, seat->arrived, step))
			return false;
		if (seat->offered &&
		    unlikely(post_at(seat, seat->arrived, step)->signature !=
			     collective->signature) &&
		    !lengths_excuse(seat, collective, seat->arrived))
			return false;
		read_ahead(seat, collective, seat->arrived, step + 2);
	}
	if (seat->awaited.end - seat->awaited.first == seat->size)
		seat->floor = step;
	return true;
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
		seat_wake_members(seat);
}

static always_inline void post_step(struct seat *seat, struct collective *collective)
{
	const struct course *course = &collective->course;
	uint64_t step = ++seat->step;

	if (course->stages)
		seat->stage_steps[step % 2] = step;
	if (course->stages && !course->narrow)
		seat->whole_steps[step % 2] = step;
	if (course->method->offer)
		course->method->offer(seat, collective, course->step);
	publish(seat, collective->signature);
	await_offers(seat, collective);
}

/* Posts the next step, unless others may still be reading what it would overwrite. */
static always_inline void begin_step(struct seat *seat, struct collective *collective)
{
	uint64_t step = seat->step + 1, needed = seat->floor;

	/* Asking for more than is needed lets one look at the others serve several steps. */
	if (unlikely(is_before(needed, step - NR_POSTS + 1)))
		needed = step - NR_POSTS / 2;
	if (collective->course.stages) {
		/* A narrow step's share is as free as its post, unless a whole stage covers it. */
		uint64_t used = (collective->course.narrow ? seat->whole_steps :
							     seat->stage_steps)[step % 2];

		if (is_before(needed, used + 1))
			needed = used + 1;
	}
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
	if (failure == FAILURE_CONTEXTS)
		return refuse(
			PAMI_ERROR, call,
			"members of geometry %u, which spans nodes, have used contexts of different offsets",
			geometry->id);
	if (failure != FAILURE_MISMATCH)
		return lost_task(failure - 1, call);
	return refuse(
		PAMI_ERROR, call,
		"members of geometry %u have called different collectives, algorithms, roots or sizes%s",
		geometry->id, geometry->nodes ? ", or used contexts of different offsets" : "");
}

/* A truncation is ours alone, and leaves the members in step. */
static noinline void fail_first(struct seat *seat)
{
	collective_of(seat->queued.first)->truncated = false;
	finish_first(seat, seat->failure ?
				   failure_result(seat->geometry, seat->failure, COLLECTIVE_CALL) :
				   refuse(SOFTMU_TRUNCATED, COLLECTIVE_CALL,
					  "a block is longer than the room for it"));
}

static noinline bool wide_seat_advance(struct seat *seat)
{
	struct collective *collective = collective_of(seat->queued.first);
	bool moved = wide_advance(seat, collective);

	if (!wide_is_over(collective->wide))
		return moved;
	seat->nr_done++;
	if (seat->failure || collective->truncated)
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
	/* Taking back the lines that the next step writes first hides those misses from it. */
	prefetchw(post_at(seat, seat->rank, seat->step + 1));
	if (course->stages || course->is_short)
		prefetchw(staged_offer_at(seat, collective, seat->rank, seat->step + 1));
	course->step++;
	if (course->method->take)
		course->method->take(seat, collective, course->step - 1);
	if (likely(!seat->failure) && course->step < course->nr_steps)
		begin_next_step(seat, collective);
	else if (unlikely(seat->failure || collective->truncated))
		fail_first(seat);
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

bool collective_save_source(struct collective *collective)
{
	struct blocks *send = &collective->send;

	collective->saved_source = malloc(send->bytes);
	if (!collective->saved_source)
		return false;
	mu_view_copy(mu_view_of(collective->saved_source), blocks_view(send, 0), send->bytes);
	send->type = byte_type();
	send->base = address_of(collective->saved_source);
	return true;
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

static always_inline pami_result_t prepare(const struct context *context, struct seat *seat,
					   struct collective *collective,
					   const struct algorithm *algorithm,
					   const pami_collective_t *call)
{
	if (unlikely(!seat->pages))
		return wide_prepare(context, seat, collective, algorithm, call);
	if (algorithm->kind == PAMI_XFER_BARRIER) {
		collective->signature = PAMI_XFER_BARRIER;
		plan_one_step(collective, &barrier_method, everyone(seat));
		return PAMI_SUCCESS;
	}
	if (plain_prepare(seat, collective, algorithm, call))
		return PAMI_SUCCESS;
	return is_reduction(algorithm->kind) ?
		       reduction_prepare(seat, collective, algorithm, call) :
		       exchange_prepare(seat, collective, algorithm, call);
}

static noinline bool add_spare(struct seat *seat)
{
	struct collective *fresh = calloc(1, sizeof(*fresh));

	seat->spare = fresh ? &fresh->link : NULL;
	return fresh;
}

static always_inline pami_result_t start(struct context *context, struct seat *seat,
					 const struct algorithm *algorithm, pami_xfer_t *xfer,
					 const char *call)
{
	struct collective *collective;
	pami_result_t result;
	bool posted;

	if (unlikely(!seat->spare) && !add_spare(seat))
		return refuse(PAMI_ENOMEM, call, "out of memory");
	collective = collective_of(seat->spare);
	collective->send.type = NULL;
	collective->receive.type = NULL;
	posted = plain_post(seat, collective, algorithm, &xfer->cmd.xfer_allreduce);
	result = posted ? PAMI_SUCCESS : prepare(context, seat, collective, algorithm, &xfer->cmd);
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

pami_result_t PAMI_Collective(pami_context_t handle, pami_xfer_t *xfer)
{
	struct context *context = context_of(handle, __func__);
	struct algorithm algorithm;
	struct seat *seat;

	if (!context)
		return PAMI_INVAL;
	if (!xfer)
		return invalid(__func__, "cmd is NULL");
	if (!algorithm_of(context, xfer->algorithm, &algorithm, __func__))
		return PAMI_INVAL;
	if (unlikely(is_active_message_kind(algorithm.kind)))
		return am_collective_start(context, algorithm.geometry, algorithm.kind, xfer);
	seat = seat_for(context, algorithm.geometry);
	return seat ? start(context, seat, &algorithm, xfer, __func__) : PAMI_INVAL;
}
