// SPDX-License-Identifier: MIT
/* MPI_Alloc_mem() and MPI_Free_mem(), with a cache of freed shared blocks. */
#include "lib/mpi/runtime/memory.h"

#include <search.h>
#include <stdlib.h>

#include "lib/mpi/runtime/process.h"
#include "lib/pami/private.h"
#include "lib/util/list.h"

/* Shared pages cost two system calls and their faults, which a smaller buffer never earns back. */
#define SHARED_MIN_BYTES (64 << 10)
#define ALIGNMENT	 64

/*
 * Each page of a new shared block faults in every rank that touches it, and programs use these
 * calls like malloc(): NWChem takes and frees 40 MiB hundreds of times. So the latest freed blocks
 * are cached.
 */
#define MAX_CACHED	16
#define MAX_CACHED_BYTES (128 << 20)

struct memory_block {
	void *memory;
	size_t bytes;
	bool shared;
	struct list list;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static void *used_blocks;				 /* a tsearch() tree */
static struct list cache = { &cache, &cache };		 /* oldest first */
static size_t nr_cached, cached_bytes;

static int by_address(const void *left, const void *right)
{
	const struct memory_block *a = left, *b = right;

	return (address_of(a->memory) > address_of(b->memory)) -
	       (address_of(a->memory) < address_of(b->memory));
}

static void block_destroy(struct memory_block *block)
{
	if (block->shared)
		PAMIX_Memory_free(process.client, block->memory);
	else
		free(block->memory);
	free(block);
}

static struct memory_block *cache_remove(struct memory_block *block)
{
	list_remove(&block->list);
	nr_cached--;
	cached_bytes -= block->bytes;
	return block;
}

/* Takes the smallest cached block that fits, unless over half would be wasted. Or returns NULL. */
static struct memory_block *cache_take(size_t bytes)
{
	struct memory_block *best = NULL;

	if (bytes < SHARED_MIN_BYTES)
		return NULL;
	pthread_mutex_lock(&lock);
	list_for_each(item, &cache) {
		struct memory_block *block = container_of(item, struct memory_block, list);

		if (block->bytes >= bytes && block->bytes <= (best ? best->bytes : 2 * bytes))
			best = block;
	}
	best = best ? cache_remove(best) : NULL;
	pthread_mutex_unlock(&lock);
	return best;
}

/* With the lock. */
static void cache_trim(size_t max_count)
{
	list_for_each(item, &cache)
		if (nr_cached > max_count || cached_bytes > MAX_CACHED_BYTES)
			block_destroy(cache_remove(container_of(item, struct memory_block, list)));
}

void memory_trim_cache(void)
{
	pthread_mutex_lock(&lock);
	cache_trim(0);
	pthread_mutex_unlock(&lock);
}

static void retire(struct memory_block *block)
{
	if (!block->shared || block->bytes > MAX_CACHED_BYTES) {
		block_destroy(block);
		return;
	}
	pthread_mutex_lock(&lock);
	list_append(&cache, &block->list);
	nr_cached++;
	cached_bytes += block->bytes;
	cache_trim(MAX_CACHED);
	pthread_mutex_unlock(&lock);
}

/* The child would have to copy the cached blocks too. */
static void before_fork(void)
{
	pthread_mutex_lock(&lock);
	cache_trim(0);
}

static void after_fork(void)
{
	pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, after_fork);
}

static bool share(struct memory_block *block)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	block->shared = softmu_memory_alloc_like_malloc(block->bytes, &block->memory) ==
			PAMI_SUCCESS;
	/*
	 * Registered after libpami's handler, ours runs before it, and so may free shared memory.
	 */
	if (block->shared)
		pthread_once(&once, watch_forks);
	return block->shared;
}

/* Sharing is only for speed, so memory that cannot be shared is private. */
static struct memory_block *block_create(size_t bytes)
{
	struct memory_block *block = calloc(1, sizeof(*block));

	if (!block)
		return NULL;
	block->bytes = bytes;
	if (bytes >= SHARED_MIN_BYTES) {
		if (share(block))
			return block;
		memory_trim_cache();
		if (share(block))
			return block;
	}
	if (!posix_memalign(&block->memory, ALIGNMENT, bytes ?: 1))
		return block;
	free(block);
	return NULL;
}

int memory_allocate(size_t bytes, void **memory)
{
	struct memory_block *block = cache_take(bytes) ?: block_create(bytes);
	bool listed;

	if (!block)
		return fail(MPI_ERR_NO_MEM, "cannot allocate %zu bytes", bytes);
	pthread_mutex_lock(&lock);
	listed = tsearch(block, &used_blocks, by_address);
	pthread_mutex_unlock(&lock);
	if (!listed) {
		block_destroy(block);
		return fail_memory();
	}
	*memory = block->memory;
	return MPI_SUCCESS;
}

int memory_free(void *base)
{
	struct memory_block key = { .memory = base }, **found, *block;

	if (!base)
		return MPI_SUCCESS;
	pthread_mutex_lock(&lock);
	found = tfind(&key, &used_blocks, by_address);
	block = found ? *found : NULL;
	tdelete(&key, &used_blocks, by_address);
	pthread_mutex_unlock(&lock);
	if (!block)
		return fail(MPI_ERR_BASE, "base is %p, which MPI_Alloc_mem did not give", base);
	retire(block);
	return MPI_SUCCESS;
}
