// SPDX-License-Identifier: MIT
/* Waiting without burning a CPU: a blocking advance, and a descriptor for event loops. */
#include "lib/pami/progress/wait.h"

#include <math.h>

#include "lib/mu/remote/remote.h"
#include "lib/mu/xfer/inject.h"
#include "lib/pami/coll/collective.h"
#include "lib/pami/xfer/operation.h"
#include "lib/util/spin.h"

#define ROUNDS_PER_CLOCK 128
#define MAX_POLL_INTERVAL_NS (8 * NSEC_PER_MSEC)
#define NEVER		     INT64_MAX

/* One round, in which a put to us is an event too: the program may be waiting to see one. */
static bool round_or_service(struct context *context)
{
	uint32_t *written = &context->unit.pages->control.written;
	bool events = context_round(context);
	/* Pairs with RELEASE: what the counted packets wrote is visible. */
	uint32_t served = mu_position_of(&context->unit.service.ring->head).slot;

	events |= served != context->served_seen;
	context->served_seen = served;
	/* Pairs with WRITTEN: a put that finds the word still set is visible after this. */
	if (READ_ONCE(*written) && xchg(written, 0)) {
		smp_mb__after_atomic();
		events = true;
	}
	return events;
}

static bool spin_until(struct context *context, int64_t deadline)
{
	int64_t now = now_ns(), next_ring = now;
	int rounds = mu_node.yields ? 1 : ROUNDS_PER_CLOCK;
	struct spin spin;

	context->idle_since = context->idle_since ?: now;
	/* A long wait is many timed ones. With thousands of tasks, yields in each would add up. */
	if (mu_node.yields && now - context->idle_since >= MAX_POLL_INTERVAL_NS)
		return false;
	spin = spin_start(now, context->idle_since, mu_node.yields);
	for (; now < deadline && spin_goes_on(&spin, now); now = now_ns()) {
		if (now >= next_ring && !mu_node.yields) {
			next_ring = now + MU_AWAY_NS + NSEC_PER_USEC;
			context_ring_absent_peers(context);
		}
		for (int round = 0; round < rounds; round++)
			if (round_or_service(context))
				return true;
	}
	return false;
}

/* Leaves what we are waiting for to the engines. Returns true if some of it can only be polled. */
static bool delegate_to_engines(struct context *context)
{
	struct mu_unit *unit = &context->unit;
	bool must_poll = context_housekeeping(context) || context->deferred & DEFERRED_POLLED;

	for (struct slist_node *node = context->awaited.first; node; node = node->next) {
		const struct peer_state *state = container_of(node, struct peer_state, node);

		if (!peer_holds_us_up(state))
			continue;
		mu_peer_wake_engine(state->peer);
		mu_peer_ask_to_match(state->peer, true);
	}
	mu_backlog_want_space(unit);
	if (unit->spans_nodes) {
		WRITE_ONCE(unit->hot_rounds, -1);
		net_stop_polling();
	}
	return must_poll || (!mu_node.settings.engine && mu_has_executor_work(unit));
}

void context_disarm(struct context *context)
{
	if (has_collectives(context))
		collectives_note_sleep(context, false);
	mu_disarm(&context->unit);
}

enum look_result context_arm_and_look(struct context *context, enum mu_sleeper sleeper)
{
	if (has_collectives(context))
		collectives_note_sleep(context, true);
	mu_arm(&context->unit, sleeper);
	if (round_or_service(context))
		return FOUND_WORK;
	return delegate_to_engines(context) ? MUST_POLL : MAY_SLEEP;
}

/* The sleeper's side of the bell: arm, look, sleep briefly, look again. The bell stays armed. */
static enum look_result look_twice(struct context *context, enum mu_sleeper sleeper)
{
	enum look_result look = context_arm_and_look(context, sleeper);
	bool woken;

	if (look == FOUND_WORK)
		return look;
	woken = !mu_sleep(&context->unit, MU_BRIEF_SLEEP_NS);
	if (round_or_service(context))
		return FOUND_WORK;
	/* A peer may have begun to compute meanwhile, and only we would ring its engine. */
	context_ring_absent_peers(context);
	/* Posted work that will be tried again may have started a collective. */
	return woken || context->deferred & DEFERRED_POLLED ? MUST_POLL : look;
}

static bool sleep_until(struct context *context, int64_t deadline)
{
	int64_t nap = MU_BRIEF_SLEEP_NS;
	bool events = false;

	while (!events && now_ns() < deadline) {
		enum look_result look = look_twice(context, MU_WAKE_OWNER);

		events = look == FOUND_WORK;
		if (events)
			break;
		mu_sleep(&context->unit,
			 min_ns(deadline - now_ns(), look == MUST_POLL ? nap : NEVER));
		nap = min_ns(2 * nap, MAX_POLL_INTERVAL_NS);
		events = round_or_service(context);
	}
	context_disarm(context);
	return events;
}

pami_result_t PAMIX_Context_wait(pami_context_t handle, double timeout)
{
	struct context *context = advanceable(handle, __func__);
	int64_t deadline = NEVER;
	bool events;

	if (!context)
		return PAMI_INVAL;
	if (isnan(timeout))
		return invalid(__func__, "the timeout is not a number");
	events = round_or_service(context);
	/* Thirty years are as good as never, and more would overflow. */
	if (!events && timeout >= 0 && timeout < 1e9)
		deadline = now_ns() + (int64_t)(timeout * NSEC_PER_SEC);
	if (!events && !spin_until(context, deadline) && !sleep_until(context, deadline))
		return PAMI_EAGAIN;
	context->idle_since = 0;
	return PAMI_SUCCESS;
}

pami_result_t PAMIX_Context_fd(pami_context_t handle, int *fd)
{
	struct context *context = context_of(handle, __func__);
	int result;

	if (!context)
		return PAMI_INVAL;
	if (!fd)
		return invalid(__func__, "fd is NULL");
	result = mu_relay_fd(&context->unit);
	if (result < 0)
		return result_of(result, __func__);
	*fd = result;
	return PAMI_SUCCESS;
}

pami_result_t PAMIX_Context_arm(pami_context_t handle)
{
	struct context *context = advanceable(handle, __func__);
	enum look_result look;

	if (!context)
		return PAMI_INVAL;
	if (context->unit.relay_fd < 0)
		return invalid(__func__,
			       "the context has no descriptor: call PAMIX_Context_fd first");
	look = round_or_service(context) ? FOUND_WORK : look_twice(context, MU_WAKE_EVENTFD);
	if (look == MAY_SLEEP)
		return PAMI_SUCCESS;
	/* The caller will come straight back, so this sleep sets its polling rate. */
	if (look == MUST_POLL)
		mu_sleep(&context->unit, NSEC_PER_MSEC);
	context_disarm(context);
	return PAMI_EAGAIN;
}
