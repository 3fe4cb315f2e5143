/* SPDX-License-Identifier: MIT */
/*
 * The schedule engine, which runs libpami's collectives across nodes and all of libmpi's that do
 * not simply wait for one of PAMI's. A *schedule* is a sequence of steps, and the memory that they
 * need. Its owner defines the kinds of step, and calls schedule_step() whenever one may have ended.
 *
 * A step that ends later counts itself in .in_flight. Running a schedule does not use it up, so it
 * can be rewound. A *cancelled* schedule skips the remaining steps, each of which may still have to
 * tell a peer that waits for it. A lack of memory cancels, so builders need not check each call.
 */
#ifndef LIB_PAMI_COLL_SCHED_SCHEDULE_H
#define LIB_PAMI_COLL_SCHED_SCHEDULE_H

#include <stdlib.h>
#include <string.h>

#include "lib/util/stack.h"

/* A schedule and its small parts lie in blocks of a size that malloc() keeps at hand. */
#define SCHEDULE_BLOCK_BYTES 1024
#define SCHEDULE_LINE_BYTES  64

struct schedule {
	struct queue steps;
	struct slist_node *last_run; /* NULL before the first step */
	unsigned int in_flight;
	bool is_cancelled;
	bool is_retrying; /* the next step has returned false */
	bool is_overlapping; /* the last step had .overlaps */
	struct slist_node *blocks; /* from malloc(), besides the one that this struct begins */
	uintptr_t unused, end; /* of the block that is being filled */
};

/* Both functions may add steps, and may be NULL. One that returns false is called again. */
struct step_ops {
	bool (*run)(struct schedule *sched, void *arguments);
	bool (*skip)(struct schedule *sched, void *arguments);
	bool overlaps; /* with neighbours that do too; other steps wait until none is in flight */
};

struct schedule_step {
	struct slist_node node;
	const struct step_ops *ops;
	uint64_t arguments[];
};

/* Returns the start of the owner's zeroed struct of @bytes, or NULL. */
static inline struct schedule *schedule_new(size_t bytes)
{
	struct schedule *sched = malloc(SCHEDULE_BLOCK_BYTES);

	if (!sched)
		return NULL;
	memset(sched + 1, 0, bytes - sizeof(*sched));
	*sched = (struct schedule){ .unused = address_of(sched) + bytes,
				    .end = address_of(sched) + SCHEDULE_BLOCK_BYTES };
	return sched;
}

static inline void schedule_free(struct schedule *sched)
{
	struct queue blocks = { .first = sched->blocks };

	while (blocks.first)
		free(queue_pop(&blocks));
	free(sched);
}

static inline void schedule_cancel(struct schedule *sched)
{
	sched->is_cancelled = true;
}

/* A large part gets a block of its own, and leaves the current one open. */
static inline void *schedule_add_block(struct schedule *sched, size_t bytes)
{
	bool is_small = bytes <= SCHEDULE_BLOCK_BYTES / 2;
	struct slist_node *block = NULL;
	uintptr_t start;

	if (bytes < PTRDIFF_MAX - SCHEDULE_LINE_BYTES)
		block = malloc(is_small ? SCHEDULE_BLOCK_BYTES : bytes + SCHEDULE_LINE_BYTES);
	if (!block) {
		schedule_cancel(sched);
		return NULL;
	}
	block->next = sched->blocks;
	sched->blocks = block;
	start = (address_of(block) + SCHEDULE_LINE_BYTES) & -(uintptr_t)SCHEDULE_LINE_BYTES;
	if (is_small) {
		sched->unused = start + bytes;
		sched->end = address_of(block) + SCHEDULE_BLOCK_BYTES;
	}
	return pointer_to(start);
}

/* Returns memory that lasts as long as the schedule, not zeroed; or NULL if that is cancelled. */
static inline void *schedule_alloc_aligned(struct schedule *sched, size_t bytes, size_t alignment)
{
	uintptr_t start = (sched->unused + alignment - 1) & -alignment;

	if (unlikely(sched->is_cancelled))
		return NULL;
	if (unlikely(bytes > SCHEDULE_BLOCK_BYTES || start + bytes > sched->end))
		return schedule_add_block(sched, bytes);
	sched->unused = start + bytes;
	return pointer_to(start);
}

static inline void *schedule_alloc(struct schedule *sched, size_t bytes)
{
	return schedule_alloc_aligned(sched, bytes, SCHEDULE_LINE_BYTES);
}

/* Appends a step, with a copy of the @bytes at @arguments. Returns false if cancelled. */
static inline bool schedule_add(struct schedule *sched, const struct step_ops *ops,
				const void *arguments, size_t bytes)
{
	struct schedule_step *step = schedule_alloc_aligned(sched, sizeof(*step) + bytes,
							    _Alignof(struct schedule_step));

	if (!step)
		return false;
	step->ops = ops;
	if (bytes)
		memcpy(step->arguments, arguments, bytes);
	queue_add(&sched->steps, &step->node);
	return true;
}

static inline struct schedule_step *schedule_next(const struct schedule *sched)
{
	return (void *)(sched->last_run ? sched->last_run->next : sched->steps.first);
}

/* Runs or skips the next step. Returns false if there is none, or if it has to wait. */
static inline bool schedule_step(struct schedule *sched)
{
	struct schedule_step *step = schedule_next(sched);
	bool (*fn)(struct schedule * sched, void *arguments);

	if (!step || (sched->in_flight && !sched->is_retrying &&
		      !(step->ops->overlaps && sched->is_overlapping)))
		return false;
	fn = sched->is_cancelled ? step->ops->skip : step->ops->run;
	sched->is_retrying = fn && !fn(sched, step->arguments);
	if (sched->is_retrying)
		return false;
	sched->is_overlapping = step->ops->overlaps;
	sched->last_run = &step->node;
	return true;
}

static inline bool schedule_is_over(const struct schedule *sched)
{
	return !schedule_next(sched) && !sched->in_flight;
}

/* Restarts a schedule that is over. One that was cancelled stays so. */
static inline void schedule_rewind(struct schedule *sched)
{
	sched->last_run = NULL;
}

#endif
