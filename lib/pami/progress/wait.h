/* SPDX-License-Identifier: MIT */
/* The parts of a sleep that need the context, for a thread that sleeps without its lock. */
#ifndef LIB_PAMI_PROGRESS_WAIT_H
#define LIB_PAMI_PROGRESS_WAIT_H

#include "lib/mu/progress/sleep.h"
#include "lib/pami/private.h"
#include "lib/pami/progress/advance.h"

/* Arms the bell and advances once. Sleep briefly and advance again before sleeping long. */
enum look_result context_arm_and_look(struct context *context, enum mu_sleeper sleeper);
void context_disarm(struct context *context);

#endif
