// SPDX-License-Identifier: MIT
#include "lib/mu/layout/shape.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/error.h"
#include "lib/util/spare.h"

#define MAX_RUNS (UINT32_MAX / 2)
#define FEW_RUNS 8

static struct spare spare_list, spare_shape;

static void array_init(struct mu_run_array *array)
{
	array->runs = array->few;
	array->length = 0;
	array->capacity = ARRAY_SIZE(array->few);
}

void mu_builder_init(struct mu_builder *builder)
{
	array_init(&builder->list);
	array_init(&builder->nested);
	builder->bytes = 0;
	builder->nr_imports = 0;
}

static noinline int grow(struct mu_run_array *array, size_t more)
{
	size_t capacity = 2 * array->length + more + FEW_RUNS;
	struct mu_run *old = array->runs == array->few ? NULL : array->runs;
	struct mu_run *runs = NULL;

	if (capacity <= MAX_RUNS)
		runs = old ? realloc(old, capacity * sizeof(*runs)) :
			     spare_malloc(&spare_list, capacity * sizeof(*runs));
	if (!runs)
		return fail(-ENOMEM, "out of memory for a layout of %zu runs",
			    array->length + more);
	if (!old)
		memcpy(runs, array->few, array->length * sizeof(*runs));
	array->runs = runs;
	array->capacity = capacity;
	return 0;
}

static always_inline int reserve(struct mu_run_array *array, size_t more)
{
	return likely(array->length + more <= array->capacity) ? 0 : grow(array, more);
}

/* Merges adjacent blocks into one block. */
static always_inline void fuse_blocks(struct mu_run *run)
{
	if (run->length || run->stride != run->bytes || run->count == MU_RUN_ENDLESS)
		return;
	run->bytes *= run->count;
	run->count = 1;
}

/* Returns one run that repeats @inner as @where says. May append one entry to the nested runs. */
static always_inline struct mu_run repeat(struct mu_run *nested, size_t *nr_nested,
					  struct mu_placement where, struct mu_run inner)
{
	struct mu_run run = inner;

	run.offset += where.offset;
	if (where.count == 1)
		return run;
	if (inner.count == 1) {
		run.count = where.count;
		run.stride = where.stride;
	} else if (inner.count * inner.stride == where.stride) {
		run.count = where.count == MU_RUN_ENDLESS ? where.count : where.count * inner.count;
	} else {
		run = (struct mu_run){
			.offset = where.offset,
			.stride = where.stride,
			.count = where.count,
			.bytes = inner.count * inner.bytes,
			.first = *nr_nested,
			.length = 1,
		};
		nested[(*nr_nested)++] = inner;
	}
	fuse_blocks(&run);
	return run;
}

/* Programs build vectors block by block, so a run that continues @last is merged into it. */
static always_inline bool join(struct mu_run *last, const struct mu_run *run)
{
	uint64_t stride = last->count == 1 ? run->offset - last->offset : last->stride;

	if (!last->length && !run->length && last->count == 1 && run->count == 1 &&
	    stride == last->bytes) {
		last->bytes += run->bytes;
		return true;
	}
	if (last->bytes != run->bytes || last->first != run->first || last->length != run->length ||
	    run->offset != last->offset + last->count * stride ||
	    (run->count > 1 && run->stride != stride))
		return false;
	last->stride = stride;
	last->count += run->count;
	return true;
}

static always_inline int add(struct mu_builder *builder, struct mu_placement where,
			     struct mu_run inner)
{
	struct mu_run_array *list = &builder->list;
	uint64_t bytes;
	struct mu_run run;

	if (__builtin_mul_overflow(where.count, inner.count * inner.bytes, &bytes) ||
	    bytes > INT64_MAX - builder->bytes)
		return fail(-EINVAL, "the type's data would not fit in memory");
	if (reserve(list, 1) || reserve(&builder->nested, 1))
		return -ENOMEM;
	run = repeat(builder->nested.runs, &builder->nested.length, where, inner);
	run.start = builder->bytes;
	if (!list->length || !join(&list->runs[list->length - 1], &run))
		list->runs[list->length++] = run;
	builder->bytes += bytes;
	return 0;
}

int mu_builder_add_blocks(struct mu_builder *builder, uint64_t offset, uint64_t count,
			  uint64_t stride, uint64_t bytes)
{
	if (!count || !bytes)
		return 0;
	return add(builder, (struct mu_placement){ offset, count, stride },
		   (struct mu_run){ .count = 1, .bytes = bytes });
}

int mu_builder_add_list(struct mu_builder *builder, const struct iovec *blocks, size_t count,
			size_t expected)
{
	struct mu_run_array *list = &builder->list;
	uint64_t start = builder->bytes;
	struct mu_run *next;

	if (list->length + count > list->capacity && grow(list, expected))
		return -ENOMEM;
	next = list->runs + list->length;
	for (; count && blocks->iov_len <= INT64_MAX - start; count--, start += blocks++->iov_len) {
		struct mu_run run = { .offset = address_of(blocks->iov_base),
				      .count = 1,
				      .bytes = blocks->iov_len,
				      .start = start };

		if (next == list->runs || !join(next - 1, &run))
			*next++ = run;
	}
	list->length = next - list->runs;
	builder->bytes = start;
	return count ? fail(-EINVAL, "the type's data would not fit in memory") : 0;
}

static struct mu_run moved(struct mu_run run, uint32_t first)
{
	run.first = run.length ? first + run.first : 0;
	return run;
}

/* Copies all of @shape but its root to the nested runs. Returns the copy's index, or -errno. */
static int64_t import(struct mu_builder *builder, const struct mu_shape *shape, uint64_t serial)
{
	uint32_t first = builder->nested.length, slot;

	for (slot = 0; slot < min_size(builder->nr_imports, MU_BUILDER_IMPORTS); slot++)
		if (builder->imports[slot].serial == serial)
			return builder->imports[slot].first;
	if (reserve(&builder->nested, shape->nr_runs))
		return -ENOMEM;
	for (size_t i = 0; i + 1 < shape->nr_runs; i++)
		builder->nested.runs[builder->nested.length++] = moved(shape->runs[i], first);
	slot = builder->nr_imports++ % MU_BUILDER_IMPORTS;
	builder->imports[slot].serial = serial;
	builder->imports[slot].first = first;
	return first;
}

int mu_builder_add_shape(struct mu_builder *builder, struct mu_placement where, uint64_t bytes,
			 const struct mu_shape *shape, uint64_t serial)
{
	size_t before = builder->nested.length;
	struct mu_run inner;
	int64_t first;
	int err;

	if (!where.count || !bytes)
		return 0;
	first = import(builder, shape, serial);
	if (first < 0)
		return (int)first;
	inner = moved(*mu_shape_root(shape), first);
	inner.count = bytes / inner.bytes;
	fuse_blocks(&inner);
	err = add(builder, where, inner);
	if (err) {
		/* Runs that nothing refers to would still be serialised, and checked. */
		builder->nested.length = before;
		builder->nr_imports = 0;
	}
	return err;
}

/* Appends the nested runs, the list and the root. Returns how many runs that makes. */
static size_t write_runs(const struct mu_builder *builder, uint64_t extent, struct mu_run *runs)
{
	const struct mu_run_array *list = &builder->list;
	size_t length = builder->nested.length;
	struct mu_run once = list->runs[0], root;

	memcpy(runs, builder->nested.runs, length * sizeof(*runs));
	if (list->length > 1) {
		once = (struct mu_run){
			.count = 1,
			.bytes = builder->bytes,
			.first = length,
			.length = list->length,
		};
		memcpy(runs + length, list->runs, list->length * sizeof(*runs));
		length += list->length;
	}
	root = repeat(runs, &length, (struct mu_placement){ 0, MU_RUN_ENDLESS, extent }, once);
	runs[length] = root;
	return length + 1;
}

int mu_builder_compile(struct mu_builder *builder, uint64_t extent, struct mu_shape **result)
{
	size_t most = builder->nested.length + builder->list.length + 1;
	struct mu_shape *shape = spare_malloc(&spare_shape, mu_shape_bytes(most));
	int err;

	if (!shape)
		return fail(-ENOMEM, "out of memory");
	*shape = (struct mu_shape){ 0 };
	if (builder->list.length)
		shape->nr_runs = write_runs(builder, extent, shape->runs);
	err = mu_shape_seal(shape);
	if (err)
		free(shape);
	else
		*result = shape;
	return err;
}

void mu_builder_free(struct mu_builder *builder)
{
	if (builder->list.runs != builder->list.few)
		spare_free(&spare_list, builder->list.runs,
			   builder->list.capacity * sizeof(struct mu_run));
	if (builder->nested.runs != builder->nested.few)
		free(builder->nested.runs);
}

void mu_shape_free(struct mu_shape *shape)
{
	spare_free(&spare_shape, shape, shape ? mu_shape_bytes(shape->nr_runs) : 0);
}

bool mu_range_repeat(int64_t *low, int64_t *high, uint64_t count, uint64_t stride)
{
	int64_t *end = (int64_t)stride < 0 ? low : high, distance;

	return !__builtin_mul_overflow(count - 1, (int64_t)stride, &distance) &&
	       !__builtin_add_overflow(*end, distance, end);
}

/* The address bounds and nesting depth of one repetition of a run. */
struct run_bounds {
	int64_t low, high;
	uint32_t depth;
	bool overflows;
};

static always_inline void cover(struct run_bounds *list, const struct mu_run *run,
				struct run_bounds once)
{
	list->overflows |= once.overflows ||
			   !mu_range_repeat(&once.low, &once.high, run->count, run->stride) ||
			   __builtin_add_overflow(once.low, (int64_t)run->offset, &once.low) ||
			   __builtin_add_overflow(once.high, (int64_t)run->offset, &once.high);
	if (once.low < list->low)
		list->low = once.low;
	if (once.high > list->high)
		list->high = once.high;
	if (once.depth >= list->depth)
		list->depth = once.depth + 1;
}

/* Most runs are blocks, whose bounds are plain to see: only the others have theirs in @bounds. */
static always_inline struct run_bounds bounds_of(const struct mu_run *runs,
						 const struct run_bounds *bounds, size_t index)
{
	return runs[index].length ? bounds[index] :
				    (struct run_bounds){ .high = (int64_t)runs[index].bytes };
}

static bool check_run(const struct mu_run *runs, struct run_bounds *bounds, size_t index)
{
	const struct mu_run *run = &runs[index];
	uint64_t end = (uint64_t)run->first + run->length, start = 0, bytes;
	struct run_bounds list = { .low = INT64_MAX, .high = INT64_MIN };

	if (!run->count || !run->bytes || run->bytes > INT64_MAX || end > index)
		return false;
	if (!run->length)
		return true;
	for (size_t i = run->first; i < end; i++) {
		if (runs[i].start != start ||
		    __builtin_mul_overflow(runs[i].count, runs[i].bytes, &bytes) ||
		    __builtin_add_overflow(start, bytes, &start))
			return false;
		cover(&list, &runs[i], bounds_of(runs, bounds, i));
	}
	bounds[index] = list;
	return start == run->bytes;
}

int mu_shape_seal(struct mu_shape *shape)
{
	struct run_bounds few[FEW_RUNS], *bounds = few, root = { 0 };
	bool valid = true;

	if (!shape->nr_runs)
		return 0;
	if (shape->nr_runs > FEW_RUNS)
		bounds = reallocarray(NULL, shape->nr_runs, sizeof(*bounds));
	if (!bounds)
		return fail(-ENOMEM, "out of memory");
	for (size_t i = 0; valid && i < shape->nr_runs; i++)
		valid = check_run(shape->runs, bounds, i);
	if (valid)
		root = bounds_of(shape->runs, bounds, shape->nr_runs - 1);
	if (bounds != few)
		free(bounds);
	if (!valid || mu_shape_root(shape)->count != MU_RUN_ENDLESS || mu_shape_root(shape)->start)
		return fail(-EINVAL, "the layout's runs do not add up");
	if (root.depth > MU_SHAPE_MAX_DEPTH)
		return fail(-EINVAL, "the layout is nested more than %d deep", MU_SHAPE_MAX_DEPTH);
	shape->low = root.low;
	shape->reach = root.overflows ? 0 : (uint64_t)root.high - (uint64_t)root.low;
	return 0;
}
