// SPDX-License-Identifier: MIT
#include "lib/mu/shm/heap.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/mu/shm/arena.h"
#include "lib/mu/shm/fork_copy.h"
#include "lib/mu/shm/memfd.h"
#include "lib/mu/shm/node.h"
#include "lib/net/net.h"
#include "lib/util/cancel.h"
#include "lib/util/error.h"
#include "lib/util/list.h"

/*
 * A new arena is at least a sixteenth of all the others together, so that the arena table lasts for
 * terabytes. While the table is at least half empty, this minimum is capped.
 */
#define MIN_ARENA_BYTES (64 << 10)
#define GROWTH_DIVISOR	16
#define MAX_SLACK_BYTES (64 << 20)

/* Empty arenas stay open up to this total, since each local peer would have to map them anew. */
#define MAX_IDLE_BYTES (4 << 20)

/* An arena is a chain of extents in address order. No two adjacent extents are both free. */
struct extent {
	uint8_t *start;
	uint64_t bytes;
	struct mu_own_arena *arena;
	struct extent *before, *after;
	bool used;
	enum mu_heap_kind kind;
	struct list node;	 /* in free_extents or private_extents */
	struct net_memory *registration; /* made on first use between nodes */
	void *copy;			 /* during a fork(), if the parent makes the copy */
};

static struct mutex heap_lock = MUTEX_INITIALIZER; /* guards all that follows */
static struct list free_extents = LIST_INIT(free_extents);
static struct list private_extents = LIST_INIT(private_extents);
static void *used_extents; /* a tsearch() tree */
static uint32_t nr_arenas;
static uint64_t arena_bytes, idle_bytes, backed_bytes;

static uint64_t file_offset(const struct extent *extent)
{
	return extent->arena->offset + (extent->start - extent->arena->start);
}

static bool fills_arena(const struct extent *extent)
{
	return !extent->before && !extent->after;
}

static uint64_t next_arena_bytes(uint64_t wanted)
{
	uint64_t least = min_size(arena_bytes / GROWTH_DIVISOR, MU_MAX_ARENA_BYTES);

	if (nr_arenas < MU_MAX_ARENAS / 2)
		least = min_size(least, MAX_SLACK_BYTES);
	least = whole_pages(least > MIN_ARENA_BYTES ? least : MIN_ARENA_BYTES);
	return wanted > least ? wanted : least;
}

/* Returns a free extent that fills a new arena, or NULL. */
static struct extent *add_arena(uint64_t wanted)
{
	struct mu_own_arena *arena = malloc(sizeof(*arena));
	struct extent *extent = malloc(sizeof(*extent));

	if (!arena || !extent) {
		error_record("out of memory");
	} else if (!mu_arena_open(arena, next_arena_bytes(wanted)) ||
		   !mu_arena_open(arena, wanted)) {
		*extent = (struct extent){ .start = arena->start,
					   .bytes = arena->bytes,
					   .arena = arena };
		list_prepend(&free_extents, &extent->node);
		nr_arenas++;
		arena_bytes += arena->bytes;
		idle_bytes += arena->bytes;
		return extent;
	}
	free(arena);
	free(extent);
	return NULL;
}

static void remove_arena(struct extent *extent)
{
	list_remove(&extent->node);
	nr_arenas--;
	arena_bytes -= extent->bytes;
	idle_bytes -= extent->bytes;
	mu_arena_close(extent->arena);
	free(extent->arena);
	free(extent);
}

static struct extent *smallest_fit(uint64_t bytes)
{
	struct extent *best = NULL;

	list_for_each_entry(extent, &free_extents, struct extent, node) {
		if (extent->bytes == bytes)
			return extent;
		if (extent->bytes > bytes && (!best || extent->bytes < best->bytes))
			best = extent;
	}
	return best;
}

/* Marks the first @bytes of a free extent as used; or all of it, if malloc() fails for the rest. */
static void carve(struct extent *extent, uint64_t bytes)
{
	struct extent *rest = extent->bytes > bytes ? malloc(sizeof(*rest)) : NULL;

	if (fills_arena(extent))
		idle_bytes -= extent->bytes;
	list_remove(&extent->node);
	extent->used = true;
	if (!rest)
		return;
	*rest = *extent;
	rest->start += bytes;
	rest->bytes -= bytes;
	rest->before = extent;
	rest->used = false;
	if (rest->after)
		rest->after->before = rest;
	extent->after = rest;
	extent->bytes = bytes;
	list_prepend(&free_extents, &rest->node);
}

static void absorb_next(struct extent *extent)
{
	struct extent *next = extent->after;

	extent->bytes += next->bytes;
	extent->after = next->after;
	if (extent->after)
		extent->after->before = extent;
	list_remove(&next->node);
	free(next);
}

static void release(struct extent *extent)
{
	memfd_punch(&mu_heap_file, file_offset(extent), extent->bytes);
	extent->used = false;
	list_prepend(&free_extents, &extent->node);
	if (extent->after && !extent->after->used)
		absorb_next(extent);
	if (extent->before && !extent->before->used) {
		extent = extent->before;
		absorb_next(extent);
	}
	if (!fills_arena(extent))
		return;
	idle_bytes += extent->bytes;
	if (idle_bytes > MAX_IDLE_BYTES)
		remove_arena(extent);
}

static void before_fork(void)
{
	mutex_lock(&heap_lock);
	if (list_is_empty(&private_extents) || mu_fork_copy_begin())
		return;
	list_for_each_entry(extent, &private_extents, struct extent, node)
		extent->copy = mu_fork_copy_in_parent(extent->bytes, mu_heap_file.fd,
						      file_offset(extent));
}

static void after_fork_in_parent(void)
{
	list_for_each_entry(extent, &private_extents, struct extent, node) {
		if (extent->copy)
			munmap(extent->copy, extent->bytes);
		extent->copy = NULL;
	}
	if (!list_is_empty(&private_extents))
		mu_fork_copy_end();
	mutex_unlock(&heap_lock);
}

/* The copies are ordinary private memory, so a later fork() by the child needs no handling. */
static void after_fork_in_child(void)
{
	list_for_each_entry(extent, &private_extents, struct extent, node)
		if (!extent->copy || !mu_fork_copy_move(extent->copy, extent->start, extent->bytes))
			mu_fork_copy_in_child(extent->start, extent->bytes, mu_heap_file.fd,
					      file_offset(extent));
	if (!list_is_empty(&private_extents))
		mu_fork_copy_end();
	list_init(&private_extents);
	mutex_unlock(&heap_lock);
}

/* Under strict accounting, the first touch of a shared page can fail, and that is a SIGBUS. */
static bool touching_can_fail;

static void prepare_for_private_extents(void)
{
	int state = cancel_disable();
	FILE *policy = fopen("/proc/sys/vm/overcommit_memory", "re");

	if (policy) {
		touching_can_fail = fgetc(policy) == '2';
		fclose(policy);
	}
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	cancel_restore(state);
}

/* Two extents compare equal if either contains the other's first byte. */
static int by_containment(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return (address_of(a->start) >= address_of(b->start) + b->bytes) -
	       (address_of(b->start) >= address_of(a->start) + a->bytes);
}

static struct extent *extent_around(const void *address)
{
	struct extent key = { .start = (uint8_t *)address, .bytes = 1 };
	struct extent **found = tfind(&key, &used_extents, by_containment);

	return found ? *found : NULL;
}

/* Backing more than the machine has would wake the OOM killer before it failed. */
static int check_size(size_t bytes, enum mu_heap_kind kind)
{
	uint64_t most = min_size(sysconf(_SC_PHYS_PAGES) * whole_pages(1), MU_MAX_ARENA_BYTES);
	uint64_t in_use = kind == MU_HEAP_LIKE_MALLOC ? 0 : min_size(backed_bytes, most);

	if (bytes <= most - in_use)
		return 0;
	return fail(-ENOMEM, "%zu bytes do not fit in this task's %llu of shared memory", bytes,
		    (unsigned long long)most);
}

static int allocate(uint64_t bytes, enum mu_heap_kind kind, void **memory)
{
	struct extent *extent = smallest_fit(bytes) ?: add_arena(bytes);
	int err = 0;

	if (!extent)
		return -ENOMEM;
	carve(extent, bytes);
	if (kind == MU_HEAP_BACKED || (kind == MU_HEAP_LIKE_MALLOC && touching_can_fail))
		err = memfd_back(&mu_heap_file, file_offset(extent), extent->bytes);
	if (!err && !tsearch(extent, &used_extents, by_containment))
		err = fail(-ENOMEM, "out of memory");
	if (err) {
		release(extent);
		return err;
	}
	extent->kind = kind;
	if (kind == MU_HEAP_LIKE_MALLOC)
		list_prepend(&private_extents, &extent->node);
	else
		backed_bytes += extent->bytes;
	*memory = extent->start;
	return 0;
}

int mu_heap_alloc(size_t bytes, enum mu_heap_kind kind, void **memory)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err;

	if (mu_node.forked)
		return fail(-EPERM,
			    "this process is a forked child, and the memory is its parent's");
	if (kind == MU_HEAP_LIKE_MALLOC)
		pthread_once(&once, prepare_for_private_extents);
	mutex_lock(&heap_lock);
	err = check_size(bytes, kind) ?: allocate(whole_pages(bytes), kind, memory);
	mutex_unlock(&heap_lock);
	return err;
}

static void deallocate(struct extent *extent)
{
	tdelete(extent, &used_extents, by_containment);
	if (extent->kind == MU_HEAP_LIKE_MALLOC)
		list_remove(&extent->node);
	else
		backed_bytes -= extent->bytes;
	if (extent->registration)
		net_memory_put(extent->registration);
	extent->registration = NULL;
	release(extent);
}

int mu_heap_free(void *memory)
{
	struct extent *extent;
	bool found;

	/* A child that tidies up on its way out must not wipe what its parent still uses. */
	if (mu_node.forked)
		return 0;
	mutex_lock(&heap_lock);
	extent = extent_around(memory);
	found = extent && extent->start == memory;
	if (found)
		deallocate(extent);
	mutex_unlock(&heap_lock);
	return found ? 0 :
		       fail(-EINVAL, "%p is not the start of an allocation of this task", memory);
}

struct net_memory *mu_heap_registration(const void *start, size_t bytes)
{
	struct net_memory *memory = NULL;
	struct extent *extent;

	if (!mu_arena_is_own(address_of(start), bytes))
		return NULL;
	mutex_lock(&heap_lock);
	extent = extent_around(start);
	if (extent && (const uint8_t *)start + bytes <= extent->start + extent->bytes) {
		if (!extent->registration)
			extent->registration = net_memory_open(extent->start, extent->bytes, true);
		memory = extent->registration ? net_memory_get(extent->registration) : NULL;
	}
	mutex_unlock(&heap_lock);
	return memory;
}
