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

#define SPIN_NS (25 * NSEC_PER_USEC) /* after an event, in case another follows */
#define TURN_NS	       NSEC_PER_MSEC	    /* after which the engine sees to its other work */
#define SECOND_LOOK_NS (100 * NSEC_PER_USEC)
#define DOZE_NS	       (8 * NSEC_PER_MSEC)

/* Sleepers depend on the engine, so it keeps a closer eye on a VCI that another thread is using. */
#define FIRST_NAP_NS (50 * NSEC_PER_USEC)
#define LAST_NAP_NS  (16 * FIRST_NAP_NS)

/* With no receive posted, only a sender that cancels waits for us, so the owner gets more time. */
#define UNEXPECTED_AWAY_NS NSEC_PER_MSEC

/* What the engine remembers of a VCI. */
static struct watch {
	int64_t nap_ns;	  /* the latest, or 0 after an event or with nothing to watch */
	int64_t visit_ns; /* when to poll, even if the owner is about; or 0 */
} watches[MAX_VCIS];

static bool needs_watching(const struct vci *vci)
{
	return sleepers_exist() || (softmu_engine_is_on() && READ_ONCE(vci->pending->collectives));
}

static int64_t next_nap(const struct vci *vci, int64_t longest)
{
	int64_t *nap = &watches[vci->index].nap_ns;

	*nap = *nap ? min_ns(2 * *nap, longest) : FIRST_NAP_NS;
	return *nap;
}

static void note_event(struct vci *vci)
{
	stat_add(vci->engine_events, 1);
	if (!vci->armed)
		return;
	/* While we poll, senders need not ring. */
	softmu_context_disarm(vci->context);
	WRITE_ONCE(vci->armed, false);
}

enum turn_result { IDLE, UNFINISHED, GAVE_WAY };

static enum turn_result take_turn(struct vci *vci, int64_t spin_ns)
{
	int64_t start = now_ns(), last_event = 0;

	while (!READ_ONCE(vci->lock.wanted)) {
		bool events = vci_poll(vci, 1);
		int64_t now = now_ns();

		if (events) {
			last_event = now;
			note_event(vci);
		} else if (now - last_event >= spin_ns ||
			   !softmu_context_is_worth_spinning(vci->context)) {
			return IDLE;
		}
		if (now - start >= TURN_NS)
			return UNFINISHED;
	}
	return GAVE_WAY;
}

/* This and the next two functions return when the next look is due. */
static int64_t arm(struct vci *vci)
{
	enum look_result look = softmu_context_arm(vci->context);

	WRITE_ONCE(vci->armed, true);
	if (look == FOUND_WORK || vci->deferred.first) {
		note_event(vci);
		vci_run_deferred(vci);
		return 0;
	}
	if (look == MUST_POLL)
		return next_nap(vci, DOZE_NS);
	return look == LOOK_AGAIN ? SECOND_LOOK_NS : NEVER_NS;
}

static int64_t stand_in_for_owner(struct vci *vci)
{
	uint32_t events = vci->engine_events;
	enum turn_result result = take_turn(vci, SPIN_NS);
	int64_t due_ns = result == IDLE ? NEVER_NS : result == UNFINISHED ? 0 : FIRST_NAP_NS;

	if (events != vci->engine_events)
		watches[vci->index].nap_ns = 0;
	if (result == IDLE && (vci->armed || needs_watching(vci)))
		due_ns = arm(vci);
	if (!vci->armed)
		WRITE_ONCE(vci->pending->away_since,
			   result == GAVE_WAY ? MU_JUST_LEFT : MU_LONG_AGO);
	return due_ns;
}

static int64_t work_inside(struct vci *vci, bool is_away)
{
	int64_t due_ns = NEVER_NS;
	femode_t own_mode;

	WRITE_ONCE(vci->has_engine, true);
	/* The engine blocks all signals, so a trap would end the process unheard. */
	fegetmode(&own_mode);
	fesetmode(&vci->fp_mode);
	fedisableexcept(FE_ALL_EXCEPT);
	if (is_away) {
		vci->taken_ns = vci->taken_ns ?: now_ns();
		vci_attend(vci);
		due_ns = stand_in_for_owner(vci);
	} else {
		take_turn(vci, 0);
	}
	fesetmode(&own_mode);
	WRITE_ONCE(vci->pending->receives, vci->matcher.posted.count);
	/* A sender has run out of credit, and only a thread that waits may lend. */
	if (!vci->review_ns)
		sleepers_wake();
	WRITE_ONCE(vci->has_engine, false);
	return due_ns;
}

/* An owner that keeps making calls may never poll in them, so the engine does between its naps. */
static int64_t visit_now_and_then(struct vci *vci)
{
	struct watch *watch = &watches[vci->index];
	bool is_attended = READ_ONCE(vci->pending->away_since) == MU_ATTENDED;
	int64_t now = now_ns();

	/* A thread that waits will wake us if it leaves a collective behind. */
	if (is_attended && !sleepers_exist())
		return NEVER_NS;
	if (now < watch->visit_ns)
		return watch->visit_ns - now;
	if (!is_attended && watch->visit_ns && trylock_unbiased(&vci->lock)) {
		work_inside(vci, false);
		vci_unlock(vci);
	}
	watch->visit_ns = now + (sleepers_exist() ? next_nap(vci, LAST_NAP_NS) : DOZE_NS);
	return watch->visit_ns - now;
}

/* Returns when the next look is due. */
static int64_t take_over(struct vci *vci)
{
	bool armed = READ_ONCE(vci->armed), is_watched = armed || needs_watching(vci);
	bool is_urgent = is_watched || READ_ONCE(vci->pending->receives);
	int64_t due_ns;

	if (!is_watched && !(softmu_engine_is_on() && softmu_context_has_messages(vci->context))) {
		watches[vci->index] = (struct watch){ 0 };
		return NEVER_NS;
	}
	if (!armed &&
	    !mu_owner_is_away(vci->pending, is_urgent ? MU_AWAY_NS : UNEXPECTED_AWAY_NS)) {
		if (is_watched)
			return visit_now_and_then(vci);
		return READ_ONCE(vci->pending->away_since) == MU_ATTENDED ? NEVER_NS : DOZE_NS;
	}
	if (!trylock_unbiased(&vci->lock))
		return next_nap(vci, is_watched ? LAST_NAP_NS : DOZE_NS);
	watches[vci->index].visit_ns = 0;
	due_ns = work_inside(vci, true);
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
