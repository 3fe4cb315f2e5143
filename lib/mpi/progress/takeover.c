// SPDX-License-Identifier: MIT
/*
 * Progress while the program computes. Whenever the engine looks for work, it takes over each VCI
 * that has some and whose owner is away: it matches messages, fetches their data, and steps
 * collectives. It leaves as soon as a thread of the program's wants the VCI.
 *
 * A rank that waits for this one rings the engine (lib/mu/pending.h). If nobody waits, the engine
 * finds the work while it dozes: an RTS, or a collective that is left in flight, ends its sleep.
 *
 * For posted receives one visit is enough. For a collective, or for a thread that sleeps, the engine
 * goes on waiting: it arms the VCI's bell, until the program takes the VCI back.
 */
#include "lib/mpi/progress/progress.h"
#include "lib/pami/private.h"

#define SPIN_NS	       (50 * NSEC_PER_USEC) /* after an event, in case another follows */
#define TURN_NS	       NSEC_PER_MSEC	    /* after which the engine sees to its other work */
#define SECOND_LOOK_NS (100 * NSEC_PER_USEC)
#define DOZE_NS	       (8 * NSEC_PER_MSEC)

/* Sleepers depend on the engine, so it keeps a closer eye on a VCI that another thread is using. */
#define FIRST_NAP_NS (50 * NSEC_PER_USEC)
#define LAST_NAP_NS  (16 * FIRST_NAP_NS)

/* With no receive posted, only a cancellation gains by a visit, so the owner gets time to return. */
#define UNEXPECTED_AWAY_NS NSEC_PER_MSEC

static int64_t naps[MAX_VCIS]; /* the latest one for each VCI, or 0 after an event */

static bool needs_watching(const struct vci *vci)
{
	return sleepers_exist() || (softmu_engine_is_on() && READ_ONCE(vci->pending->collectives));
}

static int64_t next_nap(const struct vci *vci, int64_t longest)
{
	int64_t *nap = &naps[vci->index];

	*nap = *nap ? min_ns(2 * *nap, longest) : FIRST_NAP_NS;
	return *nap;
}

enum turn_result { IDLE, UNFINISHED, GAVE_WAY };

static enum turn_result take_turn(struct vci *vci)
{
	int64_t start = now_ns(), last_event = 0;

	while (!READ_ONCE(vci->lock.wanted)) {
		bool events = vci_poll(vci, 1);
		int64_t now = now_ns();

		if (events) {
			last_event = now;
			naps[vci->index] = 0;
			stat_add(vci->engine_events, 1);
		} else if (now - last_event >= SPIN_NS ||
			   !softmu_context_is_worth_spinning(vci->context)) {
			return IDLE;
		}
		if (now - start >= TURN_NS)
			return UNFINISHED;
	}
	return GAVE_WAY;
}

/* Returns when the next look is due. Every look at an armed VCI arms it again. */
static int64_t arm(struct vci *vci, bool is_first_look)
{
	enum look_result look = softmu_context_arm(vci->context);

	WRITE_ONCE(vci->armed, true);
	vci_attend(vci);
	if (look == FOUND_WORK || vci->deferred.first) {
		vci_run_deferred(vci);
		stat_add(vci->engine_events, 1);
		return 0;
	}
	if (look == MUST_POLL)
		return next_nap(vci, DOZE_NS);
	return is_first_look ? SECOND_LOOK_NS : NEVER_NS;
}

static int64_t work_inside(struct vci *vci)
{
	uint32_t events = vci->engine_events;
	bool was_armed = vci->armed;
	int64_t due_ns = NEVER_NS;
	enum turn_result result;

	/* While we poll, senders need not ring. */
	if (was_armed)
		softmu_context_disarm(vci->context);
	WRITE_ONCE(vci->armed, false);
	vci_attend(vci);
	fesetmode(&vci->fp_mode);
	result = take_turn(vci);
	if (result == IDLE && needs_watching(vci))
		due_ns = arm(vci, !was_armed || events != vci->engine_events);
	else if (result != IDLE)
		due_ns = result == UNFINISHED ? 0 : FIRST_NAP_NS;
	WRITE_ONCE(vci->pending->receives, vci->matcher.posted.count);
	if (!vci->armed)
		WRITE_ONCE(vci->pending->away_since,
			   result == GAVE_WAY ? MU_JUST_LEFT : MU_LONG_AGO);
	/* Lending is up to a rank that waits. */
	if (!vci->review_ns)
		sleepers_wake();
	return due_ns;
}

static bool may_enter(struct vci *vci, bool watches)
{
	bool is_urgent = watches || READ_ONCE(vci->pending->receives);

	return (READ_ONCE(vci->armed) ||
		mu_owner_is_away(vci->pending, is_urgent ? MU_AWAY_NS : UNEXPECTED_AWAY_NS)) &&
	       trylock_unbiased(&vci->lock);
}

/* Returns when the next look is due. */
static int64_t take_over(struct vci *vci)
{
	bool watches = needs_watching(vci) || READ_ONCE(vci->armed);
	int64_t due_ns;

	if (!watches && !(softmu_engine_is_on() && softmu_context_has_messages(vci->context)))
		return NEVER_NS;
	if (!may_enter(vci, watches)) {
		if (sleepers_exist() || READ_ONCE(vci->armed))
			return next_nap(vci, LAST_NAP_NS);
		/* A thread that waits will wake us if it leaves a collective behind. */
		return READ_ONCE(vci->pending->away_since) == MU_ATTENDED ? NEVER_NS : DOZE_NS;
	}
	WRITE_ONCE(vci->has_engine, true);
	due_ns = work_inside(vci);
	WRITE_ONCE(vci->has_engine, false);
	vci_unlock(vci);
	return due_ns;
}

int64_t vcis_take_over(void)
{
	int64_t due_ns = NEVER_NS;

	for (struct vci *vci = vcis; vci < vcis + MAX_VCIS; vci++)
		if (vci_is_open(vci))
			due_ns = min_ns(due_ns, take_over(vci));
	return due_ns;
}
