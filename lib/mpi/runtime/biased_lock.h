/* SPDX-License-Identifier: MIT */
/*
 * A lock that is *biased* to the thread that keeps taking it, for which it costs two plain stores.
 *
 * That thread names the lock in a word of its own [ENTER], and then checks that it still has the
 * bias. Any other thread takes the ordinary lock, clears the bias, and has membarrier() put a full
 * barrier into every running thread [REVOKE]. So either it sees the word and waits until that is
 * cleared [LEAVE], or the biased thread sees that its bias has gone. Where the kernel refuses
 * membarrier(), no lock is ever biased. selftests/models/bias.pml is the model.
 *
 * A thread holds at most one such lock at a time.
 */
#ifndef LIB_MPI_RUNTIME_BIASED_LOCK_H
#define LIB_MPI_RUNTIME_BIASED_LOCK_H

#include "lib/util/base.h"

/* Zeroed, it is free. Once it has been biased, it must stay in memory. */
struct biased_lock {
	const void **bias; /* the .held_by_bias of that thread, or NULL */
	uint32_t word;	   /* the ordinary lock, which guards changes of .bias, and what follows */
	uint32_t wanted;   /* threads that wait for .word */

	const void **last; /* the thread that has had the latest .streak turns */
	uint32_t streak;
	struct biased_lock *next; /* among all that have been biased */
};

/* The lock that this thread holds by its bias, or NULL. */
extern __thread const void *held_by_bias __attribute__((visibility("hidden")));

/* Call this while the process has few threads: with others, the kernel takes milliseconds. */
void biased_locks_start(void);

static always_inline bool has_bias(const struct biased_lock *lock)
{
	return READ_ONCE(lock->bias) == &held_by_bias;
}

/* Takes the lock if it is biased to this thread, whose .held_by_bias is at @held. */
static always_inline bool bias_enter_as(struct biased_lock *lock, const void **held)
{
	debug_assert(!*held);
	WRITE_ONCE(*held, lock);
	barrier(); /* ENTER, pairs with REVOKE */
	/* This needs no acquire: while the bias has been ours, nobody else has been inside. */
	if (likely(READ_ONCE(lock->bias) == held))
		return true;
	smp_store_release(held, NULL); /* LEAVE, pairs with WAIT */
	return false;
}

/* The compiler would work this address out anew for each use. */
static always_inline const void **this_thread(void)
{
	const void **held = &held_by_bias;

	__asm__("" : "+r"(held));
	return held;
}

static always_inline bool bias_enter(struct biased_lock *lock)
{
	return bias_enter_as(lock, this_thread());
}

static always_inline void bias_leave(void)
{
	smp_store_release(&held_by_bias, NULL); /* LEAVE, pairs with WAIT */
}

/* These take the ordinary lock, and revoke any bias. The second fails if the lock is in demand. */
void lock_unbiased(struct biased_lock *lock);
bool trylock_unbiased(struct biased_lock *lock);

/* Counts a turn of the thread that has called one of those two. Enough turns earn it the bias. */
void bias_count_turn(struct biased_lock *lock);

static always_inline void biased_unlock(struct biased_lock *lock)
{
	debug_assert(held_by_bias ? held_by_bias == lock : READ_ONCE(lock->word));
	if (likely(held_by_bias))
		bias_leave();
	else
		smp_store_release(&lock->word, 0); /* UNLOCK, pairs with LOCK */
}

#endif
