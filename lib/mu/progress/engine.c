// SPDX-License-Identifier: MIT
#include "lib/mu/progress/engine.h"

#include <errno.h>
#include <semaphore.h>

#include "lib/mu/fault/abandoned_slot.h"
#include "lib/mu/fault/liveness.h"
#include "lib/mu/progress/sleep.h"
#include "lib/mu/xfer/inject.h"
#include "lib/mu/xfer/registration.h"
#include "lib/util/thread.h"

#define SPIN_NS	    (50 * NSEC_PER_USEC) /* after serving, for the request that follows */
#define MAX_DOZE_NS (8 * NSEC_PER_MSEC)
#define QUIET_DOZES 12 /* in a row, before it falls asleep */

/* What a look at the units found, in rising order. */
enum activity { QUIET, OWNER_SERVES, SERVED };

static pthread_mutex_t units_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mu_unit *units;
static uint32_t lock_waiters; /* a busy engine would otherwise starve them */
static uint32_t departures_seen, stale_regions_seen;
static pthread_t thread;
static bool running;

struct mu_unit *mu_lock_units(void)
{
	atomic_add(&lock_waiters, 1);
	pthread_mutex_lock(&units_lock);
	atomic_sub(&lock_waiters, 1);
	return units;
}

void mu_unlock_units(void)
{
	pthread_mutex_unlock(&units_lock);
}

void mu_engine_add(struct mu_unit *unit)
{
	unit->next = mu_lock_units();
	units = unit;
	mu_unlock_units();
	/* Requests may have come before the unit was opened. */
	if (mu_ring_occupied(unit->service.ring))
		mu_ring_engine(mu_node.job.place);
}

void mu_engine_remove(struct mu_unit *unit)
{
	struct mu_unit **link = &units;

	mu_lock_units();
	while (*link != unit)
		link = &(*link)->next;
	*link = unit->next;
	mu_unlock_units();
}

static bool owner_has_visited(struct mu_unit *unit)
{
	uint32_t seen = unit->visits_seen;

	unit->visits_seen = READ_ONCE(unit->visits);
	return unit->visits_seen != seen;
}

/* When the engine was @rung, somebody has found that the owner is not serving. */
static enum activity look_at(struct mu_unit *unit, bool rung)
{
	bool visited = owner_has_visited(unit);
	int moved;

	if (visited && !rung)
		return OWNER_SERVES;
	if (mu_mend_orphan(unit, &unit->service, MU_CLAIM_ENGINE))
		visited = true; /* worth another look soon */
	moved = mu_has_executor_work(unit) ? mu_execute(unit, MU_CLAIM_ENGINE) : 0;
	if (moved > 0)
		return SERVED;
	/* A packet that waits for a lock or for memory will not ring again. */
	return moved < 0 || visited || mu_fifo_ready(&unit->service) ? OWNER_SERVES : QUIET;
}

/* The core may be the owner's too, so the engine does not linger once it has woken the owner. */
static bool take_roused_owner(void)
{
	bool roused = false;

	for (struct mu_unit *unit = units; unit; unit = unit->next) {
		roused |= READ_ONCE(unit->roused_owner);
		WRITE_ONCE(unit->roused_owner, false);
	}
	return roused;
}

static enum activity look(bool rung)
{
	enum activity most = QUIET;

	for (struct mu_unit *unit = units; unit && mu_node.settings.engine; unit = unit->next) {
		enum activity activity = look_at(unit, rung);

		if (activity > most)
			most = activity;
	}
	return most;
}

static void let_waiters_in(void)
{
	if (!READ_ONCE(lock_waiters))
		return;
	pthread_mutex_unlock(&units_lock);
	nap_ns(20 * NSEC_PER_USEC);
	pthread_mutex_lock(&units_lock);
}

/* A sleeping context does not see the count change. */
static void pass_on_departures(void)
{
	uint32_t departures = READ_ONCE(mu_node.status->departures);

	if (departures == departures_seen)
		return;
	departures_seen = departures;
	for (struct mu_unit *unit = units; unit; unit = unit->next)
		mu_wake_for_departure(unit);
}

static bool has_stale_regions(void)
{
	return READ_ONCE(mu_own_status()->stale_regions) != stale_regions_seen;
}

static void drop_stale_regions(void)
{
	/* Pairs with COUNT STALE in the driver. */
	uint32_t count = smp_load_acquire(&mu_own_status()->stale_regions);
	bool done = true;

	for (struct mu_unit *unit = units; unit; unit = unit->next)
		done &= mu_regions_drop_stale(unit);
	mu_registrations_drop_stale();
	if (done)
		stale_regions_seen = count;
}

static void keep_house(void)
{
	if (unlikely(has_stale_regions()))
		drop_stale_regions();
	mu_vigil_look();
	mu_arenas_trim();
	pass_on_departures();
	for (struct mu_unit *unit = units; unit; unit = unit->next)
		mu_relay(unit);
}

static void serve_until_idle(void)
{
	int64_t spin = mu_node.yields ? 0 : SPIN_NS;
	int64_t last_served = now_ns();

	for (;;) {
		bool roused = take_roused_owner();

		if (look(false) == SERVED)
			last_served = now_ns();
		else if (roused || now_ns() - last_served >= spin)
			return;
		keep_house();
		let_waiters_in();
	}
}

static void want_room(void)
{
	for (struct mu_unit *unit = units; unit && mu_node.settings.engine; unit = unit->next)
		mu_backlog_want_room(unit);
}

struct rhythm {
	int64_t doze_ns;
	unsigned int quiet_looks;
};

/* The first sleep with the bell at ASLEEP is still a doze: the brief one that ARM calls for. */
static void sleep_once(struct rhythm *rhythm, uint32_t state)
{
	struct mu_bell bell = mu_engine_bell(mu_node.job.place);
	int64_t left = rhythm->doze_ns, end = now_ns() + left;

	pthread_mutex_unlock(&units_lock);
	if (rhythm->quiet_looks > QUIET_DOZES + 1)
		mu_bell_wait(bell, state, mu_vigil_period());
	else /* a late wake-up for an earlier ring must not cut a doze short */
		for (; left > 0 && READ_ONCE(*bell.word) == state; left = end - now_ns())
			mu_bell_wait(bell, state, left);
	pthread_mutex_lock(&units_lock);
	rhythm->doze_ns = min_ns(2 * rhythm->doze_ns, MAX_DOZE_NS);
}

static void run(void)
{
	struct rhythm rhythm = { MU_BRIEF_SLEEP_NS, QUIET_DOZES };
	uint32_t *bell = &mu_own_status()->engine_bell;

	pthread_mutex_lock(&units_lock);
	while (running) {
		bool tired = rhythm.quiet_looks >= QUIET_DOZES &&
			     READ_ONCE(*bell) != MU_ENGINE_AWAKE;
		uint32_t state = tired ? MU_ENGINE_ASLEEP : MU_ENGINE_DOZING;
		bool rung = xchg(bell, state) == MU_ENGINE_AWAKE;
		enum activity activity;

		smp_mb(); /* ARM, pairs with mu_alert_engine() */
		keep_house();
		activity = look(rung);
		if (activity == SERVED) {
			WRITE_ONCE(*bell, MU_ENGINE_AWAKE);
			serve_until_idle();
			rhythm = (struct rhythm){ MU_BRIEF_SLEEP_NS, 0 };
			state = MU_ENGINE_DOZING;
			xchg(bell, state);
		} else if (activity == OWNER_SERVES || rung || has_stale_regions()) {
			rhythm.quiet_looks = 0;
		} else if (rhythm.quiet_looks <= QUIET_DOZES + 1) {
			rhythm.quiet_looks++;
		}
		if (activity != OWNER_SERVES)
			want_room();
		sleep_once(&rhythm, state);
	}
	pthread_mutex_unlock(&units_lock);
}

static void *engine_main(void *started)
{
	mu_thread_ask_for_short_slices();
	mu_vigil_begin();
	sem_post(started);
	run();
	return NULL;
}

int mu_engine_start(void)
{
	static sem_t started;

	sem_init(&started, 0, 0);
	running = true;
	if (mu_thread_start(&thread, "mu-engine", engine_main, &started)) {
		running = false;
		return -ENOMEM;
	}
	while (sem_wait(&started))
		;
	return 0;
}

void mu_engine_stop(void)
{
	if (!running)
		return;
	mu_lock_units();
	running = false;
	mu_unlock_units();
	mu_ring_engine(mu_node.job.place);
	pthread_join(thread, NULL);
}
