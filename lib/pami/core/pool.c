// SPDX-License-Identifier: MIT
#include "lib/pami/core/pool.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/error.h"

static void grow(struct pool *pool, size_t bytes)
{
	size_t count = (size_t)POOL_FIRST_ITEMS << pool->nr_chunks;
	uint8_t *chunk = pool->nr_chunks < POOL_CHUNKS ? aligned_alloc(bytes, count * bytes) : NULL;

	if (!chunk)
		return;
	for (size_t i = 0; i < count; i++) {
		struct pooled *item = (void *)(chunk + i * bytes);

		item->live = false;
		queue_add(&pool->vacant, &item->link);
	}
	pool->chunks[pool->nr_chunks] = chunk;
	smp_store_release(&pool->nr_chunks, pool->nr_chunks + 1); /* GROW, pairs with pool_find() */
}

void *pool_get(struct pool *pool, size_t bytes)
{
	struct pooled *item;

	pthread_mutex_lock(&pool->lock);
	if (!pool->vacant.first)
		grow(pool, bytes);
	item = (struct pooled *)queue_pop(&pool->vacant);
	pthread_mutex_unlock(&pool->lock);
	if (!item)
		return fail(NULL, "out of memory");
	memset(item + 1, 0, bytes - sizeof(*item));
	WRITE_ONCE(item->live, true);
	return item;
}

void pool_put(struct pool *pool, struct pooled *item)
{
	WRITE_ONCE(item->live, false);
	pthread_mutex_lock(&pool->lock);
	queue_add(&pool->vacant, &item->link);
	pthread_mutex_unlock(&pool->lock);
}
