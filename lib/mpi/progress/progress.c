// SPDX-License-Identifier: MIT
/* The loops that poll VCIs and wait for requests. */
#include "lib/mpi/progress/progress.h"

#include <sched.h>

#include "lib/mpi/progress/wait_report.h"

/* As in PAMI's own wait: spin for about as long as a wake-up takes, yield a little, then sleep. */
#define SPIN_NS		(50 * NSEC_PER_USEC)
#define YIELDS		16
#define ROUNDS_PER_POLL 16
#define POLLS_PER_CLOCK 8

/* Polling another thread's VCI takes its cache lines away, so it is done seldom. */
#define POLLS_PER_FULL_POLL 64

/* Calls that need no poll of their own share one, unless the program makes them slowly. */
#define QUICK_CALLS_PER_POLL 1024
#define SLOW_CALL_NS	     NSEC_PER_MSEC

__thread unsigned int calls_until_poll;

static bool take_if_free(struct vci *vci)
{
	return !READ_ONCE(vci->wanted) && !READ_ONCE(vci->lock) && vci_trylock(vci);
}

static bool vci_poll_if_free(struct vci *vci, size_t rounds)
{
	if (!process.threaded)
		return vci_poll(vci, rounds);
	if (!take_if_free(vci)) {
		cpu_relax();
		return false;
	}
	if (vci_poll(vci, rounds)) {
		vci_leave(vci);
		return true;
	}
	/* An idle poll is no visit, and leaves the VCI armed. */
	vci_unlock(vci);
	return false;
}

bool vcis_poll(void)
{
	bool events = false;

	for (uint32_t i = 0; i < process.nr_vcis; i++)
		if (vci_is_open(&vcis[i]))
			events |= vci_poll_if_free(&vcis[i], 1);
	return events;
}

static void scan_vcis(int64_t now)
{
	for (struct vci *vci = vcis; vci < vcis + process.nr_vcis; vci++) {
		if (!vci_is_open(vci) || now - READ_ONCE(vci->scanned_ns) < TICK_NS / 2)
			continue;
		vci_enter(vci);
		vci_scan_failures(vci);
		vci_leave(vci);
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

	vci_poll_if_free(home, 1);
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
	vcis_poll();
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
	while (!is_over(wait)) {
		int64_t now = run_timers(wait);

		if (is_over(wait))
			return;
		if (!PAMIX_Context_wait(vcis[0].context, (double)(wait->wake_ns - now) * 1e-9))
			stat_add(wait->report.events, 1);
		if (vcis[0].deferred.first)
			vci_run_deferred(&vcis[0]);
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

	for (; mask; mask &= mask - 1)
		events |= vci_poll_if_free(&vcis[__builtin_ctz(mask)], rounds);
	return events;
}

/* Returns when the wait is over, or when nothing has happened for a while. */
static void spin_then_yield(struct wait *wait, struct sleeper *sleeper, uint32_t homes)
{
	int64_t quiet_since = 0;
	unsigned int yields = 0;

	for (unsigned int polls = 1; yields < YIELDS && !is_over(wait); polls++) {
		bool events = poll_each(homes, yields ? 1 : ROUNDS_PER_POLL);
		int64_t now;

		if (is_time_to_poll_all(&vcis[__builtin_ctz(homes)]))
			events |= vcis_poll();
		if (events) {
			stat_add(wait->report.events, 1);
			quiet_since = 0;
			yields = 0;
		}
		if (!yields && polls % POLLS_PER_CLOCK)
			continue;
		now = run_timers(wait);
		quiet_since = quiet_since ?: now;
		if (now - quiet_since < SPIN_NS)
			continue;
		if (!yields++)
			sleeper_note_visits(sleeper);
		sched_yield();
	}
}

static void wait_threaded(struct wait *wait)
{
	uint32_t homes = vcis_of(wait);
	struct sleeper sleeper = { 0 };

	spin_then_yield(wait, &sleeper, homes);
	while (!is_over(wait)) {
		sleeper_sleep(&sleeper, wait->requests, wait->count);
		run_timers(wait);
		if (is_over(wait) || !vcis_poll())
			continue;
		stat_add(wait->report.events, 1);
		spin_then_yield(wait, &sleeper, homes);
	}
	sleeper_leave(&sleeper);
}

void wait_for_any(struct request *const requests[], size_t count, const char *call)
{
	struct wait wait = { .requests = requests, .count = count, .call = call };

	if (process.threaded)
		wait_threaded(&wait);
	else
		wait_single_threaded(&wait);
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
