/* SPDX-License-Identifier: MIT */
/*
 * The lock that makes accumulates atomic, as pamix.h describes it: a word beside the target's memory,
 * which holds 0 or its holder's task plus 1. libmpi and libarmci take it where they map the target,
 * and the target's executor takes it for all other origins. A holder only computes, on a bounded
 * piece, and wakes nobody.
 *
 * The file needs nothing else of lib/mu, since those two libraries include it too.
 */
#ifndef LIB_MU_ACCUMULATE_LOCK_H
#define LIB_MU_ACCUMULATE_LOCK_H

#include "lib/util/base.h"

/* A holder lets others in after this many bytes, which every element's size and extent divide. */
#define ACCUMULATE_LOCKED_BYTES (64 << 10)

static always_inline bool accumulate_trylock(uint64_t *lock, uint32_t task)
{
	uint64_t unlocked = 0;

	return try_cmpxchg(lock, &unlocked, task + 1); /* LOCK, pairs with UNLOCK */
}

__attribute__((visibility("default"))) int softmu_accumulate_lock_slow(uint64_t *lock);

/* Always gets the lock. Returns -1, or the task that had ended with it and its work half done. */
static always_inline int accumulate_lock(uint64_t *lock, uint32_t task)
{
	return likely(accumulate_trylock(lock, task)) ? -1 : softmu_accumulate_lock_slow(lock);
}

static always_inline void accumulate_unlock(uint64_t *lock)
{
	debug_assert(READ_ONCE(*lock));
	smp_store_release(lock, 0); /* UNLOCK, pairs with LOCK */
}

#endif
