/* SPDX-License-Identifier: MIT */
/*
 * An iterator presents memory as a packed stream of bytes, from some offset on. It keeps no cursor
 * into the shape, so it can be copied and advanced freely.
 */
#ifndef LIB_MU_LAYOUT_ITER_H
#define LIB_MU_LAYOUT_ITER_H

#include "lib/mu/layout/shape.h"
#include "lib/mu/span.h"

struct mu_iter {
	uint64_t base;
	uint64_t offset;	      /* packed bytes to skip */
	const struct mu_shape *shape; /* NULL for contiguous memory, or with .foreign */
	uint64_t foreign;	      /* the address of a shape in the task that owns the memory */
};

/* Space for any shape that goes in a packet: a small shape, or a part of a larger one. */
union mu_partial_shape {
	struct mu_shape shape;
	uint8_t space[sizeof(struct mu_shape) + MU_SHAPE_SMALL_RUNS * sizeof(struct mu_run)];
};

static always_inline struct mu_iter mu_iter_of(const void *memory)
{
	return (struct mu_iter){ .base = address_of(memory) };
}

static always_inline struct mu_iter mu_iter_after(struct mu_iter iter, uint64_t bytes)
{
	iter.offset += bytes;
	return iter;
}

static always_inline bool mu_iter_is_contiguous(const struct mu_iter *iter)
{
	return !iter->shape && !iter->foreign;
}

/* Returns the current address of a contiguous iterator. */
static always_inline void *mu_iter_start(const struct mu_iter *iter)
{
	return pointer_to(iter->base + iter->offset);
}

static inline bool mu_shape_is_small(const struct mu_shape *shape)
{
	return shape->nr_runs <= MU_SHAPE_SMALL_RUNS;
}

/* Of the functions below, only mu_iter_partial() takes an iterator with a .foreign shape. */

/* Fills in up to @max_spans spans for the next *@bytes, and lowers *@bytes to what they cover. */
size_t mu_iter_spans(const struct mu_iter *iter, uint64_t *bytes, struct mu_span *spans,
		     size_t max_spans);

/* Calls @visit for each pair of spans that hold the same bytes, in blocks of the same size. */
typedef void mu_pair_visitor(void *cookie, const struct mu_span *to, const struct mu_span *from);
void mu_iter_for_each_pair(const struct mu_iter *to, const struct mu_iter *from, uint64_t bytes,
			   mu_pair_visitor *visit, void *cookie);

/* NULL, or mu_gpu_copy(), which gets the first look at every copy that has a shape. */
extern bool (*mu_device_copy)(const struct mu_iter *to, const struct mu_iter *from, uint64_t bytes);

void mu_iter_copy_shaped(const struct mu_iter *to, const struct mu_iter *from, uint64_t bytes);

static always_inline void mu_iter_copy(struct mu_iter to, struct mu_iter from, uint64_t bytes)
{
	if (to.shape || from.shape)
		mu_iter_copy_shaped((struct mu_iter[]){ to }, (struct mu_iter[]){ from }, bytes);
	else if (bytes)
		__builtin_memmove(mu_iter_start(&to), mu_iter_start(&from), bytes);
}

/* Finds an address range that contains the next @bytes (not 0). Returns false if there is none. */
bool mu_iter_bounds(const struct mu_iter *iter, uint64_t bytes, uint64_t *start, uint64_t *length);

/*
 * Returns an equivalent iterator whose shape fits a packet. If that takes a partial shape, it is
 * built in @space, and *@bytes is lowered to what it covers.
 */
struct mu_iter mu_iter_partial(const struct mu_iter *iter, uint64_t *bytes,
			       union mu_partial_shape *space);

#endif
