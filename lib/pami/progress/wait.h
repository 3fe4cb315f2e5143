/* SPDX-License-Identifier: MIT */
/* The halves of a sleep that need the context, for a thread that sleeps without it. */
#ifndef LIB_PAMI_PROGRESS_WAIT_H
#define LIB_PAMI_PROGRESS_WAIT_H

#include "lib/mu/progress/sleep.h"
#include "lib/pami/progress/advance.h"

/* RESTLESS: some of what we wait for can only be polled. */
enum look { SOMETHING, RESTLESS, NOTHING };

/* Arms the bell and advances once. Sleep briefly and advance again before sleeping long. */
enum look context_arm_and_look(struct context *context, bool relay);
void context_disarm(struct context *context);

#endif
