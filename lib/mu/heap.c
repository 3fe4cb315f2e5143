// SPDX-License-Identifier: MIT
#include "lib/mu/heap.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/job/error.h"
#include "lib/mu/memfd.h"
#include "lib/net/net.h"

/* What the arenas of all tasks may take of one address space. */
#define ALL_ARENAS_BYTES (UINT64_C(1) << 45)

/* The arena is a list of these in address order. No two neighbours are both free. */
struct extent {
	uint64_t offset, bytes;
	bool used;
	struct extent *before, *after;
	struct net_memory *registration; /* from its first use between nodes */
};

static int heap_fd = -1;

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static uint8_t *mapped[MU_MAX_TASKS];			      /* MAP_FAILED: do not try again */
static struct extent *extents;
static void *used_extents; /* a tsearch() tree */

int mu_heap_start(void)
{
	if (!mu_node.job.place)
		heap_fd = memfd_create_sparse("softmu-heap");
	return job_share_file(&heap_fd);
}

static uint64_t file_offset(uint32_t place, uint64_t offset)
{
	return place * (MEMFD_BYTES / MU_MAX_TASKS) + offset;
}

static void *map_arena(uint32_t place, uint64_t bytes)
{
	void *arena = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, heap_fd,
			   (off_t)file_offset(place, 0));

	/* A core dump would fill in every hole. */
	if (arena != MAP_FAILED)
		madvise(arena, bytes, MADV_DONTDUMP);
	return arena;
}

/* As much as the machine has, unless address space is short. */
static uint64_t arena_size(void)
{
	uint64_t page = sysconf(_SC_PAGESIZE);
	uint64_t bytes = min_size(sysconf(_SC_PHYS_PAGES) * page,
				  ALL_ARENAS_BYTES / mu_node.job.nr_places);
	struct rlimit limit;

	if (!getrlimit(RLIMIT_AS, &limit))
		bytes = min_size(bytes, limit.rlim_cur / 4);
	return bytes / page * page;
}

static int open_arena(void)
{
	struct mu_commons_task *self = &mu_node.commons->tasks[mu_node.job.place];
	struct extent *all = calloc(1, sizeof(*all));
	uint8_t *arena;

	if (!all)
		return fail(-ENOMEM, "out of memory");
	all->bytes = arena_size();
	arena = map_arena(mu_node.job.place, all->bytes);
	if (arena == MAP_FAILED) {
		free(all);
		return fail(-ENOMEM, "no address space for shared memory: %s", strerror(errno));
	}
	extents = all;
	mapped[mu_node.job.place] = arena;
	self->arena_start = address_of(arena);
	smp_store_release(&self->arena_bytes,
			  all->bytes); /* OPEN ARENA, pairs with mu_arena_of() */
	return 0;
}

static int by_offset(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

static void merge_if_free(struct extent *extent)
{
	struct extent *next = extent ? extent->after : NULL;

	if (!next || extent->used || next->used)
		return;
	extent->bytes += next->bytes;
	extent->after = next->after;
	if (extent->after)
		extent->after->before = extent;
	free(next);
}

static int split(struct extent *extent, uint64_t bytes)
{
	struct extent *rest;

	if (extent->bytes == bytes)
		return 0;
	rest = malloc(sizeof(*rest));
	if (!rest)
		return fail(-ENOMEM, "out of memory");
	*rest = (struct extent){
		extent->offset + bytes, extent->bytes - bytes, false, extent, extent->after, NULL
	};
	if (rest->after)
		rest->after->before = rest;
	extent->after = rest;
	extent->bytes = bytes;
	return 0;
}

static void release(struct extent *extent)
{
	if (extent->registration)
		net_memory_drop(extent->registration);
	extent->registration = NULL;
	memfd_release(heap_fd, file_offset(mu_node.job.place, extent->offset), extent->bytes);
	extent->used = false;
	merge_if_free(extent);
	merge_if_free(extent->before);
}

static int allocate(size_t wanted, void **memory)
{
	uint64_t page = sysconf(_SC_PAGESIZE), bytes = (wanted + page - 1) / page * page;
	struct extent *extent = extents;
	int err;

	while (extent && (extent->used || extent->bytes < wanted))
		extent = extent->after;
	if (!extent)
		return fail(-ENOMEM, "%zu bytes do not fit in this task's %llu of shared memory",
			    wanted, (unsigned long long)mu_arena_of(mu_node.job.task).bytes);
	err = split(extent, bytes);
	if (err)
		return err;
	err = memfd_back(heap_fd, file_offset(mu_node.job.place, extent->offset), bytes);
	if (!err && !tsearch(extent, &used_extents, by_offset))
		err = fail(-ENOMEM, "out of memory");
	if (err) {
		release(extent);
		return err;
	}
	extent->used = true;
	*memory = mapped[mu_node.job.place] + extent->offset;
	return 0;
}

int mu_heap_alloc(size_t bytes, void **memory)
{
	int err;

	if (mu_node.forked)
		return fail(-EPERM,
			    "this process is a forked child, and the memory is its parent's");
	pthread_mutex_lock(&heap_lock);
	err = extents ? 0 : open_arena();
	if (!err)
		err = allocate(bytes, memory);
	pthread_mutex_unlock(&heap_lock);
	return err;
}

int mu_heap_free(void *memory)
{
	struct extent key, **found, *extent = NULL;

	/* A child that tidies up on its way out must not wipe what its parent still uses. */
	if (mu_node.forked)
		return 0;
	pthread_mutex_lock(&heap_lock);
	key.offset = address_of(memory) - address_of(mapped[mu_node.job.place]);
	found = tfind(&key, &used_extents, by_offset);
	if (found) {
		extent = *found;
		tdelete(extent, &used_extents, by_offset);
		release(extent);
	}
	pthread_mutex_unlock(&heap_lock);
	return found ? 0 :
		       fail(-EINVAL, "%p is not the start of an allocation of this task", memory);
}

static int by_containment(const void *wanted, const void *candidate)
{
	const struct extent *a = wanted, *b = candidate;

	return (a->offset >= b->offset + b->bytes) - (a->offset < b->offset);
}

struct net_memory *mu_heap_registration(const void *start, size_t bytes)
{
	struct mu_arena own = mu_arena_of(mu_node.job.task);
	struct extent key = { .offset = address_of(start) - own.start }, **found;
	struct net_memory *memory = NULL;

	if (!mu_arena_holds(&own, address_of(start), bytes))
		return NULL;
	pthread_mutex_lock(&heap_lock);
	found = tfind(&key, &used_extents, by_containment);
	if (found && key.offset + bytes <= (*found)->offset + (*found)->bytes) {
		struct extent *extent = *found;

		if (!extent->registration)
			extent->registration = net_memory_open(
				pointer_to(own.start + extent->offset), extent->bytes, true);
		memory = extent->registration ? net_memory_hold(extent->registration) : NULL;
	}
	pthread_mutex_unlock(&heap_lock);
	return memory;
}

static uint8_t *map_once(uint32_t place, uint64_t bytes)
{
	uint8_t *arena;

	pthread_mutex_lock(&heap_lock);
	arena = mapped[place] ?: map_arena(place, bytes);
	smp_store_release(&mapped[place], arena); /* MAPPED, pairs with mu_arena_learn() */
	pthread_mutex_unlock(&heap_lock);
	return arena;
}

bool mu_arena_learn(struct mu_arena *known, uint32_t task, uint64_t address, uint64_t bytes)
{
	struct mu_arena arena = mu_arena_of(task);
	uint32_t place = mu_place_of(task);

	if (!mu_arena_holds(&arena, address, bytes))
		return false;
	arena.mapped = smp_load_acquire(&mapped[place]); /* pairs with MAPPED */
	if (!arena.mapped)
		arena.mapped = map_once(place, arena.bytes);
	if (arena.mapped == MAP_FAILED)
		return false;
	*known = arena;
	return true;
}
