// SPDX-License-Identifier: MIT
#include "lib/mu/progress/engine.h"

#include <errno.h>
#include <semaphore.h>

#include "lib/mu/fault/abandoned_slot.h"
#include "lib/mu/shm/liveness.h"
#include "lib/mu/progress/sleep.h"
#include "lib/mu/xfer/inject.h"
#include "lib/mu/xfer/registration.h"
#include "lib/util/thread.h"

/*
 * After serving, the engine spins for the next chunk of a stream. If requests come in a series, it
 * spins for the next of those too. That time is mostly taken from a task that computes.
 */
#define STREAM_SPIN_NS (10 * NSEC_PER_USEC)
#define SERIES_SPIN_NS (50 * NSEC_PER_USEC)
#define SERIES_GAP_NS  (150 * NSEC_PER_USEC)

#define MAX_DOZE_NS (8 * NSEC_PER_MSEC)
#define QUIET_DOZES 12 /* consecutive idle dozes before the engine falls asleep */

/* What a poll of the units found, from least to most activity. */
enum activity { QUIET, OWNER_SERVES, SERVED };

static pthread_mutex_t units_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mu_unit *units;
static uint32_t lock_waiters; /* threads that want units_lock; a busy engine would starve them */
static uint32_t exits_seen, stale_regions_seen;
static pthread_t thread;
static bool running;

static pthread_mutex_t hook_lock = PTHREAD_MUTEX_INITIALIZER; /* held during a call of the hook */
static int64_t (*hook)(void);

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

void mu_engine_set_hook(int64_t (*new_hook)(void))
{
	smp_store_release(&hook, new_hook); /* pairs with call_hook() */
	pthread_mutex_lock(&hook_lock);
	pthread_mutex_unlock(&hook_lock);
}

/* The hook may open a unit, so the units are unlocked meanwhile. */
static int64_t call_hook(void)
{
	int64_t (*current)(void), due_ns;

	if (!READ_ONCE(hook))
		return INT64_MAX;
	pthread_mutex_unlock(&units_lock);
	pthread_mutex_lock(&hook_lock);
	current = smp_load_acquire(&hook); /* pairs with mu_engine_set_hook() */
	due_ns = current ? current() : INT64_MAX;
	pthread_mutex_unlock(&hook_lock);
	pthread_mutex_lock(&units_lock);
	return due_ns;
}

void mu_engine_add(struct mu_unit *unit)
{
	unit->next = mu_lock_units();
	units = unit;
	mu_unlock_units();
	/* Requests may have come before the unit was opened. */
	if (mu_ring_occupied(unit->service.ring))
		mu_ring_engine(mu_node.job.local_rank);
}

void mu_engine_remove(struct mu_unit *unit)
{
	struct mu_unit **pprev = &units;

	mu_lock_units();
	while (*pprev != unit)
		pprev = &(*pprev)->next;
	*pprev = unit->next;
	mu_unlock_units();
}

static bool owner_has_visited(struct mu_unit *unit)
{
	uint32_t seen = unit->visits_seen;

	unit->visits_seen = READ_ONCE(unit->visits);
	return unit->visits_seen != seen;
}

/* If the engine was @rung, somebody has found that the owner is not serving. */
static enum activity poll_unit(struct mu_unit *unit, bool rung)
{
	bool visited = owner_has_visited(unit);
	int moved;

	if (visited && !rung)
		return OWNER_SERVES;
	if (mu_recover_abandoned_slot(unit, &unit->service, MU_CLAIM_ENGINE))
		visited = true; /* poll again soon */
	moved = mu_has_executor_work(unit) ? mu_execute(unit, MU_CLAIM_ENGINE) : 0;
	if (moved > 0)
		return SERVED;
	/* Nobody will ring again for a packet that waits for a lock or for memory. */
	return moved < 0 || visited || mu_fifo_ready(&unit->service) ? OWNER_SERVES : QUIET;
}

/* The engine may share a core with the owner, so it stops spinning once it has woken the owner. */
static bool test_and_clear_woke_owner(void)
{
	bool woke_owner = false;

	for (struct mu_unit *unit = units; unit; unit = unit->next) {
		woke_owner |= READ_ONCE(unit->woke_owner);
		WRITE_ONCE(unit->woke_owner, false);
	}
	return woke_owner;
}

static enum activity poll_units(bool rung)
{
	enum activity most = QUIET;

	for (struct mu_unit *unit = units; unit && mu_node.settings.engine; unit = unit->next) {
		enum activity activity = poll_unit(unit, rung);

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

/* A sleeping context does not see the count of exits change, so the engine wakes it. */
static void forward_peer_exits(void)
{
	uint32_t exits = READ_ONCE(mu_node.status->departures);

	if (exits == exits_seen)
		return;
	exits_seen = exits;
	for (struct mu_unit *unit = units; unit; unit = unit->next)
		mu_wake_for_peer_exit(unit);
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

static void housekeeping(void)
{
	if (unlikely(has_stale_regions()))
		drop_stale_regions();
	mu_liveness_check();
	mu_arenas_trim();
	forward_peer_exits();
	for (struct mu_unit *unit = units; unit; unit = unit->next)
		mu_relay(unit);
}

static void serve_until_idle(void)
{
	static int64_t last_served;
	int64_t start = now_ns();
	int64_t spin = start - last_served < SERIES_GAP_NS ? SERIES_SPIN_NS : STREAM_SPIN_NS;

	last_served = start;
	for (;;) {
		bool woke_owner = test_and_clear_woke_owner();

		if (poll_units(false) == SERVED)
			last_served = now_ns();
		else if (woke_owner || mu_node.yields || now_ns() - last_served >= spin)
			return;
		call_hook();
		housekeeping();
		let_waiters_in();
	}
}

static void want_space(void)
{
	for (struct mu_unit *unit = units; unit && mu_node.settings.engine; unit = unit->next)
		mu_backlog_want_space(unit);
}

struct engine_backoff {
	int64_t doze_ns;
	unsigned int quiet_polls;
};

/* The first sleep with the bell at MU_ENGINE_ASLEEP is the brief one that ARM needs. */
static void sleep_once(struct engine_backoff *backoff, uint32_t state, int64_t due_ns)
{
	struct mu_bell bell = mu_engine_bell(mu_node.job.local_rank);
	int64_t left = min_ns(backoff->doze_ns, due_ns), end = now_ns() + left;

	pthread_mutex_unlock(&units_lock);
	if (backoff->quiet_polls > QUIET_DOZES + 1)
		mu_bell_wait(bell, state, mu_liveness_period());
	else /* a late wake-up for an earlier ring must not cut a doze short */
		for (; left > 0 && READ_ONCE(*bell.word) == state; left = end - now_ns())
			mu_bell_wait(bell, state, left);
	pthread_mutex_lock(&units_lock);
	backoff->doze_ns = min_ns(2 * backoff->doze_ns, MAX_DOZE_NS);
}

static void run(void)
{
	struct engine_backoff backoff = { MU_BRIEF_SLEEP_NS, QUIET_DOZES };
	uint32_t *bell = &mu_own_status()->engine_bell;

	pthread_mutex_lock(&units_lock);
	while (running) {
		bool is_idle = backoff.quiet_polls >= QUIET_DOZES &&
			       READ_ONCE(*bell) != MU_ENGINE_AWAKE;
		uint32_t state = is_idle ? MU_ENGINE_ASLEEP : MU_ENGINE_DOZING;
		bool rung = xchg(bell, state) == MU_ENGINE_AWAKE;
		enum activity activity;
		int64_t due_ns;

		smp_mb(); /* ARM, pairs with mu_wake_engine_if_asleep() */
		housekeeping();
		activity = poll_units(rung);
		if (activity == SERVED) {
			WRITE_ONCE(*bell, MU_ENGINE_AWAKE);
			serve_until_idle();
			backoff = (struct engine_backoff){ MU_BRIEF_SLEEP_NS, 0 };
			state = MU_ENGINE_DOZING;
			xchg(bell, state);
		}
		due_ns = call_hook();
		if (activity != QUIET || rung || due_ns != INT64_MAX || has_stale_regions())
			backoff.quiet_polls = 0;
		else if (backoff.quiet_polls <= QUIET_DOZES + 1)
			backoff.quiet_polls++;
		if (activity != OWNER_SERVES)
			want_space();
		sleep_once(&backoff, state, due_ns);
	}
	pthread_mutex_unlock(&units_lock);
}

static void *engine_main(void *started)
{
	thread_ask_for_short_slices();
	mu_liveness_start();
	sem_post(started);
	run();
	return NULL;
}

int mu_engine_start(void)
{
	static sem_t started;

	sem_init(&started, 0, 0);
	running = true;
	if (thread_start(&thread, "mu-engine", engine_main, &started)) {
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
	mu_ring_engine(mu_node.job.local_rank);
	pthread_join(thread, NULL);
}
