// SPDX-License-Identifier: MIT
/* Waiting without burning a CPU: a blocking advance, and a descriptor for event loops. */
#include "lib/pami/progress/wait.h"

#include <math.h>

#include "lib/mu/remote/remote.h"
#include "lib/mu/xfer/inject.h"
#include "lib/pami/coll/collective.h"
#include "lib/pami/xfer/operation.h"

/* Waking a sleeper takes tens of microseconds, so spinning for about as long loses little. */
#define SPIN_NS		 (50 * NSEC_PER_USEC)
#define ROUNDS_PER_CLOCK 128
#define YIELDS		 16
#define MAX_RESTLESS_NS	 (8 * NSEC_PER_MSEC)
#define NEVER		 INT64_MAX

/* The program may be waiting to see a put, which the engine has served or its origin has made. */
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

static bool spin_then_yield(struct context *context, int64_t deadline)
{
	int64_t now = now_ns(), end = mu_node.yields ? now : min_ns(deadline, now + SPIN_NS);

	for (; now < end; now = now_ns())
		for (int round = 0; round < ROUNDS_PER_CLOCK; round++)
			if (round_or_service(context))
				return true;
	for (int yield = 0; yield < YIELDS && now_ns() < deadline; yield++) {
		sched_yield();
		if (round_or_service(context))
			return true;
	}
	return false;
}

/* Leaves what we are waiting for to engines. Returns true if some of it can only be polled. */
static bool hand_over(struct context *context)
{
	struct mu_unit *unit = &context->unit;
	bool restless = context_tend(context) || context->chores;

	for (struct link *link = context->awaited.first; link; link = link->next)
		mu_peer_rouse(container_of(link, struct remote, link)->peer);
	mu_backlog_want_room(unit);
	if (unit->spans_nodes) {
		WRITE_ONCE(unit->heat, -1);
		net_hand_over();
	}
	return restless || (!mu_node.settings.engine && mu_has_executor_work(unit));
}

void context_disarm(struct context *context)
{
	collectives_note_sleep(context, false);
	mu_disarm(&context->unit);
}

enum look context_arm_and_look(struct context *context, bool relay)
{
	collectives_note_sleep(context, true);
	mu_arm(&context->unit, relay);
	if (round_or_service(context))
		return SOMETHING;
	return hand_over(context) ? RESTLESS : NOTHING;
}

/* The sleeper's side of the bell: arm, look, sleep briefly, look again. It stays armed. */
static enum look look_twice(struct context *context, bool relay)
{
	enum look look = context_arm_and_look(context, relay);
	bool rung;

	if (look == SOMETHING)
		return look;
	rung = !mu_sleep(&context->unit, MU_BRIEF_SLEEP_NS);
	if (round_or_service(context))
		return SOMETHING;
	/* Posted work that will be tried again may have started a collective. */
	return rung || context->chores ? RESTLESS : look;
}

static bool sleep_until(struct context *context, int64_t deadline)
{
	int64_t nap = MU_BRIEF_SLEEP_NS;
	bool events = false;

	while (!events && now_ns() < deadline) {
		enum look look = look_twice(context, false);

		events = look == SOMETHING;
		if (events)
			break;
		mu_sleep(&context->unit,
			 min_ns(deadline - now_ns(), look == RESTLESS ? nap : NEVER));
		nap = min_ns(2 * nap, MAX_RESTLESS_NS);
		events = round_or_service(context);
	}
	context_disarm(context);
	return events;
}

pami_result_t PAMIX_Context_wait(pami_context_t handle, double timeout)
{
	struct context *context = advanceable(handle, __func__);
	int64_t deadline = NEVER;

	if (!context)
		return PAMI_INVAL;
	if (isnan(timeout))
		return invalid(__func__, "the timeout is not a number");
	if (round_or_service(context))
		return PAMI_SUCCESS;
	/* Thirty years are as good as never, and more would overflow. */
	if (timeout >= 0 && timeout < 1e9)
		deadline = now_ns() + (int64_t)(timeout * NSEC_PER_SEC);
	/* A long wait is made of many with time limits. With thousands of tasks their yields add up. */
	if (((!mu_node.yields || !context->slept_out) && spin_then_yield(context, deadline)) ||
	    sleep_until(context, deadline)) {
		context->slept_out = false;
		return PAMI_SUCCESS;
	}
	context->slept_out = timeout * NSEC_PER_SEC >= MAX_RESTLESS_NS;
	return PAMI_EAGAIN;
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
	enum look look;

	if (!context)
		return PAMI_INVAL;
	if (context->unit.relay_fd < 0)
		return invalid(__func__,
			       "the context has no descriptor: call PAMIX_Context_fd first");
	look = round_or_service(context) ? SOMETHING : look_twice(context, true);
	if (look == NOTHING)
		return PAMI_SUCCESS;
	/* The caller will come straight back, so this is the pace of its polling. */
	if (look == RESTLESS)
		mu_sleep(&context->unit, NSEC_PER_MSEC);
	context_disarm(context);
	return PAMI_EAGAIN;
}
