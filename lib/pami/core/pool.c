// SPDX-License-Identifier: MIT
/* Allocating and freeing the objects of a handle pool. */
#include "lib/pami/core/pool.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/error.h"

static void grow(struct handle_pool *pool, size_t bytes)
{
	size_t count = (size_t)POOL_FIRST_ITEMS << pool->nr_chunks;
	uint8_t *chunk = pool->nr_chunks < POOL_CHUNKS ? aligned_alloc(bytes, count * bytes) : NULL;

	if (!chunk)
		return;
	for (size_t i = 0; i < count; i++) {
		struct pooled *item = (void *)(chunk + i * bytes);

		item->live = false;
		queue_add(&pool->free_list, &item->node);
	}
	pool->chunks[pool->nr_chunks] = chunk;
	smp_store_release(&pool->nr_chunks, pool->nr_chunks + 1); /* GROW, pairs with pool_find() */
}

void *pool_get(struct handle_pool *pool, size_t bytes)
{
	struct pooled *item;

	pthread_mutex_lock(&pool->lock);
	if (!pool->free_list.first)
		grow(pool, bytes);
	item = (struct pooled *)queue_pop(&pool->free_list);
	pthread_mutex_unlock(&pool->lock);
	if (!item)
		return fail(NULL, "out of memory");
	memset(item + 1, 0, bytes - sizeof(*item));
	WRITE_ONCE(item->live, true);
	return item;
}

void pool_put(struct handle_pool *pool, struct pooled *item)
{
	WRITE_ONCE(item->live, false);
	pthread_mutex_lock(&pool->lock);
	queue_add(&pool->free_list, &item->node);
	pthread_mutex_unlock(&pool->lock);
}
