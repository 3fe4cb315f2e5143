/* SPDX-License-Identifier: MIT */
/* Communication threads: EXT_async_progress. A context has at most one, and keeps it. */
#ifndef LIB_PAMI_PROGRESS_ASYNC_H
#define LIB_PAMI_PROGRESS_ASYNC_H

#include "lib/pami/core/context.h"

/* Wakes the sleeping thread if the caller, who holds the context's lock, has left it work. */
void async_wake_if_needed(struct context *context);

/* Whether the caller is the context's thread, which must not destroy it. */
bool async_is_this_thread(const struct context *context);

/* Whether the caller is the thread of some context. */
bool async_is_any_thread(void);

/*
 * For a caller that has found the context's lock taken. True if the caller is a communication
 * thread that @blocks or keeps trying, and the lock's owner is waiting for that thread to leave.
 * Neither could ever go on, so the caller acts as the owner until it has left.
 */
bool async_borrows_lock(const struct context *context, bool blocks);

/* async_reset() disables the thread and waits for it to leave the context. async_free() ends it. */
void async_reset(struct context *context);
void async_free(struct context *context);

#endif
