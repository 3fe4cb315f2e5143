/* SPDX-License-Identifier: MIT */
/*
 * Objects that programs hold by handle. A pool never gives memory back, so a wrong or stale handle
 * is recognised without being dereferenced. Any thread may call these functions.
 */
#ifndef LIB_PAMI_CORE_POOL_H
#define LIB_PAMI_CORE_POOL_H

#include <pthread.h>

#include "lib/util/stack.h"

#define POOL_FIRST_ITEMS 16
#define POOL_CHUNKS	 24

/* The start of every object. */
struct pooled {
	struct slist_node node;
	bool live;
};

struct handle_pool {
	pthread_mutex_t lock;
	uint32_t nr_chunks; /* each is twice the one before */
	uint8_t *chunks[POOL_CHUNKS];
	struct queue free_list; /* oldest first, so that a stale handle stays stale for long */
};

/* Returns a zeroed object, or NULL. @bytes is a power of two, and constant for a pool. */
void *pool_get(struct handle_pool *pool, size_t bytes);
void pool_put(struct handle_pool *pool, struct pooled *item);

/* The live object in which @address lies, or NULL. */
static always_inline void *pool_find(const struct handle_pool *pool, size_t bytes,
				     uintptr_t address)
{
	uint32_t nr_chunks = smp_load_acquire(&pool->nr_chunks); /* pairs with GROW */

	for (uint32_t chunk = 0; chunk < nr_chunks; chunk++) {
		uintptr_t offset = address - (uintptr_t)pool->chunks[chunk];
		struct pooled *item;

		if (offset >= bytes * POOL_FIRST_ITEMS << chunk)
			continue;
		item = (void *)(pool->chunks[chunk] + (offset & -bytes));
		return READ_ONCE(item->live) ? item : NULL;
	}
	return NULL;
}

#endif
