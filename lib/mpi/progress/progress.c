// SPDX-License-Identifier: MIT
#include "lib/mpi/progress/progress.h"

#include <sched.h>

#include "lib/mpi/progress/wait_report.h"

/* As in PAMI's own wait: spin for about as long as a wake-up takes, yield a little, then sleep. */
#define SPIN_NS		(50 * NSEC_PER_USEC)
#define YIELDS		16
#define ROUNDS_PER_POLL 16
#define POLLS_PER_CLOCK 8

/* Looking at another thread's channel takes its cache lines away. */
#define POLLS_PER_LOOK_AROUND 64

/* Calls that need no poll of their own share one, unless the program makes them slowly. */
#define QUICK_CALLS_PER_POLL 1024
#define SLOW_CALL_NS	     NSEC_PER_MSEC

__thread unsigned int calls_until_poll;

static bool take_if_free(struct channel *channel)
{
	return !READ_ONCE(channel->wanted) && !READ_ONCE(channel->lock) && channel_trylock(channel);
}

static bool channel_poll_if_free(struct channel *channel, size_t rounds)
{
	if (!process.threaded)
		return channel_poll(channel, rounds);
	if (!take_if_free(channel)) {
		cpu_relax();
		return false;
	}
	if (channel_poll(channel, rounds)) {
		channel_leave(channel);
		return true;
	}
	/* An idle poll is no visit, and leaves the channel armed. */
	channel_unlock(channel);
	return false;
}

bool channels_poll(void)
{
	bool events = false;

	for (uint32_t i = 0; i < process.nr_channels; i++)
		if (channel_is_open(&channels[i]))
			events |= channel_poll_if_free(&channels[i], 1);
	return events;
}

static void audit_channels(int64_t now)
{
	for (struct channel *channel = channels; channel < channels + process.nr_channels;
	     channel++) {
		if (!channel_is_open(channel) || now - READ_ONCE(channel->audited_ns) < TICK_NS / 2)
			continue;
		channel_enter(channel);
		channel_audit(channel);
		channel_leave(channel);
	}
}

/* Returns when the next review is due, which is not before @now. */
static int64_t review_channels(int64_t now)
{
	int64_t next = NEVER_NS;

	for (struct channel *channel = channels; channel < channels + process.nr_channels;
	     channel++) {
		if (now >= READ_ONCE(channel->review_ns)) {
			channel_enter(channel);
			credit_review(channel, now);
			channel_leave(channel);
		}
		next = min_ns(next, READ_ONCE(channel->review_ns));
	}
	return next > now ? next : now;
}

/* The count outlasts a call, so that many short ones add up. Threads may lose a few to each other. */
static bool is_time_to_look_around(struct channel *home)
{
	uint32_t polls = READ_ONCE(home->polls) + 1;

	WRITE_ONCE(home->polls, polls);
	return polls % POLLS_PER_LOOK_AROUND == 0;
}

void progress_poll(struct channel *home)
{
	int64_t now;

	channel_poll_if_free(home, 1);
	if (unlikely(READ_ONCE(home->review_ns) != NEVER_NS))
		review_channels(now_ns());
	if (!is_time_to_look_around(home))
		return;
	if (process.nr_channels > 1)
		channels_poll();
	now = now_ns();
	review_channels(now);
	audit_channels(now);
}

void progress_poll_all(void)
{
	channels_poll();
	review_channels(now_ns());
}

int keep_up_slowly(void)
{
	static __thread struct {
		unsigned int period;
		int64_t polled_ns;
	} own;
	int64_t elapsed;

	if (process.stage != STAGE_RUNNING)
		return MPI_SUCCESS;
	elapsed = now_ns() - own.polled_ns;
	own.period = elapsed > own.period * SLOW_CALL_NS ? 1 : QUICK_CALLS_PER_POLL;
	calls_until_poll = own.period - 1;
	channels_poll();
	own.polled_ns = now_ns();
	review_channels(own.polled_ns);
	return MPI_SUCCESS;
}

struct wait {
	struct request *const *requests;
	size_t count;
	const char *call;
	int64_t next_tick; /* 0 before the first look at the clock */
	int64_t wake_ns;   /* that, or an earlier review of credit */
	struct wait_notice notice;
};

static bool is_over(const struct wait *wait)
{
	return any_is_done(wait->requests, wait->count);
}

static int64_t keep_time(struct wait *wait)
{
	int64_t now = now_ns();

	if (now >= wait->next_tick) {
		if (wait->next_tick) {
			audit_channels(now);
			waits_show(&wait->notice, wait->call, wait->requests, wait->count);
		}
		wait->next_tick = now + TICK_NS;
	}
	wait->wake_ns = min_ns(wait->next_tick, review_channels(now));
	return now;
}

/* With one thread there is one channel, and PAMI knows how to wait on that. */
static void wait_alone(struct wait *wait)
{
	while (!is_over(wait)) {
		int64_t now = keep_time(wait);

		if (is_over(wait))
			return;
		if (!PAMIX_Context_wait(channels[0].context, (double)(wait->wake_ns - now) * 1e-9))
			stat_add(wait->notice.events, 1);
		channel_run_due(&channels[0]);
	}
}

static uint32_t channels_of(const struct wait *wait)
{
	uint32_t mask = 0;

	for (size_t i = 0; i < wait->count; i++)
		if (wait->requests[i])
			mask |= 1U << wait->requests[i]->comm->channel->index;
	return mask;
}

static bool poll_each(uint32_t mask, size_t rounds)
{
	bool events = false;

	for (; mask; mask &= mask - 1)
		events |= channel_poll_if_free(&channels[__builtin_ctz(mask)], rounds);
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

		if (is_time_to_look_around(&channels[__builtin_ctz(homes)]))
			events |= channels_poll();
		if (events) {
			stat_add(wait->notice.events, 1);
			quiet_since = 0;
			yields = 0;
		}
		if (!yields && polls % POLLS_PER_CLOCK)
			continue;
		now = keep_time(wait);
		quiet_since = quiet_since ?: now;
		if (now - quiet_since < SPIN_NS)
			continue;
		if (!yields++)
			sleeper_look_around(sleeper);
		sched_yield();
	}
}

static void wait_among_threads(struct wait *wait)
{
	uint32_t homes = channels_of(wait);
	struct sleeper sleeper = { 0 };

	spin_then_yield(wait, &sleeper, homes);
	while (!is_over(wait)) {
		sleeper_sleep(&sleeper, wait->requests, wait->count);
		keep_time(wait);
		if (is_over(wait) || !channels_poll())
			continue;
		stat_add(wait->notice.events, 1);
		spin_then_yield(wait, &sleeper, homes);
	}
	sleeper_leave(&sleeper);
}

void wait_for_any(struct request *const requests[], size_t count, const char *call)
{
	struct wait wait = { .requests = requests, .count = count, .call = call };

	if (process.threaded)
		wait_among_threads(&wait);
	else
		wait_alone(&wait);
	if (wait.notice.call)
		waits_withdraw(&wait.notice);
}

int wait_and_free(struct request *request, const char *call)
{
	struct channel *channel = request->comm->channel;
	int err;

	wait_for(request, call);
	err = request->status.error;
	channel_enter(channel);
	request_free(request);
	channel_leave(channel);
	return err;
}
