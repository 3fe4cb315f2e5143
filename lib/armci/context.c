// SPDX-License-Identifier: MIT
/*
 * One waiting thread sleeps inside PAMI, with the lock held, and advances the context for all. A
 * thread that wants the lock posts work to wake the waiter. The waiter then releases the lock, and
 * sleeps on a semaphore until its condition is met or nobody else is left to advance.
 */
#include "lib/armci/context.h"

#include <semaphore.h>

#include "lib/util/cancel.h"

struct armci_sleeper {
	struct armci_sleeper *next;
	condition_function *is_met;
	void *cookie;
	sem_t wakeup;
	bool woken;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The lock guards these variables. */
static int holder_cancel_state;
static struct armci_sleeper *sleepers;
static unsigned int nr_woken; /* sleepers on their way back to the lock */

/* These variables are accessed atomically, without the lock. */
static unsigned int nr_contenders;
static bool interrupt_is_posted;

static pami_result_t handle_interrupt(pami_context_t context, void *unused)
{
	smp_store_release(&interrupt_is_posted, false); /* pairs with the exchange in contend() */
	smp_mb(); /* pairs with CONTEND: we see the contender, or it posts again */
	return PAMI_SUCCESS;
}

static noinline void contend(void)
{
	static pami_work_t interrupt;

	atomic_add(&nr_contenders, 1);
	smp_mb__after_atomic(); /* CONTEND, pairs with handle_interrupt() */
	if (!xchg(&interrupt_is_posted, true))
		must(PAMI_Context_post(process.context, &interrupt, handle_interrupt, NULL));
	pthread_mutex_lock(&lock);
	atomic_sub(&nr_contenders, 1);
}

static void acquire(int cancel_state)
{
	if (unlikely(pthread_mutex_trylock(&lock)))
		contend();
	holder_cancel_state = cancel_state;
}

static bool lock_is_wanted(void)
{
	return nr_woken || READ_ONCE(nr_contenders);
}

static void wake(struct armci_sleeper **pos)
{
	struct armci_sleeper *sleeper = *pos;

	*pos = sleeper->next;
	sleeper->woken = true;
	nr_woken++;
	sem_post(&sleeper->wakeup);
}

static void wake_finished(void)
{
	for (struct armci_sleeper **pos = &sleepers; *pos;)
		if ((*pos)->is_met((*pos)->cookie))
			wake(pos);
		else
			pos = &(*pos)->next;
}

/* Unlocks, and returns the cancellation state for acquire(). Cancellation stays disabled. */
static int release(void)
{
	int cancel_state = holder_cancel_state;

	if (unlikely(sleepers)) {
		wake_finished();
		/* Some thread has to advance the context for the remaining sleepers. */
		if (sleepers && !lock_is_wanted())
			wake(&sleepers);
	}
	pthread_mutex_unlock(&lock);
	return cancel_state;
}

void context_lock(void)
{
	acquire(cancel_disable());
}

void context_unlock(void)
{
	cancel_restore(release());
}

void context_call_unlocked(void (*function)(void))
{
	int cancel_state = release();

	function();
	acquire(cancel_state);
}

static bool had_events(pami_result_t result)
{
	if (result != PAMI_EAGAIN)
		must(result);
	return result == PAMI_SUCCESS;
}

void context_poll(void)
{
	had_events(PAMIX_Context_poll(process.context, 1));
}

void context_poll_if_free(void)
{
	if (pthread_mutex_trylock(&lock))
		return;
	holder_cancel_state = cancel_disable();
	context_poll();
	context_unlock();
}

static void remove_sleeper(const struct armci_sleeper *sleeper)
{
	for (struct armci_sleeper **pos = &sleepers; *pos; pos = &(*pos)->next) {
		if (*pos == sleeper) {
			*pos = sleeper->next;
			return;
		}
	}
}

/* Releases the lock and sleeps. Returns true if another thread woke us, and false otherwise. */
static bool sleep_unlocked(condition_function *is_met, void *cookie, int64_t timeout_ns)
{
	struct armci_sleeper sleeper = { .next = sleepers, .is_met = is_met, .cookie = cookie };
	struct timespec deadline = timespec_of(now_ns() + timeout_ns);
	int cancel_state;

	sem_init(&sleeper.wakeup, 0, 0);
	sleepers = &sleeper;
	cancel_state = release();
	sem_clockwait(&sleeper.wakeup, CLOCK_MONOTONIC, &deadline);
	acquire(cancel_state);
	if (sleeper.woken)
		nr_woken--;
	else
		remove_sleeper(&sleeper);
	sem_destroy(&sleeper.wakeup);
	return sleeper.woken;
}

bool context_wait(condition_function *is_met, void *cookie, int64_t timeout_ns)
{
	wake_finished();
	if (likely(!lock_is_wanted()))
		return had_events(
			PAMIX_Context_wait(process.context, (double)timeout_ns / NSEC_PER_SEC));
	/* The threads that want the lock may only start operations, and never advance. */
	context_poll();
	return is_met(cookie) || sleep_unlocked(is_met, cookie, timeout_ns);
}
