// SPDX-License-Identifier: MIT
/* Progress: the one place where a context's callbacks run. */
#include "lib/pami/progress/advance.h"

#include "lib/mu/fault/abandoned_slot.h"
#include "lib/mu/remote/remote.h"
#include "lib/pami/coll/collective.h"
#include "lib/pami/ext/am_collective.h"
#include "lib/pami/geometry/pending.h"
#include "lib/pami/p2p/receipt.h"
#include "lib/pami/xfer/failure.h"
#include "lib/pami/xfer/fence.h"

/* Rounds stand in for a clock, which may cost a system call: these take about 15 us when idle. */
#define ROUNDS_PER_HOUSEKEEPING	     4096
#define HOUSEKEEPINGS_PER_LANE_CHECK 16

/* Posted work. It lies within a pami_work_t, which programs may align to only 4 bytes. */
struct work {
	struct slist_node node;
	pami_work_function fn;
	void *cookie;
};

_Static_assert(sizeof(struct work) + _Alignof(struct work) <= sizeof(pami_work_t), "work too big");

pami_result_t PAMI_Context_post(pami_context_t handle, pami_work_t *storage, pami_work_function fn,
				void *cookie)
{
	struct context *context = context_of(handle, __func__);
	struct work *work;

	if (!context)
		return PAMI_INVAL;
	if (!storage || !fn)
		return invalid(__func__, "%s is NULL", fn ? "work" : "the work function");
	work = (struct work *)((char *)storage + -address_of(storage) % _Alignof(struct work));
	work->fn = fn;
	work->cookie = cookie;
	stack_push(&context->posted, &work->node);
	mu_wake_unit(context->unit.pages, &context->unit.segment);
	return PAMI_SUCCESS;
}

/* A work function that finishes may free or repost its item, which is not touched afterwards. */
static bool run_work(struct context *context)
{
	struct queue due;
	bool retired = false;

	stack_take(&context->posted, &context->work);
	due = queue_take(&context->work);
	while (due.first) {
		struct work *work = container_of(queue_pop(&due), struct work, node);

		if (work->fn(context, work->cookie) == PAMI_EAGAIN)
			queue_add(&context->work, &work->node);
		else
			retired = true;
	}
	context->deferred = (context->deferred & ~DEFERRED_WORK) |
			    (context->work.first ? DEFERRED_WORK : 0);
	return retired;
}

static always_inline bool deliver(struct mu_unit *unit, const struct mu_packet *packet,
				  uint32_t origin)
{
	struct context *context = context_of_unit(unit);
	const struct dispatch *dispatch = &context->dispatch[packet->label.dispatch];

	if (unlikely(packet->label.kind != MU_PACKET_MESSAGE || !dispatch->immediate ||
		     context->unexpected.first)) {
		struct mu_packet copy = *packet; /* lets the original live in registers */

		return dispatch_packet(context, &copy, origin);
	}
	dispatch->immediate(context, dispatch->cookie, packet->header, packet->label.header_bytes,
			    packet->data, packet->label.data_bytes, origin, NULL);
	return true;
}

static noinline bool receive(struct context *context, const struct mu_fifo *fifo)
{
	return mu_receive_from(&context->unit, fifo, deliver);
}

/* DEFERRED_MEMORY stays set until a whole round has not lacked memory. */
static bool retry_for_memory(struct context *context)
{
	if (!context->lacked_memory)
		context->deferred &= ~DEFERRED_MEMORY;
	context->lacked_memory = false;
	return receipts_retry(context);
}

static noinline bool run_deferred_work(struct context *context)
{
	bool events = false;

	if (context->deferred & DEFERRED_PEER_EXIT ||
	    READ_ONCE(mu_node.status->departures) != context->peer_exits_seen)
		failure_begin_quiesce(context);
	if (context->deferred & DEFERRED_REPLAY) {
		context->deferred &= ~DEFERRED_REPLAY;
		events |= dispatch_replay(context);
		events |= am_member_replay(context);
	}
	if (context->deferred & DEFERRED_WORK || !stack_is_empty(&context->posted))
		events |= run_work(context);
	if (context->deferred & DEFERRED_QUIESCE)
		events |= failure_quiesce(context, deliver);
	if (context->deferred & DEFERRED_FENCES)
		events |= fences_advance(context);
	if (context->deferred & (DEFERRED_GEOMETRY_OPS | DEFERRED_CREATIONS))
		events |= geometry_ops_advance(context);
	if (context->deferred & DEFERRED_MEMORY)
		events |= retry_for_memory(context);
	return events;
}

static void wake_awaited_peers(struct context *context)
{
	struct queue awaited = queue_take(&context->awaited);

	while (awaited.first) {
		struct peer_state *state = container_of(queue_pop(&awaited), struct peer_state,
							node);

		state->listed = state->oldest;
		if (!state->listed) {
			state->quiescing = false;
			continue;
		}
		if (peer_holds_us_up(state))
			mu_peer_wake_if_stalled(state->peer);
		queue_add(&context->awaited, &state->node);
	}
}

void context_ring_absent_peers(struct context *context)
{
	struct mu_unit *unit = &context->unit;

	if (!unit->pending)
		return;
	if (READ_ONCE(unit->pending->collectives))
		mu_ring_for_collectives(mu_endpoint_index(unit->endpoint));
	for (struct slist_node *node = context->awaited.first; node; node = node->next) {
		const struct peer_state *state = container_of(node, struct peer_state, node);

		if (peer_holds_us_up(state))
			mu_peer_ask_to_match(state->peer, false);
	}
}

noinline bool context_housekeeping(struct context *context)
{
	struct mu_unit *unit = &context->unit;
	bool again;

	context->until_housekeeping = ROUNDS_PER_HOUSEKEEPING;
	wake_awaited_peers(context);
	context_ring_absent_peers(context);
	if (++context->nr_housekeepings % HOUSEKEEPINGS_PER_LANE_CHECK == 0)
		mu_return_idle_lanes(unit);
	/* We may have preempted our own engine, on the one core that we share with it. */
	if (READ_ONCE(mu_injection_of(unit)->claim) == MU_CLAIM_ENGINE)
		mu_yield_to_engine();
	again = has_collectives(context) && collectives_check_members(context);
	if (likely(!context->peer_exits_seen))
		return again;
	again |= mu_recover_abandoned_slot(unit, &unit->reception, MU_CLAIM_CONTEXT);
	again |= mu_recover_abandoned_slot(unit, &unit->service, MU_CLAIM_CONTEXT);
	return again;
}

/* Returns whether anything happened. When idle, it reads nothing that another CPU is writing. */
static always_inline bool one_round(struct context *context)
{
	struct mu_unit *unit = &context->unit;
	bool events = false;

	if (unlikely(unit->spans_nodes))
		mu_remote_advance(unit);
	if (mu_fifo_ready(&unit->reception))
		events |= receive(context, &unit->reception);
	if (mu_has_executor_work(unit))
		events |= mu_execute(unit, MU_CLAIM_CONTEXT) > 0;
	if (context->ready.first || !stack_is_empty(&unit->completed)) {
		operations_advance(context);
		events = true;
	}
	if (unlikely(context->deferred || !stack_is_empty(&context->posted) ||
		     READ_ONCE(mu_node.status->departures) != context->peer_exits_seen))
		events |= run_deferred_work(context);
	context->until_housekeeping -= context->round_cost;
	if (unlikely(context->until_housekeeping < 0))
		context_housekeeping(context);
	/* Lanes come last, so that nothing stands between a message and the program's answer. */
	for (uint32_t i = 0; i < unit->nr_open_lanes; i++) {
		if (mu_fifo_ready(&unit->open_lanes[i])) {
			mu_prefetch_reply_slot(unit);
			events |= receive(context, &unit->open_lanes[i]);
		}
	}
	if (has_collectives(context))
		events |= collectives_advance(context);
	return events;
}

bool context_round(struct context *context)
{
	bool events;

	context->advancing = true;
	events = one_round(context);
	context->advancing = false;
	return events;
}

static pami_result_t idle_result(void)
{
	return mu_node.settings.idle_success ? PAMI_SUCCESS : PAMI_EAGAIN;
}

/* Programs poll with a maximum of 1000 and expect microseconds, so a yield costs many rounds. */
static always_inline size_t after_idle_round(size_t maximum)
{
	if (likely(!mu_node.yields))
		return maximum - 1;
	sched_yield();
	return maximum - min_size(maximum, YIELDING_ROUND_COST);
}

static always_inline bool advance(struct context *context, size_t maximum)
{
	context->advancing = true;
	for (; maximum; maximum = after_idle_round(maximum)) {
		if (one_round(context)) {
			context->advancing = false;
			return true;
		}
	}
	context->advancing = false;
	return false;
}

pami_result_t PAMI_Context_advance(pami_context_t handle, size_t maximum)
{
	struct context *context = advanceable(handle, __func__);

	if (!context)
		return PAMI_INVAL;
	return advance(context, maximum) ? PAMI_SUCCESS : idle_result();
}

pami_result_t PAMIX_Context_poll(pami_context_t handle, size_t maximum)
{
	struct context *context = advanceable(handle, __func__);

	if (!context)
		return PAMI_INVAL;
	return advance(context, maximum) ? PAMI_SUCCESS : PAMI_EAGAIN;
}

static bool round_if_unlocked(struct context *context)
{
	bool events;

	if (!context_trylock(context))
		return false;
	/* A callback of an unlocked advance may come here for its own context. */
	events = !context->advancing && context_round(context);
	context_unlock(context);
	return events;
}

/* The contexts that this thread is advancing together. Their callbacks may destroy none of them. */
struct batch {
	const pami_context_t *contexts;
	size_t count;
	const struct batch *outer;
};

static _Thread_local const struct batch *current_batch;

bool context_is_advancing(const struct context *context)
{
	for (const struct batch *batch = current_batch; batch; batch = batch->outer)
		for (size_t i = 0; i < batch->count; i++)
			if (batch->contexts[i] == context)
				return true;
	return context->advancing;
}

static bool advance_all(pami_context_t contexts[], size_t count, size_t maximum,
			bool (*round)(struct context *))
{
	struct batch batch = { contexts, count, current_batch };
	bool events = false;

	current_batch = &batch;
	for (; maximum; maximum = after_idle_round(maximum)) {
		for (size_t i = 0; i < count; i++)
			events |= round(contexts[i]);
		if (events)
			break;
	}
	current_batch = batch.outer;
	return events;
}

pami_result_t PAMI_Context_advancev(pami_context_t contexts[], size_t count, size_t maximum)
{
	if (count && !contexts)
		return invalid(__func__, "contexts is NULL");
	for (size_t i = 0; i < count; i++)
		if (!advanceable(contexts[i], __func__))
			return PAMI_INVAL;
	return advance_all(contexts, count, maximum, context_round) ? PAMI_SUCCESS : idle_result();
}

/* This succeeds when idle too, since programs take any other result for a failure. */
pami_result_t PAMI_Context_trylock_advancev(pami_context_t contexts[], size_t count, size_t maximum)
{
	if (count && !contexts)
		return invalid(__func__, "contexts is NULL");
	for (size_t i = 0; i < count; i++)
		if (!context_of(contexts[i], __func__))
			return PAMI_INVAL;
	advance_all(contexts, count, maximum, round_if_unlocked);
	return PAMI_SUCCESS;
}
