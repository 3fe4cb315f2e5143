/* SPDX-License-Identifier: MIT */
/*
 * All threads share one PAMI context. Its lock also guards what its callbacks touch: operations,
 * mail, and the queues for mutexes. A transfer that is mapped needs none of these.
 */
#ifndef LIB_ARMCI_CONTEXT_H
#define LIB_ARMCI_CONTEXT_H

#include "lib/armci/process.h"

/* The lock is not recursive. Its holder cannot be cancelled, not even while it waits. */
void context_lock(void);
void context_unlock(void);

/* Advances the context once, unless another thread is using it. The caller does not hold the lock. */
void context_poll_if_free(void);

/* The rest is for the holder of the lock. */
void context_poll(void);

/* Any thread that holds the lock may ask this on behalf of the one that waits. */
typedef bool condition_function(void *cookie);

/*
 * Returns when @is_met may have become true, or after @timeout_ns with false. Other threads may
 * take the lock meanwhile.
 */
bool context_wait(condition_function *is_met, void *cookie, int64_t timeout_ns);

/* Lets other threads take the lock while @function runs. */
void context_call_unlocked(void (*function)(void));

#endif
