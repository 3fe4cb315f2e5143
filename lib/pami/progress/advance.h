/* SPDX-License-Identifier: MIT */
/* A round of progress, for the waits and the communication threads. */
#ifndef LIB_PAMI_PROGRESS_ADVANCE_H
#define LIB_PAMI_PROGRESS_ADVANCE_H

#include "lib/pami/core/context.h"

/* A round that yields takes about as long as this many that do not. */
#define YIELDING_ROUND_COST 256

/* Returns the context behind a handle; or NULL if it is bad, or already being advanced. */
static always_inline struct context *advanceable(pami_context_t handle, const char *call)
{
	struct context *context = context_of(handle, call);

	if (context && unlikely(context->advancing))
		return refuse(NULL, call,
			      "the context is being advanced; a callback may not do so");
	return context;
}

/* Whether this call comes from within an advance that covers @context. */
bool context_is_advancing(const struct context *context);

/* One round of progress. Returns whether anything happened. */
bool context_round(struct context *context);

/* Rings the engines of peers that compute while we wait. */
void context_ring_absent_peers(struct context *context);

/* Periodic housekeeping, which runs no callback. Returns true if it should be called again soon. */
bool context_housekeeping(struct context *context);

#endif
