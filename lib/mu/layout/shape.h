/* SPDX-License-Identifier: MIT */
/* Compiling blocks and nested shapes into as few runs as will do, and checking the result. */
#ifndef LIB_MU_LAYOUT_SHAPE_H
#define LIB_MU_LAYOUT_SHAPE_H

#include <softmu/shape.h>
#include <sys/uio.h>

#include "lib/util/base.h"

#define MU_BUILDER_IMPORTS 16

struct mu_run_array {
	struct mu_run *runs;
	size_t length, capacity;
	struct mu_run few[2]; /* .runs, while these will do */
};

/* A shape under construction. It points into itself, so it cannot be moved. */
struct mu_builder {
	struct mu_run_array list;   /* the outermost list, which is still growing */
	struct mu_run_array nested; /* all runs that the list refers to */
	uint64_t bytes;
	/* Where the latest nested shapes lie, so that using one again copies nothing. */
	struct {
		uint64_t serial;
		uint32_t first;
	} imports[MU_BUILDER_IMPORTS];
	uint32_t nr_imports;
};

/* Places .count items, .stride apart, the first at .offset. */
struct mu_placement {
	uint64_t offset, count, stride;
};

void mu_builder_init(struct mu_builder *builder);

/*
 * These add blocks of @bytes, or the first @bytes of @shape, which are whole repetitions of its
 * root. @serial is not 0 and names the shape for all time. On failure the layout is unchanged.
 */
int mu_builder_add_blocks(struct mu_builder *builder, uint64_t offset, uint64_t count,
			  uint64_t stride, uint64_t bytes);
int mu_builder_add_shape(struct mu_builder *builder, struct mu_placement where, uint64_t bytes,
			 const struct mu_shape *shape, uint64_t serial);

/*
 * Adds single blocks, none of them empty, whose .iov_base are offsets. Space is made for @expected,
 * which counts these and those of the next calls. On failure, some may have been added.
 */
int mu_builder_add_list(struct mu_builder *builder, const struct iovec *blocks, size_t count,
			size_t expected);

/* Compiles a shape that repeats every @extent, for free(). An empty builder gives no runs. */
int mu_builder_compile(struct mu_builder *builder, uint64_t extent, struct mu_shape **shape);
void mu_builder_free(struct mu_builder *builder);

/* Does what free() does, but is quicker if a shape of the same size comes next. */
void mu_shape_free(struct mu_shape *shape);

/* Checks untrusted runs against the rules of softmu/shape.h, and fills in .low and .reach. */
int mu_shape_seal(struct mu_shape *shape);

static inline size_t mu_shape_bytes(size_t nr_runs)
{
	return sizeof(struct mu_shape) + nr_runs * sizeof(struct mu_run);
}

static inline const struct mu_run *mu_shape_root(const struct mu_shape *shape)
{
	return &shape->runs[shape->nr_runs - 1];
}

/* Returns the item of a list in which the packed @offset lies. */
static inline const struct mu_run *mu_run_holding(const struct mu_run *list, size_t length,
						  uint64_t offset)
{
	while (length > 1) {
		size_t half = length / 2;

		if (list[half].start <= offset)
			list += half;
		length -= half;
	}
	return list;
}

/* Widens a range by @count - 1 strides. Returns false if the result overflows. */
bool mu_range_repeat(int64_t *low, int64_t *high, uint64_t count, uint64_t stride);

#endif
