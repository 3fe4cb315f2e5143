/* SPDX-License-Identifier: MIT */
/*
 * Quiescing after a peer's exit or death. What the task sent before still counts. So a context
 * first records how far its FIFOs are filled, then reads them that far, and only then fails what
 * still waits for the task. By that time no packet or descriptor refers to those operations, or to
 * their buffers.
 */
#ifndef LIB_PAMI_XFER_FAILURE_H
#define LIB_PAMI_XFER_FAILURE_H

#include "lib/mu/fifo/receive.h"
#include "lib/pami/core/context.h"

/* Begins to quiesce: the job's count of departures has changed, or a quiesce was requested. */
void failure_begin_quiesce(struct context *context);

/* Has the next advance quiesce again, for something that began after a peer's exit. */
static inline void failure_request_quiesce(struct context *context)
{
	context->deferred |= DEFERRED_PEER_EXIT;
}

/* Goes on quiescing. Returns whether that is complete. */
bool failure_quiesce(struct context *context, mu_deliver_fn deliver);

#endif
