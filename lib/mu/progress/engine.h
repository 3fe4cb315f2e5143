/* SPDX-License-Identifier: MIT */
/*
 * The engine: one thread that acts as the executor of units whose owners do not.
 *
 * It is asleep until somebody leaves it work. Then it dozes for as long as there is traffic,
 * looking every few milliseconds at most, so that senders need no system call; a waiter who has
 * lost patience rings it. It leaves alone a unit whose owner is serving it.
 */
#ifndef LIB_MU_PROGRESS_ENGINE_H
#define LIB_MU_PROGRESS_ENGINE_H

#include "lib/mu/fifo/unit.h"

int mu_engine_start(void);

/* Peers take this for the end of the task (see vigil.h), so it must never open a domain again. */
void mu_engine_stop(void);

void mu_engine_add(struct mu_unit *unit);

/* On return the engine has left the unit. */
void mu_engine_remove(struct mu_unit *unit);

/* The task's units, linked by .next. The engine stands still until they are unlocked. */
struct mu_unit *mu_lock_units(void);
void mu_unlock_units(void);

#endif
