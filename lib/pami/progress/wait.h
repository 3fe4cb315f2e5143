/* SPDX-License-Identifier: MIT */
/* The parts of a sleep that need the context, for a thread that sleeps without its lock. */
#ifndef LIB_PAMI_PROGRESS_WAIT_H
#define LIB_PAMI_PROGRESS_WAIT_H

#include "lib/mu/progress/sleep.h"
#include "lib/pami/progress/advance.h"

/* MUST_POLL: some of what we wait for will not wake us. */
enum look_result { FOUND_WORK, MUST_POLL, MAY_SLEEP };

/* Arms the bell and advances once. Sleep briefly and advance again before sleeping long. */
enum look_result context_arm_and_look(struct context *context, bool relay);
void context_disarm(struct context *context);

#endif
