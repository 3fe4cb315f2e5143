/* SPDX-License-Identifier: MIT */
/*
 * Fences send nothing. For each peer, a fence waits until the operations before it have ended
 * and the peer's FIFO heads have passed our last packets. So sends need no bookkeeping, and a
 * peer that has taken everything need not advance again.
 */
#ifndef LIB_PAMI_XFER_FENCE_H
#define LIB_PAMI_XFER_FENCE_H

#include "lib/pami/xfer/operation.h"

/* Returns whether a fence completed. */
bool fences_advance(struct context *context);

/* Ends a part's wait because its peer has left. @failed: an earlier operation has failed. */
void fence_part_abandon(struct pami_op *op, bool failed);

void fences_clear_callbacks(struct context *context);
void fences_free(struct context *context);

#endif
