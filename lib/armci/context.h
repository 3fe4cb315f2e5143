/* SPDX-License-Identifier: MIT */
/*
 * The PAMI context, which all threads share. Its lock also guards what its callbacks touch:
 * operations, messages, and the queues for mutexes. A transfer to or from mapped memory needs
 * neither the context nor its lock.
 */
#ifndef LIB_ARMCI_CONTEXT_H
#define LIB_ARMCI_CONTEXT_H

#include "lib/armci/process.h"

/* The lock is not recursive. Its holder cannot be cancelled, not even while it waits. */
void context_lock(void);
void context_unlock(void);

/* Advances the context once, unless another thread is using it. Call without the lock. */
void context_poll_if_free(void);

/* The functions below require the lock. */
void context_poll(void);

/* A wait's condition. Any holder of the lock may evaluate it on behalf of the waiting thread. */
typedef bool condition_function(void *cookie);

/*
 * Returns true when @is_met may have become true, or false after @timeout_ns. Other threads may
 * take the lock meanwhile.
 */
bool context_wait(condition_function *is_met, void *cookie, int64_t timeout_ns);

/* Lets other threads take the lock while @function runs. */
void context_call_unlocked(void (*function)(void));

#endif
