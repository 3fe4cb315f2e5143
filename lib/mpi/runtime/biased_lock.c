// SPDX-License-Identifier: MIT
/* Granting and revoking a lock's bias. */
#include "lib/mpi/runtime/biased_lock.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/backoff.h"

/* A revocation interrupts all threads. So many turns in a row save more time than it takes. */
#define TURNS_FOR_BIAS 4096

__thread const void *held_by_bias;

static __thread bool is_exiting;
static bool may_bias;
static pthread_key_t exit_key;
static struct biased_lock *all_locks;

static int membarrier(int command)
{
	return (int)syscall(SYS_membarrier, command, 0, 0);
}

static bool take_word(struct biased_lock *lock)
{
	/* LOCK, pairs with UNLOCK. */
	return !READ_ONCE(lock->word) && !__atomic_exchange_n(&lock->word, 1, __ATOMIC_ACQUIRE);
}

/* Unlocking wakes nobody, so this polls. Holders are brief, and pollers give way to .wanted. */
static void wait_for_word(struct biased_lock *lock)
{
	struct backoff backoff = { 0 };

	if (take_word(lock))
		return;
	atomic_add(&lock->wanted, 1);
	while (!take_word(lock))
		backoff_pause(&backoff);
	atomic_sub(&lock->wanted, 1);
}

static void release_word(struct biased_lock *lock)
{
	smp_store_release(&lock->word, 0); /* UNLOCK, pairs with LOCK */
}

/* A thread's word goes with it, so no lock may point to that, and no revoker may be reading it. */
static void forget_thread(void *unused)
{
	is_exiting = true;
	/* Pairs with the cmpxchg in list_lock(). */
	for (struct biased_lock *lock = smp_load_acquire(&all_locks); lock; lock = lock->next) {
		wait_for_word(lock);
		if (has_bias(lock))
			WRITE_ONCE(lock->bias, NULL);
		release_word(lock);
	}
}

/* A forked child lacks the thread that may have held a lock, or had its bias. */
static void forget_other_threads(void)
{
	for (struct biased_lock *lock = all_locks; lock; lock = lock->next) {
		lock->bias = has_bias(lock) ? lock->bias : NULL;
		lock->word = 0;
		lock->wanted = 0;
	}
}

void biased_locks_start(void)
{
	may_bias = may_bias || (!pthread_atfork(NULL, NULL, forget_other_threads) &&
				!membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
				!pthread_key_create(&exit_key, forget_thread));
}

static bool is_held_by(const void **thread, const struct biased_lock *lock)
{
	return smp_load_acquire(thread) == lock; /* WAIT, pairs with LEAVE */
}

static void revoke_bias(struct biased_lock *lock)
{
	WRITE_ONCE(lock->bias, NULL);
	/* REVOKE, pairs with ENTER. */
	if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
		return;
	/* The program has since forbidden the call. As for a bell, any store lands in this time. */
	WRITE_ONCE(may_bias, false);
	smp_mb();
	for (int64_t end = now_ns() + NSEC_PER_MSEC; now_ns() < end;)
		nap_ns(NSEC_PER_MSEC);
}

void lock_unbiased(struct biased_lock *lock)
{
	struct backoff backoff = { 0 };
	const void **thread;

	wait_for_word(lock);
	thread = READ_ONCE(lock->bias);
	if (!thread)
		return;
	revoke_bias(lock);
	while (is_held_by(thread, lock))
		backoff_pause(&backoff);
}

bool trylock_unbiased(struct biased_lock *lock)
{
	const void **thread;

	if (READ_ONCE(lock->wanted) || !take_word(lock))
		return false;
	thread = READ_ONCE(lock->bias);
	if (!thread)
		return true;
	/* The first look only saves the system call. */
	if (!is_held_by(thread, lock)) {
		revoke_bias(lock);
		if (!is_held_by(thread, lock))
			return true;
		WRITE_ONCE(lock->bias, thread);
	}
	release_word(lock);
	return false;
}

static void list_lock(struct biased_lock *lock)
{
	lock->next = READ_ONCE(all_locks);
	while (!try_cmpxchg(&all_locks, &lock->next, lock))
		;
}

/* Most locks only ever have one thread, so the first needs no streak. */
void bias_count_turn(struct biased_lock *lock)
{
	if (!lock->last)
		list_lock(lock);
	if (lock->last != &held_by_bias)
		lock->streak = lock->last ? 0 : TURNS_FOR_BIAS;
	lock->last = &held_by_bias;
	if (lock->streak < TURNS_FOR_BIAS) {
		lock->streak++;
		return;
	}
	if (!READ_ONCE(may_bias) || is_exiting || pthread_setspecific(exit_key, lock))
		return;
	WRITE_ONCE(held_by_bias, lock);
	WRITE_ONCE(lock->bias, &held_by_bias);
	release_word(lock);
}
