/* SPDX-License-Identifier: MIT */
#ifndef LIB_PAMI_PROGRESS_ADVANCE_H
#define LIB_PAMI_PROGRESS_ADVANCE_H

#include "lib/pami/core/context.h"

/* A round that yields takes about as long as this many that do not. */
#define YIELDING_ROUND_COST 256

/* The context behind a handle, unless it is none or this is one of its callbacks. */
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

/* Rare upkeep, which runs no callback. Returns true if it wants to be called again soon. */
bool context_tend(struct context *context);

#endif
