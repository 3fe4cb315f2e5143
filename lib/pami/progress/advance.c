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
#define ROUNDS_PER_TENDING     4096
#define TENDINGS_PER_LANE_LOOK 16

/* It lies within a pami_work_t, which programs may align to only 4 bytes. */
struct work {
	struct link link;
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
	stack_push(&context->posted, &work->link);
	mu_alert_unit(context->unit.pages, &context->unit.segment);
	return PAMI_SUCCESS;
}

/* A function that retires may free or post its item, which is not touched afterwards. */
static bool run_work(struct context *context)
{
	struct queue due;
	bool retired = false;

	stack_take(&context->posted, &context->work);
	due = queue_take(&context->work);
	while (due.first) {
		struct work *work = container_of(queue_pop(&due), struct work, link);

		if (work->fn(context, work->cookie) == PAMI_EAGAIN)
			queue_add(&context->work, &work->link);
		else
			retired = true;
	}
	context->chores = (context->chores & ~CHORE_WORK) | (context->work.first ? CHORE_WORK : 0);
	return retired;
}

static always_inline bool deliver(struct mu_unit *unit, const struct mu_packet *packet,
				  uint32_t origin)
{
	struct context *context = context_of_unit(unit);
	const struct dispatch *dispatch = &context->dispatch[packet->label.dispatch];

	if (unlikely(packet->label.kind != MU_PACKET_MESSAGE || !dispatch->immediate ||
		     context->held.first)) {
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

/* The chore stays until a whole round has not lacked memory. */
static bool retry_for_memory(struct context *context)
{
	if (!context->lacked_memory)
		context->chores &= ~CHORE_MEMORY;
	context->lacked_memory = false;
	return receipts_retry(context);
}

static noinline bool do_chores(struct context *context)
{
	bool events = false;

	if (context->chores & CHORE_NOTICE ||
	    READ_ONCE(mu_node.status->departures) != context->departures_seen)
		failure_notice(context);
	if (context->chores & CHORE_REPLAY) {
		context->chores &= ~CHORE_REPLAY;
		events |= dispatch_replay(context);
		events |= am_member_replay(context);
	}
	if (context->chores & CHORE_WORK || !stack_is_empty(&context->posted))
		events |= run_work(context);
	if (context->chores & CHORE_SETTLE)
		events |= failure_settle(context, deliver);
	if (context->chores & CHORE_FENCES)
		events |= fences_advance(context);
	if (context->chores & CHORE_ERRANDS)
		events |= errands_advance(context);
	if (context->chores & CHORE_MEMORY)
		events |= retry_for_memory(context);
	return events;
}

static void nudge_awaited(struct context *context)
{
	struct queue awaited = queue_take(&context->awaited);

	while (awaited.first) {
		struct remote *remote = container_of(queue_pop(&awaited), struct remote, link);

		remote->listed = remote->oldest;
		if (!remote->listed) {
			remote->departing = false;
			continue;
		}
		mu_peer_nudge(remote->peer);
		queue_add(&context->awaited, &remote->link);
	}
}

noinline bool context_tend(struct context *context)
{
	struct mu_unit *unit = &context->unit;
	bool again;

	context->until_tending = ROUNDS_PER_TENDING;
	nudge_awaited(context);
	if (++context->tendings % TENDINGS_PER_LANE_LOOK == 0)
		mu_return_idle_lanes(unit);
	/* We may have preempted our own engine, on the one core that we share with it. */
	if (READ_ONCE(mu_injection_of(unit)->claim) == MU_CLAIM_ENGINE)
		mu_yield_to_engine();
	again = collectives_check_members(context);
	if (likely(!context->departures_seen))
		return again;
	again |= mu_mend_orphan(unit, &unit->reception, MU_CLAIM_CONTEXT);
	again |= mu_mend_orphan(unit, &unit->service, MU_CLAIM_CONTEXT);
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
	if (unlikely(context->chores || !stack_is_empty(&context->posted) ||
		     READ_ONCE(mu_node.status->departures) != context->departures_seen))
		events |= do_chores(context);
	context->until_tending -= context->round_cost;
	if (unlikely(context->until_tending < 0))
		context_tend(context);
	/* Last, so that nothing stands between a message and the program's answer to it. */
	for (uint32_t i = 0; i < unit->nr_open_lanes; i++) {
		if (mu_fifo_ready(&unit->open_lanes[i])) {
			mu_expect_reply(unit);
			events |= receive(context, &unit->open_lanes[i]);
		}
	}
	if (context->seats)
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

/* Programs poll with a maximum of 1000 and expect microseconds, so a yield counts as many rounds. */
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

/* The contexts that this thread is advancing together. A callback of one may not destroy another. */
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

/* Its callers take anything but success for a failure. */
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
