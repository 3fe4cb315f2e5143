// SPDX-License-Identifier: MIT
/* The loops that poll VCIs and wait for requests. */
#include "lib/mpi/progress/progress.h"

#include "lib/mpi/progress/wait_report.h"
#include "lib/pami/private.h"
#include "lib/util/spin.h"

#define ROUNDS_PER_POLL 16
#define POLLS_PER_CLOCK 8

/* Polling another thread's VCI takes its cache lines away, so it is done seldom. */
#define POLLS_PER_FULL_POLL 64

/* A VCI that is biased to another thread is polled only once that has stayed away for this long. */
#define NEGLECT_NS (200 * NSEC_PER_USEC)

/* Calls that need no poll of their own share one, unless the program makes them slowly. */
#define QUICK_CALLS_PER_POLL 1024
#define SLOW_CALL_NS	     NSEC_PER_MSEC

__thread unsigned int calls_until_poll;

/* The engine may have been preempted by this very thread, so it is waited for. */
static bool enter_if_free(struct vci *vci)
{
	if (likely(bias_enter(&vci->lock)))
		return true;
	if (!process.threaded || READ_ONCE(vci->has_engine)) {
		vci_enter_slow(vci);
		return true;
	}
	if (!trylock_unbiased(&vci->lock)) {
		cpu_relax();
		return false;
	}
	vci_take_back(vci);
	return true;
}

static void vci_poll_if_free(struct vci *vci)
{
	if (!enter_if_free(vci))
		return;
	vci_poll(vci, 1);
	vci_leave(vci);
}

/* Polls a VCI on which this thread awaits nothing. That neither earns the bias nor ends a watch. */
static bool poll_in_passing(struct vci *vci)
{
	bool events;

	if (READ_ONCE(vci->needs_program)) {
		vci_poll_if_free(vci);
		return true;
	}
	if (!bias_enter(&vci->lock) &&
	    (READ_ONCE(vci->armed) ||
	     (READ_ONCE(vci->lock.bias) && !mu_owner_is_away(vci->pending, NEGLECT_NS)) ||
	     !trylock_unbiased(&vci->lock)))
		return false;
	events = !vci->armed && vci_poll(vci, 1);
	vci_unlock(vci);
	return events;
}

static bool vcis_poll(void)
{
	bool events = false;

	for (uint32_t i = 0; i < process.nr_vcis; i++)
		if (vci_is_open(&vcis[i]))
			events |= poll_in_passing(&vcis[i]);
	return events;
}

/* A scan that finds nothing leaves an armed VCI as it is, so that the engine can sleep on. */
static void scan_vcis(int64_t now)
{
	for (struct vci *vci = vcis; vci < vcis + process.nr_vcis; vci++) {
		if (!vci_is_open(vci) || now - READ_ONCE(vci->scanned_ns) < TICK_NS / 2)
			continue;
		vci_lock(vci);
		vci_scan_failures(vci);
		if (vci->deferred.first ||
		    (vci->armed && softmu_context_arm(vci->context) != MAY_SLEEP)) {
			vci_take_back(vci);
			vci_leave(vci);
		} else {
			vci_unlock(vci);
		}
	}
}

/* Returns when the next review is due, which is not before @now. */
static int64_t review_vcis(int64_t now)
{
	int64_t next = NEVER_NS;

	for (struct vci *vci = vcis; vci < vcis + process.nr_vcis; vci++) {
		if (now >= READ_ONCE(vci->review_ns)) {
			vci_enter(vci);
			credit_review(vci, now);
			vci_leave(vci);
		}
		next = min_ns(next, READ_ONCE(vci->review_ns));
	}
	return next > now ? next : now;
}

/* The count outlasts a call, so that short calls add up. Racing threads may lose a few polls. */
static bool is_time_to_poll_all(struct vci *home)
{
	uint32_t polls = READ_ONCE(home->polls) + 1;

	WRITE_ONCE(home->polls, polls);
	return polls % POLLS_PER_FULL_POLL == 0;
}

void progress_poll(struct vci *home)
{
	int64_t now;

	vci_poll_if_free(home);
	if (unlikely(READ_ONCE(home->review_ns) != NEVER_NS))
		review_vcis(now_ns());
	if (!is_time_to_poll_all(home))
		return;
	if (process.nr_vcis > 1)
		vcis_poll();
	now = now_ns();
	review_vcis(now);
	scan_vcis(now);
}

void progress_poll_all(void)
{
	for (uint32_t i = 0; i < process.nr_vcis; i++)
		if (vci_is_open(&vcis[i]))
			vci_poll_if_free(&vcis[i]);
	review_vcis(now_ns());
}

int keep_up_progress_slow(void)
{
	static __thread struct {
		unsigned int period;
		int64_t polled_ns;
	} own;
	int64_t elapsed;

	if (process.state != STATE_RUNNING)
		return MPI_SUCCESS;
	elapsed = now_ns() - own.polled_ns;
	own.period = elapsed > own.period * SLOW_CALL_NS ? 1 : QUICK_CALLS_PER_POLL;
	calls_until_poll = own.period - 1;
	vcis_poll();
	own.polled_ns = now_ns();
	review_vcis(own.polled_ns);
	return MPI_SUCCESS;
}

struct wait {
	struct request *const *requests;
	size_t count;
	const char *call;
	int64_t next_tick; /* 0 before the first look at the clock */
	int64_t wake_ns;   /* .next_tick, or an earlier review of credit */
	struct wait_report report;
};

static bool is_over(const struct wait *wait)
{
	return any_is_done(wait->requests, wait->count);
}

static int64_t run_timers(struct wait *wait)
{
	int64_t now = now_ns();

	if (now >= wait->next_tick) {
		if (wait->next_tick) {
			scan_vcis(now);
			waits_show(&wait->report, wait->call, wait->requests, wait->count);
		}
		wait->next_tick = now + TICK_NS;
	}
	wait->wake_ns = min_ns(wait->next_tick, review_vcis(now));
	return now;
}

/* With one thread there is one VCI, and PAMI knows how to wait on that. */
static void wait_single_threaded(struct wait *wait)
{
	struct vci *vci = &vcis[0];

	while (!is_over(wait)) {
		int64_t now = run_timers(wait);

		vci_enter(vci);
		vci_attend(vci);
		if (!vci->deferred.first && !is_over(wait) &&
		    !PAMIX_Context_wait(vci->context, (double)(wait->wake_ns - now) * 1e-9))
			stat_add(wait->report.events, 1);
		if (vci->deferred.first)
			vci_run_deferred(vci);
		vci_unlock(vci);
	}
}

static uint32_t vcis_of(const struct wait *wait)
{
	uint32_t mask = 0;

	for (size_t i = 0; i < wait->count; i++)
		if (wait->requests[i])
			mask |= 1U << wait->requests[i]->comm->vci->index;
	return mask;
}

static bool poll_each(uint32_t mask, size_t rounds)
{
	bool events = false;

	for (; mask; mask &= mask - 1) {
		struct vci *vci = &vcis[__builtin_ctz(mask)];

		if (!enter_if_free(vci))
			continue;
		vci_attend(vci);
		events |= vci_poll(vci, rounds);
		vci_unlock(vci);
	}
	return events;
}

/* Returns when the wait is over, or when nothing has happened for a while. */
static void spin_on_vcis(struct wait *wait, uint32_t homes)
{
	size_t rounds = process.oversubscribed ? 1 : ROUNDS_PER_POLL;
	bool is_quiet = false;
	struct spin spin;

	for (unsigned int polls = 1; !is_over(wait); polls++) {
		bool events = poll_each(homes, rounds);
		int64_t now;

		if (is_time_to_poll_all(&vcis[__builtin_ctz(homes)]))
			events |= vcis_poll();
		if (events) {
			stat_add(wait->report.events, 1);
			is_quiet = false;
		}
		if (polls % POLLS_PER_CLOCK)
			continue;
		now = run_timers(wait);
		if (!is_quiet)
			spin = spin_start(now, now, process.oversubscribed);
		else if (!spin_goes_on(&spin, now))
			return;
		is_quiet = true;
	}
}

/* Runs what the engine has left to the program. Returns the count of the engine's events. */
static uint32_t help_engine(void)
{
	uint32_t events = 0;

	for (struct vci *vci = vcis; vci < vcis + process.nr_vcis; vci++) {
		events += READ_ONCE(vci->engine_events);
		if (!READ_ONCE(vci->needs_program))
			continue;
		vci_enter(vci);
		vci_leave(vci);
	}
	return events;
}

static void sleep_until_over(struct wait *wait)
{
	struct sleeper sleeper;
	uint32_t events;

	sleeper_begin(&sleeper, wait->requests, wait->count);
	for (events = help_engine(); !is_over(wait);) {
		uint32_t before = events;

		run_timers(wait);
		sleeper_sleep(&sleeper, wait->wake_ns);
		events = help_engine();
		stat_add(wait->report.events, events != before);
	}
	sleeper_end(&sleeper);
}

void wait_for_any(struct request *const requests[], size_t count, const char *call)
{
	struct wait wait = { .requests = requests, .count = count, .call = call };
	uint32_t homes = process.threaded ? vcis_of(&wait) : 1;

	if (process.threaded)
		spin_on_vcis(&wait, homes);
	else
		wait_single_threaded(&wait);
	if (!is_over(&wait))
		sleep_until_over(&wait);
	for (; homes; homes &= homes - 1) {
		vci_enter(&vcis[__builtin_ctz(homes)]);
		vci_leave(&vcis[__builtin_ctz(homes)]);
	}
	if (wait.report.call)
		waits_withdraw(&wait.report);
}

int wait_and_free(struct request *request, const char *call)
{
	struct vci *vci = request->comm->vci;
	int err;

	wait_for(request, call);
	err = request->status.error;
	vci_enter(vci);
	request_free(request);
	vci_leave(vci);
	return err;
}
