/* SPDX-License-Identifier: MIT */
/*
 * What a geometry's creation, update or destruction waits for. It is polled by the context that
 * was named in the call, and needs no other.
 *
 * Members *sync* by counting in their own lines; a task's n-th sync ends when all have counted to
 * n. A geometry's first is its own creation. Where it spans nodes, the leaders' tasks then signal each
 * other as in a barrier, and each tells its node.
 *
 * A wide geometry's letters must not be taken for those of an earlier one with the same key. So the
 * signals of its creation spread a serial number of the first leader's, which makes its *instance*.
 */
#ifndef LIB_PAMI_GEOMETRY_PENDING_H
#define LIB_PAMI_GEOMETRY_PENDING_H

#include "lib/pami/core/geometry.h"

struct errand {
	struct link link;
	pami_event_function done_fn;
	void *cookie;
	const char *call;
	struct sync {
		struct geometry *geometry; /* held; may be NULL */
		uint32_t count, arrived;
		uint32_t failure; /* as a seat's */
		uint32_t serial; /* of a creation, or 0 */
		uint32_t signals_sent, signals_taken;
	} syncs[2];
	struct geometry *doomed; /* dropped once created and idle; may be NULL */
};

/* NULL for lack of memory, with that worded. Until it is started, free() undoes this. */
struct errand *errand_create(pami_event_function done_fn, void *cookie, const char *call);

/* Syncs with up to two geometries; either may be NULL. */
void errand_start(struct context *context, struct errand *errand, struct geometry *first,
		  struct geometry *second);

/* Returns whether any errand ended. */
bool errands_advance(struct context *context);

void errands_silence(struct context *context);
void errands_free(struct context *context);

#endif
