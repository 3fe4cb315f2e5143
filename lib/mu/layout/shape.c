// SPDX-License-Identifier: MIT
#include "lib/mu/layout/shape.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/error.h"

#define MAX_RUNS (UINT32_MAX / 2)

static int reserve(struct mu_run_array *array, size_t more)
{
	size_t room = 2 * (array->length + more);
	struct mu_run *runs;

	if (array->length + more <= array->room)
		return 0;
	runs = room <= MAX_RUNS ? realloc(array->runs, room * sizeof(*runs)) : NULL;
	if (!runs)
		return fail(-ENOMEM, "out of memory for a layout of %zu runs", room / 2);
	array->runs = runs;
	array->room = room;
	return 0;
}

/* Blocks that touch are one block. */
static void fuse_blocks(struct mu_run *run)
{
	if (run->length || run->stride != run->bytes || run->count == MU_RUN_ENDLESS)
		return;
	run->bytes *= run->count;
	run->count = 1;
}

/* One run for @inner repeated as @where says. It may take one place in the nested runs. */
static struct mu_run repeat(struct mu_draft *draft, struct mu_placement where, struct mu_run inner)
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
			.first = draft->nested.length,
			.length = 1,
		};
		draft->nested.runs[draft->nested.length++] = inner;
	}
	fuse_blocks(&run);
	return run;
}

/* Programs build vectors block by block, so a run that goes on where @last ends joins it. */
static bool join(struct mu_run *last, const struct mu_run *run)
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

static int add(struct mu_draft *draft, struct mu_placement where, struct mu_run inner)
{
	struct mu_run_array *list = &draft->list;
	uint64_t bytes;
	struct mu_run run;

	if (__builtin_mul_overflow(where.count, inner.count * inner.bytes, &bytes) ||
	    bytes > INT64_MAX - draft->bytes)
		return fail(-EINVAL, "the type's data would not fit in memory");
	if (reserve(list, 1) || reserve(&draft->nested, 1))
		return -ENOMEM;
	run = repeat(draft, where, inner);
	run.start = draft->bytes;
	if (!list->length || !join(&list->runs[list->length - 1], &run))
		list->runs[list->length++] = run;
	draft->bytes += bytes;
	return 0;
}

int mu_draft_add_blocks(struct mu_draft *draft, struct mu_placement where, uint64_t bytes)
{
	if (!where.count || !bytes)
		return 0;
	return add(draft, where, (struct mu_run){ .count = 1, .bytes = bytes });
}

static struct mu_run moved(struct mu_run run, uint32_t first)
{
	run.first = run.length ? first + run.first : 0;
	return run;
}

/* Copies all but the root. Returns where that lies among the nested runs, or a negative errno. */
static int64_t import(struct mu_draft *draft, const struct mu_shape *shape, uint64_t serial)
{
	uint32_t first = draft->nested.length, slot;

	for (slot = 0; slot < MU_DRAFT_IMPORTS; slot++)
		if (draft->imports[slot].serial == serial)
			return draft->imports[slot].first;
	if (reserve(&draft->nested, shape->nr_runs))
		return -ENOMEM;
	for (size_t i = 0; i + 1 < shape->nr_runs; i++)
		draft->nested.runs[draft->nested.length++] = moved(shape->runs[i], first);
	slot = draft->nr_imports++ % MU_DRAFT_IMPORTS;
	draft->imports[slot].serial = serial;
	draft->imports[slot].first = first;
	return first;
}

int mu_draft_add_shape(struct mu_draft *draft, struct mu_placement where, uint64_t bytes,
		       const struct mu_shape *shape, uint64_t serial)
{
	size_t before = draft->nested.length;
	struct mu_run inner;
	int64_t first;
	int err;

	if (!where.count || !bytes)
		return 0;
	first = import(draft, shape, serial);
	if (first < 0)
		return (int)first;
	inner = moved(*mu_shape_root(shape), first);
	inner.count = bytes / inner.bytes;
	fuse_blocks(&inner);
	err = add(draft, where, inner);
	if (err) {
		/* Runs that nothing refers to would still be serialised, and checked. */
		draft->nested.length = before;
		memset(draft->imports, 0, sizeof(draft->imports));
	}
	return err;
}

/* Puts the list and the root behind the nested runs, which have room. */
static void add_root(struct mu_draft *draft, uint64_t extent)
{
	struct mu_run_array *nested = &draft->nested;
	struct mu_run once = draft->list.runs[0], root;

	if (draft->list.length > 1) {
		once = (struct mu_run){
			.count = 1,
			.bytes = draft->bytes,
			.first = nested->length,
			.length = draft->list.length,
		};
		memcpy(nested->runs + nested->length, draft->list.runs, once.length * sizeof(once));
		nested->length += once.length;
	}
	root = repeat(draft, (struct mu_placement){ 0, MU_RUN_ENDLESS, extent }, once);
	nested->runs[nested->length++] = root;
}

int mu_draft_compile(struct mu_draft *draft, uint64_t extent, struct mu_shape **result)
{
	size_t before = draft->nested.length, nr_runs = 0;
	struct mu_shape *shape;
	int err;

	if (reserve(&draft->nested, draft->list.length + 2))
		return -ENOMEM;
	if (draft->list.length) {
		add_root(draft, extent);
		nr_runs = draft->nested.length;
		draft->nested.length = before;
	}
	shape = calloc(1, mu_shape_bytes(nr_runs));
	if (!shape)
		return fail(-ENOMEM, "out of memory");
	shape->nr_runs = nr_runs;
	memcpy(shape->runs, draft->nested.runs, nr_runs * sizeof(shape->runs[0]));
	err = mu_shape_seal(shape);
	if (err)
		free(shape);
	else
		*result = shape;
	return err;
}

void mu_draft_free(struct mu_draft *draft)
{
	free(draft->list.runs);
	free(draft->nested.runs);
	*draft = (struct mu_draft){ 0 };
}

bool mu_range_repeat(int64_t *low, int64_t *high, uint64_t count, uint64_t stride)
{
	int64_t *end = (int64_t)stride < 0 ? low : high, distance;

	return !__builtin_mul_overflow(count - 1, (int64_t)stride, &distance) &&
	       !__builtin_add_overflow(*end, distance, end);
}

/* What sealing has found out about one repetition of a run. */
struct survey {
	int64_t low, high;
	uint32_t depth;
	bool boundless;
};

static void cover(struct survey *list, const struct mu_run *run, struct survey once)
{
	list->boundless |= once.boundless ||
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

static bool survey_run(const struct mu_run *runs, struct survey *surveys, size_t index)
{
	const struct mu_run *run = &runs[index];
	uint64_t end = (uint64_t)run->first + run->length, start = 0, bytes;

	if (!run->count || !run->bytes || run->bytes > INT64_MAX || end > index)
		return false;
	surveys[index] = (struct survey){ .high = (int64_t)run->bytes };
	if (!run->length)
		return true;
	surveys[index] = (struct survey){ .low = INT64_MAX, .high = INT64_MIN };
	for (size_t i = run->first; i < end; i++) {
		if (runs[i].start != start ||
		    __builtin_mul_overflow(runs[i].count, runs[i].bytes, &bytes) ||
		    __builtin_add_overflow(start, bytes, &start))
			return false;
		cover(&surveys[index], &runs[i], surveys[i]);
	}
	return start == run->bytes;
}

int mu_shape_seal(struct mu_shape *shape)
{
	struct survey *surveys, root;
	bool sound = true;

	if (!shape->nr_runs)
		return 0;
	surveys = calloc(shape->nr_runs, sizeof(*surveys));
	if (!surveys)
		return fail(-ENOMEM, "out of memory");
	for (size_t i = 0; sound && i < shape->nr_runs; i++)
		sound = survey_run(shape->runs, surveys, i);
	root = surveys[shape->nr_runs - 1];
	free(surveys);
	if (!sound || mu_shape_root(shape)->count != MU_RUN_ENDLESS || mu_shape_root(shape)->start)
		return fail(-EINVAL, "the layout's runs do not add up");
	if (root.depth > MU_SHAPE_MAX_DEPTH)
		return fail(-EINVAL, "the layout is nested more than %d deep", MU_SHAPE_MAX_DEPTH);
	shape->low = root.low;
	shape->reach = root.boundless ? 0 : (uint64_t)root.high - (uint64_t)root.low;
	return 0;
}
