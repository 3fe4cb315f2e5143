/* SPDX-License-Identifier: MIT */
/*
 * Memory that peers reach with loads and stores, on either backing.
 *
 * A job has one sparse memfd, in which each task has an arena. A task maps its own arena whole at
 * its first allocation and publishes the address; a peer maps it whole when it first meets an
 * address inside. So allocations take no descriptors, no messages and no lookups.
 */
#ifndef LIB_MU_HEAP_H
#define LIB_MU_HEAP_H

#include "lib/mu/node.h"

/* Another task's arena, as one thread has come to know it. Zeroed, it holds nothing. */
struct mu_arena {
	uint64_t start; /* in its own task */
	uint64_t bytes;
	uint8_t *mapped;
};

/* Collective, while joining the job. */
int mu_heap_start(void);

/* Any thread may call these. The memory is zeroed and aligned to a page. */
int mu_heap_alloc(size_t bytes, void **memory);
int mu_heap_free(void *memory);

/* A hold on the registration of the allocation that has this range, or NULL. */
struct net_memory *mu_heap_registration(const void *start, size_t bytes);

static always_inline bool mu_arena_holds(const struct mu_arena *arena, uint64_t address,
					 uint64_t bytes)
{
	uint64_t offset = address - arena->start;

	return offset < arena->bytes && bytes <= arena->bytes - offset;
}

/* Where the neighbour @task has its arena, not mapped; empty if it has none. */
static inline struct mu_arena mu_arena_of(uint32_t task)
{
	const struct mu_commons_task *owner = &mu_node.commons->tasks[mu_place_of(task)];
	/* Pairs with OPEN ARENA in heap.c. */
	uint64_t bytes = smp_load_acquire(&owner->arena_bytes);

	return (struct mu_arena){ .start = bytes ? owner->arena_start : 0, .bytes = bytes };
}

/* Fills in *@known if the range lies in @task's arena and that can be mapped. */
bool mu_arena_learn(struct mu_arena *known, uint32_t task, uint64_t address, uint64_t bytes);

#endif
