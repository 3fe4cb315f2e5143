/* SPDX-License-Identifier: MIT */
/*
 * When a task departs, what it sent before still counts. So a context first notes how far its
 * FIFOs are filled, then reads them that far, and only then fails what still waits for the task.
 * By that time no packet or descriptor refers to those operations, or to their buffers.
 */
#ifndef LIB_PAMI_XFER_FAILURE_H
#define LIB_PAMI_XFER_FAILURE_H

#include "lib/mu/fifo/receive.h"
#include "lib/pami/core/context.h"

/* The job's count of departures has changed. */
void failure_notice(struct context *context);

/* Has the next advance settle anew, for something that began after a departure. */
static inline void failure_look_again(struct context *context)
{
	context->chores |= CHORE_NOTICE;
}

/* Returns whether the settlement is complete. */
bool failure_settle(struct context *context, mu_deliver_fn deliver);

#endif
