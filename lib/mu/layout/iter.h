/* SPDX-License-Identifier: MIT */
/* A view is memory seen as a packed stream, from some point on. It keeps no other state. */
#ifndef LIB_MU_LAYOUT_ITER_H
#define LIB_MU_LAYOUT_ITER_H

#include "lib/mu/layout/shape.h"

struct mu_view {
	uint64_t base;
	uint64_t offset;	      /* packed bytes to pass over */
	const struct mu_shape *shape; /* NULL for contiguous memory, or with .foreign */
	uint64_t foreign;	      /* a shape that lies in the task whose memory this is */
};

/* Equal blocks at a fixed stride. */
struct mu_span {
	uint64_t address, bytes, count, stride;
};

/* Room for any shape that goes in a packet. */
union mu_excerpt {
	struct mu_shape shape;
	uint8_t space[sizeof(struct mu_shape) + MU_SHAPE_SMALL_RUNS * sizeof(struct mu_run)];
};

static always_inline struct mu_view mu_view_of(const void *memory)
{
	return (struct mu_view){ .base = address_of(memory) };
}

static always_inline struct mu_view mu_view_after(struct mu_view view, uint64_t bytes)
{
	view.offset += bytes;
	return view;
}

static always_inline bool mu_view_is_flat(const struct mu_view *view)
{
	return !view->shape && !view->foreign;
}

/* Of a flat view. */
static always_inline void *mu_view_start(const struct mu_view *view)
{
	return pointer_to(view->base + view->offset);
}

static inline bool mu_shape_is_small(const struct mu_shape *shape)
{
	return shape->nr_runs <= MU_SHAPE_SMALL_RUNS;
}

/* None of what follows takes a foreign view. */

/* Fills in up to @room spans for the next *@bytes, and lowers that to what they cover. */
size_t mu_view_spans(const struct mu_view *view, uint64_t *bytes, struct mu_span *spans,
		     size_t room);

void mu_view_copy_shaped(const struct mu_view *to, const struct mu_view *from, uint64_t bytes);

static always_inline void mu_view_copy(struct mu_view to, struct mu_view from, uint64_t bytes)
{
	if (to.shape || from.shape)
		mu_view_copy_shaped((struct mu_view[]){ to }, (struct mu_view[]){ from }, bytes);
	else if (bytes)
		__builtin_memmove(mu_view_start(&to), mu_view_start(&from), bytes);
}

/* A range of addresses that holds the next @bytes, which are not 0. False if there is none. */
bool mu_view_bounds(const struct mu_view *view, uint64_t bytes, uint64_t *start, uint64_t *length);

/* The same view with a shape that fits a packet, perhaps in @space. It may lower *@bytes. */
struct mu_view mu_view_excerpt(const struct mu_view *view, uint64_t *bytes,
			       union mu_excerpt *space);

#endif
