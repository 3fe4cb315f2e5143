// SPDX-License-Identifier: MIT
/*
 * A context's communication thread. It only ever tries the context's lock, and never sleeps with
 * it. It arms the bell under the lock, as any waiter does, and sets .async_asleep. A program's
 * thread that then starts something, or disarms the bell, wakes it on unlocking.
 */
#include "lib/pami/progress/async.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/pami/coll/collective.h"
#include "lib/pami/ext/extension.h"
#include "lib/pami/private.h"
#include "lib/pami/progress/wait.h"
#include "lib/util/backoff.h"
#include "lib/util/cancel.h"
#include "lib/util/spin.h"
#include "lib/util/thread.h"

#define MIN_NAP_NS (50 * NSEC_PER_USEC)
#define MAX_NAP_NS (8 * NSEC_PER_MSEC)

/* A progress function that tries each context's lock once and returns never reaches this count. */
#define TRIES_BEFORE_BORROWING 1000

enum { ON_ANY_EVENT, ON_RECEIVE, ON_TIMER };

typedef void (*async_function)(pami_context_t context, void *cookie);

/* A thread that is waiting for the communication thread to leave the context. */
struct async_waiter {
	struct slist_node node;
	pthread_t thread;
	bool released;
};

struct async {
	struct context *context;
	pthread_t thread;
	pthread_mutex_t lock; /* guards what follows */
	pthread_cond_t changed;
	uint32_t events; /* a bit for each enabled event */
	async_function progress_fn;
	void *cookie;
	uint32_t changes; /* counts changes to the three above; polled without the lock */
	bool inside; /* the thread is working on the context */
	bool ending;
	struct queue waiters;
	uint32_t failed_tries; /* failed trylocks since there have been waiters */
};

/* The thread's state from when it begins work on the context until its settings change. */
struct async_session {
	struct async *async;
	struct context *context;
	uint32_t changes;
	int64_t nap_ns;
	bool owes_turn;	     /* a thread was waiting when we last freed the lock */
	uint32_t lock_turns; /* the context's, at that time */
};

static pthread_mutex_t creation_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct async *own_async; /* NULL in the program's threads */

static struct mu_bell bell_of(const struct context *context)
{
	return mu_unit_bell(context->unit.pages, context->unit.segment);
}

/* Wakes the thread whatever the bell says: the program may have cleared it during the sleep. */
static void wake(const struct context *context)
{
	mu_ring_unit(context->unit.pages, context->unit.segment);
	mu_node.backing->wake(mu_node.fd, bell_of(context));
}

/* Any wake-up ends the sleep, even if the program has armed the bell again. True if still armed. */
static bool sleep_once(const struct context *context, int64_t timeout_ns)
{
	struct mu_bell bell = bell_of(context);
	uint32_t value = READ_ONCE(*bell.word);

	if (value & MU_BELL_SLEEPER)
		mu_bell_wait(bell, value, timeout_ns);
	return READ_ONCE(*bell.word) & MU_BELL_SLEEPER;
}

void async_wake_if_needed(struct context *context)
{
	bool started = context->ready.first || context->deferred || has_collectives(context) ||
		       context->awaited.first || mu_has_executor_work(&context->unit);

	if (started || !context->unit.counted_asleep)
		wake(context);
}

static bool is_over(const struct async_session *session)
{
	/* With the ARM before it, pairs with announce(): we see the change, or it sees the bell. */
	return READ_ONCE(session->async->changes) != session->changes;
}

static int64_t next_nap(struct async_session *session)
{
	int64_t nap = session->nap_ns;

	session->nap_ns = min_ns(2 * nap, MAX_NAP_NS);
	return nap;
}

/*
 * Notes whether a thread waits for the lock. Such a thread takes far longer to wake than we take to
 * come back, so it would hardly ever win unless we let it go first.
 */
static void unlock_context(struct async_session *session)
{
	session->lock_turns = READ_ONCE(session->context->lock_turns);
	session->owes_turn = context_release(session->context);
}

static bool is_our_turn(const struct async_session *session)
{
	return !session->owes_turn ||
	       READ_ONCE(session->context->lock_turns) != session->lock_turns;
}

/* Whoever holds the lock for long is advancing, so we back off. False if the session is over. */
static bool lock_context(struct async_session *session)
{
	/* We hardly try before we nap: the program's threads come first. */
	struct backoff backoff = { BACKOFF_FIRST_NAP - 4 };

	while (!is_over(session)) {
		if (is_our_turn(session) && context_trylock(session->context))
			return true;
		backoff_pause(&backoff);
	}
	return false;
}

/* The lock is free between rounds, for the program's threads. We spin only on a spare CPU. */
static void work_until_idle(struct async_session *session)
{
	bool may_spin = !mu_node.yields && mu_node.cpu_share > 1, events;
	struct spin spin = { 0 };
	int64_t now;

	do {
		if (!lock_context(session))
			return;
		context_disarm(session->context);
		events = context_round(session->context);
		unlock_context(session);
		now = now_ns();
		if (events) {
			spin = spin_start(now, now, false);
			session->nap_ns = MIN_NAP_NS;
		}
	} while (events || (may_spin && spin_goes_on(&spin, now)));
}

/* Returns whether the long sleep may begin. It may not if another thread has the lock. */
static bool look_again(struct context *context, enum look_result *look)
{
	bool events;

	if (!mu_sleep(&context->unit, MU_BRIEF_SLEEP_NS) || !context_trylock(context))
		return false;
	events = context_round(context);
	if (context->deferred)
		*look = MUST_POLL;
	context_release(context);
	return !events;
}

/* As a wait does: arm, look, sleep briefly, look again. */
static void sleep_until_woken(struct async_session *session)
{
	struct context *context = session->context;
	enum look_result look;

	if (!lock_context(session))
		return;
	look = context_arm_and_look(context, MU_WAKE_OWNER);
	WRITE_ONCE(context->async_asleep, true);
	unlock_context(session);
	if (look != FOUND_WORK && look_again(context, &look) && !is_over(session))
		sleep_once(context, look == MUST_POLL ? next_nap(session) : INT64_MAX);
	/* Only we may clear this: a wake-up proves nothing, as the program can rearm the bell. */
	WRITE_ONCE(context->async_asleep, false);
}

static void advance_until_over(struct async_session *session)
{
	while (!is_over(session)) {
		work_until_idle(session);
		sleep_until_woken(session);
	}
	/* If the program has the lock, the bell stays set, and costs one sender a system call. */
	if (context_trylock(session->context)) {
		context_disarm(session->context);
		context_release(session->context);
	}
}

/* Whether there is work, judging only by state that any thread may read. */
static bool has_arrivals(const struct context *context)
{
	const struct mu_unit *unit = &context->unit;

	return mu_has_messages(unit) || mu_ring_occupied(unit->service.ring) ||
	       !stack_is_empty(&context->posted) || !stack_is_empty(&unit->completed);
}

/*
 * Calls the program's progress function in a loop. The program may guard the context with a lock of
 * its own, so this touches no private state. Arrivals wake us, and a timer covers the rest.
 */
static void call_until_over(struct async_session *session, async_function progress_fn, void *cookie)
{
	struct context *context = session->context;

	while (!is_over(session)) {
		progress_fn(context, cookie);
		if (has_arrivals(context)) {
			session->nap_ns = MIN_NAP_NS;
			sched_yield();
			continue;
		}
		atomic_or(bell_of(context).word, MU_BELL_SLEEPER);
		smp_mb__after_atomic(); /* ARM, pairs with mu_wake_unit(); the timer looks again */
		if (has_arrivals(context) || is_over(session) ||
		    !sleep_once(context, next_nap(session)))
			session->nap_ns = MIN_NAP_NS;
	}
}

static void release_waiters(struct async *async)
{
	while (async->waiters.first)
		container_of(queue_pop(&async->waiters), struct async_waiter, node)->released =
			true;
	async->failed_tries = 0;
	pthread_cond_broadcast(&async->changed);
}

static void *thread_main(void *argument)
{
	struct async *async = argument;

	own_async = async;
	thread_ask_for_short_slices();
	pthread_mutex_lock(&async->lock);
	while (!async->ending) {
		struct async_session session = { async, async->context, async->changes,
						 .nap_ns = MIN_NAP_NS };
		async_function progress_fn = async->progress_fn;
		void *cookie = async->cookie;

		if (!async->events) {
			pthread_cond_wait(&async->changed, &async->lock);
			continue;
		}
		async->inside = true;
		pthread_mutex_unlock(&async->lock);
		if (progress_fn)
			call_until_over(&session, progress_fn, cookie);
		else
			advance_until_over(&session);
		pthread_mutex_lock(&async->lock);
		async->inside = false;
		release_waiters(async);
	}
	pthread_mutex_unlock(&async->lock);
	return NULL;
}

static struct async *async_if_any(const struct context *context)
{
	/* A forked child has no such thread. Pairs with the store-release in start(). */
	return mu_node.forked ? NULL : smp_load_acquire(&context->async);
}

static int start(struct context *context)
{
	struct async *async;
	int err;

	if (mu_node.forked)
		return fail(-EPERM, "this process is a forked child");
	async = malloc(sizeof(*async));
	if (!async)
		return fail(-ENOMEM, "out of memory");
	*async = (struct async){
		.context = context,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	err = thread_start_for_callbacks(&async->thread, "mu-comm", thread_main, async);
	if (err)
		free(async);
	else
		smp_store_release(&context->async, async); /* pairs with async_if_any() */
	return err;
}

/* Locks the context's struct async, starting the thread if need be. On NULL, *@result is set. */
static struct async *lock_async(pami_context_t handle, pami_result_t *result, const char *call)
{
	struct context *context = context_of(handle, call);
	int err;

	*result = PAMI_INVAL;
	if (!context)
		return NULL;
	pthread_mutex_lock(&creation_lock);
	err = async_if_any(context) ? 0 : start(context);
	pthread_mutex_unlock(&creation_lock);
	if (err) {
		*result = result_of(err, call);
		return NULL;
	}
	pthread_mutex_lock(&context->async->lock);
	return context->async;
}

/* A waiter that sets the bell again can undo a wake-up that comes just before the thread sleeps. */
static void wait_and_wake_again(struct async *async)
{
	struct timespec deadline = timespec_of(now_ns() + MAX_NAP_NS);

	if (pthread_cond_clockwait(&async->changed, &async->lock, CLOCK_MONOTONIC, &deadline))
		wake(async->context);
}

/* The thread may borrow our locks, so we wait for its session's end even if it is enabled again. */
static void wait_for_thread(struct async *async)
{
	struct async_waiter waiter = { .thread = pthread_self() };
	int cancel_state = cancel_disable();

	queue_add(&async->waiters, &waiter.node);
	while (!waiter.released)
		wait_and_wake_again(async);
	cancel_restore(cancel_state);
}

/* Ends the thread's session, so that it reads its settings again; then unlocks @async. */
static void announce(struct async *async)
{
	atomic_add(&async->changes, 1);
	smp_mb__after_atomic(); /* pairs with is_over() */
	pthread_cond_broadcast(&async->changed);
	if (async->inside)
		wake(async->context);
	if (async->inside && !async->events && async != own_async)
		wait_for_thread(async);
	pthread_mutex_unlock(&async->lock);
}

/* The thread is never suspended, so @suspend_fn and @resume_fn are never called. */
static pami_result_t async_register(pami_context_t context, async_function progress_fn,
				    async_function suspend_fn, async_function resume_fn,
				    void *cookie)
{
	pami_result_t result;
	struct async *async = lock_async(context, &result, __func__);

	if (!async)
		return result;
	async->progress_fn = progress_fn;
	async->cookie = cookie;
	announce(async);
	return PAMI_SUCCESS;
}

static pami_result_t switch_event(pami_context_t context, int event, bool on, const char *call)
{
	uint32_t bits = 1 << ON_RECEIVE | 1 << ON_TIMER;
	struct async *async;
	pami_result_t result;

	if (event < ON_ANY_EVENT || event > ON_TIMER)
		return invalid(call, "event %d is none of 0 (all), 1 (receive) and 2 (timer)",
			       event);
	if (!context_of(context, call))
		return PAMI_INVAL;
	if (!on && !async_if_any(context))
		return PAMI_SUCCESS;
	async = lock_async(context, &result, call);
	if (!async)
		return result;
	if (event != ON_ANY_EVENT)
		bits = 1 << event;
	async->events = on ? async->events | bits : async->events & ~bits;
	announce(async);
	return PAMI_SUCCESS;
}

static pami_result_t async_enable(pami_context_t context, int event)
{
	return switch_event(context, event, true, __func__);
}

static pami_result_t async_disable(pami_context_t context, int event)
{
	return switch_event(context, event, false, __func__);
}

const struct symbol async_progress_symbols[] = {
	{ "register", async_register },
	{ "enable", async_enable },
	{ "disable", async_disable },
	{ NULL, NULL },
};

bool async_is_this_thread(const struct context *context)
{
	const struct async *async = async_if_any(context);

	return async && pthread_equal(async->thread, pthread_self());
}

bool async_is_any_thread(void)
{
	return own_async;
}

bool async_borrows_lock(const struct context *context, bool blocks)
{
	struct async *async = own_async;
	bool borrows = false;

	if (!async)
		return false;
	/* The mutex orders our use of the context after the waiter's, and before its next. */
	pthread_mutex_lock(&async->lock);
	if (!blocks && async->waiters.first && async->failed_tries < TRIES_BEFORE_BORROWING)
		async->failed_tries++;
	else
		for (struct slist_node *node = async->waiters.first; node; node = node->next)
			borrows |=
				pthread_equal(container_of(node, struct async_waiter, node)->thread,
					      READ_ONCE(context->lock_owner));
	pthread_mutex_unlock(&async->lock);
	return borrows;
}

void async_reset(struct context *context)
{
	struct async *async = async_if_any(context);

	if (!async)
		return;
	pthread_mutex_lock(&async->lock);
	async->events = 0;
	async->progress_fn = NULL;
	announce(async);
}

void async_free(struct context *context)
{
	struct async *async = async_if_any(context);

	if (!async)
		return;
	pthread_mutex_lock(&async->lock);
	async->ending = true;
	announce(async);
	pthread_join(async->thread, NULL);
	free(async);
}

pami_result_t softmu_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
				  void *argument)
{
	int err = thread_start(thread, name, run, argument);

	return err ? result_of(err, "PAMI") : PAMI_SUCCESS;
}
