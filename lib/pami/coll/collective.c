// SPDX-License-Identifier: MIT
/* Queues collectives, and takes them through their steps. */
#include "lib/pami/coll/collective.h"

#include <stdlib.h>

#include "lib/pami/coll/lengths.h"
#include "lib/pami/coll/member.h"
#include "lib/pami/coll/shm/fast_path.h"
#include "lib/pami/core/client.h"
#include "lib/pami/private.h"

static const struct coll_ops barrier_ops = { .name = "one step", .is_fast = true };

/* A blocking caller looks so often at the flags alone, for under a microsecond, before it advances. */
#define QUICK_LOOKS 256

static always_inline void await(struct member *member, struct ranks ranks, uint64_t step)
{
	member->awaited = ranks;
	member->arrived = ranks.first;
	member->awaited_step = step;
}

/*
 * Prefetches a later step. The senders of rooted collectives run ahead, so the misses can overlap.
 * If @rank is not ahead this costs nothing, as long as @step is past the next one, whose lines
 * @rank is fetching for writing.
 */
static always_inline void read_ahead(const struct member *member,
				     const struct collective *collective, uint32_t rank,
				     uint64_t step)
{
	__builtin_prefetch(flag_at(member, rank, step));
	for (size_t at = 0; at < collective->state.ahead_bytes; at += MU_LINE_BYTES)
		__builtin_prefetch(buffer_at(member, collective, rank, step) + at);
}

static always_inline bool wait_is_over(struct member *member, struct collective *collective)
{
	uint64_t step = member->awaited_step;

	for (; member->arrived < member->awaited.end; member->arrived++) {
		if (member->arrived == member->rank)
			continue;
		if (!has_published(member, member->arrived, step))
			return false;
		if (member->published &&
		    unlikely(flag_at(member, member->arrived, step)->signature !=
			     collective->signature) &&
		    !lengths_explain_mismatch(member, collective, member->arrived))
			return false;
		if (member->published)
			read_ahead(member, collective, member->arrived, step + 2);
	}
	if (member->awaited.end - member->awaited.first == member->size)
		member->min_step = step;
	return true;
}

static always_inline void await_data(struct member *member, const struct collective *collective)
{
	/* One load of both fields would wait for their stores, and so for the flag line's. */
	struct ranks awaited = { READ_ONCE(collective->state.awaited.first),
				 READ_ONCE(collective->state.awaited.end) };

	member->published = true;
	await(member, awaited, member->step);
	barrier(); /* pairs with the ARM of a sleeping member, which looks twice */
	if (unlikely(READ_ONCE(member->pages->nr_sleepers)))
		member_wake_others(member);
}

static always_inline void publish_step(struct member *member, struct collective *collective)
{
	const struct coll_state *state = &collective->state;
	uint64_t step = ++member->step;

	if (state->uses_bounce)
		member->bounce_steps[step % 2] = step;
	if (state->uses_bounce && !state->sub_buffer)
		member->full_steps[step % 2] = step;
	if (state->ops->publish)
		state->ops->publish(member, collective, state->step);
	set_flag(member, collective->signature);
	await_data(member, collective);
}

/* Publishes the next step, unless others may still be reading what it would overwrite. */
static always_inline void begin_step(struct member *member, struct collective *collective)
{
	uint64_t step = member->step + 1, needed = member->min_step;

	/* Asking for more than is needed lets one look at the others serve several steps. */
	if (unlikely(is_before(needed, step - NR_FLAGS + 1)))
		needed = step - NR_FLAGS / 2;
	if (collective->state.uses_bounce) {
		/* A sub-buffer is free when its flag line is, unless a full step came between. */
		uint64_t used = (collective->state.sub_buffer ? member->full_steps :
								member->bounce_steps)[step % 2];

		if (is_before(needed, used + 1))
			needed = used + 1;
	}
	if (needed != member->min_step) {
		member->published = false;
		await(member, everyone(member), needed);
		if (!wait_is_over(member, collective))
			return;
	}
	publish_step(member, collective);
}

static noinline void begin_next_step(struct member *member, struct collective *collective)
{
	begin_step(member, collective);
}

/* The next collective is published before the callback, so that the others need not wait. */
static always_inline void finish_first(struct member *member, pami_result_t result)
{
	struct context *context = member->context;
	const struct collective *done = retire_first(member);
	pami_event_function done_fn = done->done_fn;
	void *cookie = done->cookie;

	if (!member->queued.first)
		member_detach(member);
	else if (!member->failure && member->pages)
		begin_next_step(member, collective_of(member->queued.first));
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
		geometry->id,
		geometry->nodes ? ", or used contexts of different offsets, or one has given up" :
				  "");
}

/* Ends the running collective with an error. A truncation is local, and leaves members in step. */
static noinline void fail_first(struct member *member)
{
	collective_of(member->queued.first)->truncated = false;
	finish_first(member, member->failure ? failure_result(member->geometry, member->failure,
							      COLLECTIVE_CALL) :
					       refuse(SOFTMU_TRUNCATED, COLLECTIVE_CALL,
						      "a block is longer than the room for it"));
}

static noinline bool hier_member_advance(struct member *member)
{
	struct collective *collective = collective_of(member->queued.first);
	bool moved = hier_advance(member, collective);

	if (!schedule_is_over(&collective->hier->sched))
		return moved;
	if (unlikely(member->failure == FAILURE_CONTEXTS))
		nodes_note_giving_up(member);
	member->nr_done++;
	if (member->failure || collective->truncated)
		fail_first(member);
	else
		finish_first(member, PAMI_SUCCESS);
	return true;
}

static always_inline void consume_step(struct member *member, struct collective *collective)
{
	struct coll_state *state = &collective->state;

	/* Prefetching the lines that the next step writes first hides those cache misses. */
	prefetchw(flag_at(member, member->rank, member->step + 1));
	if (state->ops->publish && (state->uses_bounce || state->is_short))
		prefetchw(buffer_at(member, collective, member->rank, member->step + 1));
	state->step++;
	if (state->ops->consume)
		state->ops->consume(member, collective, state->step - 1);
}

static always_inline bool member_advance(struct member *member)
{
	struct collective *collective = collective_of(member->queued.first);
	struct coll_state *state = &collective->state;

	if (unlikely(member->failure) || !wait_is_over(member, collective)) {
		if (likely(!member->failure))
			return false;
		fail_first(member);
		return true;
	}
	if (unlikely(!member->published)) {
		begin_next_step(member, collective);
		return true;
	}
	consume_step(member, collective);
	if (likely(!member->failure) && state->step < state->nr_steps)
		begin_next_step(member, collective);
	else if (unlikely(member->failure || collective->truncated))
		fail_first(member);
	else
		finish_first(member, PAMI_SUCCESS);
	return true;
}

/* A callback can add members at the front of the list, but cannot remove any. */
bool collectives_advance(struct context *context)
{
	bool moved = false;

	for_each_active_member(member, context)
		moved |= likely(member->pages) ? member_advance(member) :
						 hier_member_advance(member);
	return moved;
}

bool collective_save_source(struct collective *collective)
{
	struct coll_buffer *send = &collective->send;

	collective->saved_source = malloc(send->bytes);
	if (!collective->saved_source)
		return false;
	mu_iter_copy(mu_iter_of(collective->saved_source), blocks_iter(send, 0), send->bytes);
	send->type = byte_type();
	send->base = address_of(collective->saved_source);
	return true;
}

uint32_t root_rank(const struct member *member, pami_endpoint_t root)
{
	uint32_t rank = members_rank(&member->geometry->members, root);

	if (rank == NO_RANK)
		return refuse(rank, COLLECTIVE_CALL, "root %#x is not a member of the geometry",
			      root);
	return rank;
}

/* A task's only member may use any of its contexts. */
static always_inline struct member *member_for_context(const struct context *context,
						       struct geometry *geometry)
{
	struct member *member = geometry->own_members, *end = member + geometry->nr_own_members;
	const struct context *user;
	bool any_will_do = geometry->nr_own_members == 1 &&
			   (geometry->pages || geometry->members.one_context);

	while (unlikely(!any_will_do) && member < end &&
	       members_endpoint(&geometry->members, member->rank) != context->unit.endpoint)
		member++;
	if (unlikely(member == end))
		return refuse(NULL, COLLECTIVE_CALL, "the context is not a member of the geometry");
	user = smp_load_acquire(&member->context); /* pairs with DETACH */
	if (unlikely(user && user != context))
		return refuse(NULL, COLLECTIVE_CALL,
			      "the geometry has collectives in flight on another context");
	return member;
}

static pami_result_t prepare_generally(struct member *member, struct collective *collective,
				       const struct algorithm *algorithm,
				       const pami_collective_t *call)
{
	pami_result_t result = is_reduction(algorithm->kind) ?
				       reduction_prepare(member, collective, algorithm, call) :
				       movement_prepare(member, collective, algorithm, call);

	if (result == PAMI_SUCCESS)
		log_debug("%s among %u on a node: %s", kind_name(algorithm->kind), member->size,
			  collective->state.ops->name);
	return result;
}

static always_inline pami_result_t prepare(const struct context *context, struct member *member,
					   struct collective *collective,
					   const struct algorithm *algorithm,
					   const pami_collective_t *call)
{
	if (unlikely(!member->pages))
		return hier_prepare(context, member, collective, algorithm, call);
	if (algorithm->kind == PAMI_XFER_BARRIER) {
		collective->signature = PAMI_XFER_BARRIER;
		schedule_one_step(collective, &barrier_ops, everyone(member));
		return PAMI_SUCCESS;
	}
	if (fast_prepare(member, collective, algorithm, call))
		return PAMI_SUCCESS;
	return prepare_generally(member, collective, algorithm, call);
}

static noinline bool grow_free_list(struct member *member)
{
	struct collective *fresh = calloc(1, sizeof(*fresh));

	member->free_list = fresh ? &fresh->node : NULL;
	return fresh;
}

/*
 * Ends a collective that an idle member has just begun, if it is one step that needs little waiting.
 * Deferred work, such as freeing a geometry, should not wait for a later advance.
 */
static always_inline bool end_at_once(struct member *member, struct collective *collective)
{
	int looks = mu_node.yields ? 1 : QUICK_LOOKS;

	if (!collective->state.ops->is_fast || !member->published || member->context->deferred)
		return false;
	while (!wait_is_over(member, collective))
		if (!--looks || unlikely(member->failure))
			return false;
	/* Another member's length may have changed our steps. */
	if (unlikely(!collective->state.ops->is_fast))
		return false;
	consume_step(member, collective);
	member_detach(member);
	return true;
}

static always_inline pami_result_t start(struct context *context, struct member *member,
					 const struct algorithm *algorithm, pami_xfer_t *xfer,
					 bool may_end)
{
	struct collective *collective;
	pami_result_t result;
	bool published;

	if (unlikely(!member->free_list) && !grow_free_list(member))
		return refuse(PAMI_ENOMEM, COLLECTIVE_CALL, "out of memory");
	collective = collective_of(member->free_list);
	collective->send.type = NULL;
	collective->receive.type = NULL;
	published = fast_start_allreduce(member, collective, algorithm, &xfer->cmd.xfer_allreduce);
	result = published ? PAMI_SUCCESS :
			     prepare(context, member, collective, algorithm, &xfer->cmd);
	if (result != PAMI_SUCCESS)
		return result;

	if (!member->queued.first) {
		member_attach(member, context);
		if (published)
			await_data(member, collective);
		else if (likely(!member->failure && member->pages))
			begin_step(member, collective);
		if (may_end && likely(!member->failure && member->pages) &&
		    end_at_once(member, collective))
			return SOFTMU_ENDED;
	}
	datatype_get(collective->send.type);
	datatype_get(collective->receive.type);
	collective->done_fn = xfer->cb_done;
	collective->cookie = xfer->cookie;
	member->free_list = collective->node.next;
	queue_add(&member->queued, &collective->node);
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Collective(pami_context_t handle, pami_xfer_t *xfer)
{
	struct context *context = context_of(handle, __func__);
	struct algorithm algorithm;
	struct member *member;

	if (!context)
		return PAMI_INVAL;
	if (!xfer)
		return invalid(__func__, "cmd is NULL");
	if (!algorithm_of(context, xfer->algorithm, &algorithm, __func__))
		return PAMI_INVAL;
	if (unlikely(is_active_message_kind(algorithm.kind)))
		return am_collective_start(context, algorithm.geometry, algorithm.kind, xfer);
	member = member_for_context(context, algorithm.geometry);
	return member ? start(context, member, &algorithm, xfer, false) : PAMI_INVAL;
}

pami_result_t softmu_collective(pami_context_t context, pami_geometry_t geometry,
				pami_xfer_type_t kind, pami_xfer_t *xfer, bool may_end)
{
	struct algorithm algorithm = { geometry, kind, VARIANT_ADAPTIVE };

	return start(context, algorithm.geometry->own_members, &algorithm, xfer, may_end);
}
