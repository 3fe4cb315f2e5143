/* SPDX-License-Identifier: MIT */
/*
 * Pending geometry operations: what a creation, update or destruction waits for. Each is polled by
 * the context that was named in the call, and needs no other.
 *
 * Members *sync* by counting in their own lines; a task's n-th sync ends when all have counted to
 * n. A geometry's first sync is its creation. If the geometry spans nodes, the leaders' tasks then
 * signal each other as in a barrier, and each tells its node. All members of a geometry with a tag
 * use one context offset, so in its creation they can wake each other, and need not poll.
 *
 * A hierarchical geometry's messages must not be taken for those of an earlier geometry with the
 * same key. So the signals of its creation spread a serial number from the first leader, which
 * makes the geometry's *instance*.
 */
#ifndef LIB_PAMI_GEOMETRY_PENDING_H
#define LIB_PAMI_GEOMETRY_PENDING_H

#include "lib/pami/core/geometry.h"

struct geometry_op {
	struct slist_node node;
	pami_event_function done_fn;
	void *cookie;
	const char *call;
	struct geometry_sync {
		struct geometry *geometry; /* referenced; may be NULL */
		uint32_t count, arrived;
		uint32_t failure; /* coded as in struct member */
		uint32_t serial; /* of a creation, or 0 */
		uint32_t signals_sent, signals_received;
	} syncs[2];
	struct geometry *to_leave; /* left and put once it is created and idle; may be NULL */
	bool lacks_memory; /* is why we leave it */
	bool is_tagged; /* a creation with SOFTMU_GEOMETRY_TAG, which has no callback */
};

/* Returns NULL for lack of memory, with the error text set. Until the start, free() undoes this. */
struct geometry_op *geometry_op_create(pami_event_function done_fn, void *cookie, const char *call);

/* Syncs with up to two geometries; either may be NULL. */
void geometry_op_start(struct context *context, struct geometry_op *op, struct geometry *first,
		       struct geometry *second);

/* Returns whether any operation ended. */
bool geometry_ops_advance(struct context *context);

void geometry_ops_clear_callbacks(struct context *context);
void geometry_ops_free(struct context *context);

#endif
