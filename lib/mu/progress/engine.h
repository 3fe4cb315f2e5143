/* SPDX-License-Identifier: MIT */
/*
 * The engine: one thread that acts as the executor of units whose owners do not.
 *
 * The engine sleeps until somebody leaves it work. While there is traffic it then *dozes*: it polls
 * at intervals of at most a few milliseconds, so that senders need no system call. A waiter that
 * sees no progress rings its bell. The engine leaves alone a unit whose owner is serving it.
 */
#ifndef LIB_MU_PROGRESS_ENGINE_H
#define LIB_MU_PROGRESS_ENGINE_H

#include "lib/mu/fifo/unit.h"

int mu_engine_start(void);

/* Peers take this for the task's end (see liveness.h), so never open a domain afterwards. */
void mu_engine_stop(void);

/*
 * The engine calls its hook whenever it looks for work, with the units unlocked. The hook returns
 * how soon it needs the next call: 0, some nanoseconds, or INT64_MAX if only after a ring.
 * When this returns, the engine has left the former hook.
 */
void mu_engine_set_hook(int64_t (*hook)(void));

void mu_engine_add(struct mu_unit *unit);

/* On return the engine no longer touches the unit. */
void mu_engine_remove(struct mu_unit *unit);

/* Returns the task's units, linked by .next. The engine is paused until they are unlocked. */
struct mu_unit *mu_lock_units(void);
void mu_unlock_units(void);

#endif
