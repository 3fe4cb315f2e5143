// SPDX-License-Identifier: MIT
#include "lib/mu/shm/arena.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/mu/shm/memfd.h"
#include "lib/mu/shm/node.h"
#include "lib/mu/shm/node_lock.h"
#include "lib/util/error.h"

#define SLOTS_PER_ROW	 16
#define ROWS_PER_TASK	 (MU_MAX_ARENAS / SLOTS_PER_ROW + 1)
#define SLOTS_PER_TASK	 (ROWS_PER_TASK * SLOTS_PER_ROW)
#define NR_HINTS	 4096
#define HINT_SHIFT	 21

_Static_assert(MU_MAX_ARENA_BYTES *SLOTS_PER_TASK *MU_MAX_TASKS <= 1ULL << MEMFD_SPARSE_BITS,
	       "each arena of each task has a range of its own");

/* This task's mapping of the arena in one slot of a task's table. */
struct arena_mapping {
	uint64_t serial; /* of the arena that .start maps, or that could not be mapped */
	uint8_t *start;
	uint64_t bytes;
	const struct mu_arena_entry *entry;
	struct arena_mapping *next; /* in the list of live mappings */
	enum mu_arena_need need;
};

struct memfd mu_heap_file;

/* Caches the slot where an address was last found, by hash. A wrong hint only costs a search. */
static uint8_t hints[NR_HINTS];

/* Guards changes to all that follows. Each store-release [MAP] pairs with find_mapped(). */
static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena_mapping **rows; /* by local rank, then by slot; allocated on first use */
static struct arena_mapping *mappings;
static uint64_t bytes_for_transfers;
static uint32_t closings_seen;

void mu_arenas_start(int fd)
{
	memfd_open(&mu_heap_file, fd);
	mu_node_lock_init(fd);
}

static uint64_t range_of(uint32_t local_rank, uint32_t slot)
{
	return (local_rank * SLOTS_PER_TASK + slot) * MU_MAX_ARENA_BYTES;
}

/* Looks the arena up without allocating: only its owner allocates and frees space in the file. */
static int64_t offset_of(uint32_t local_rank, uint32_t slot, uint64_t bytes)
{
	return memfd_find(&mu_heap_file, range_of(local_rank, slot), bytes);
}

static void forget_own(uint32_t slot, uint64_t bytes)
{
	memfd_forget(&mu_heap_file, range_of(mu_node.job.local_rank, slot), bytes);
}

static uint8_t *map_arena(uint64_t offset, uint64_t bytes)
{
	uint8_t *start = map_shared(mu_heap_file.fd, offset, bytes);

	/* A core dump would fill in every hole. */
	if (start)
		madvise(start, bytes, MADV_DONTDUMP);
	return start;
}

static struct mu_arena_table *own_table(void)
{
	return &mu_node.arenas[mu_node.job.local_rank];
}

int mu_arena_open(struct mu_own_arena *arena, uint64_t bytes)
{
	struct mu_arena_table *table = own_table();
	struct mu_arena_entry *entry;
	uint32_t slot = 0;
	int64_t offset;

	while (slot < MU_MAX_ARENAS && table->entries[slot].serial)
		slot++;
	if (slot == MU_MAX_ARENAS)
		return fail(-ENOMEM, "this task's shared memory is in %d pieces already", slot);
	mu_arenas_trim();
	offset = memfd_locate(&mu_heap_file, range_of(mu_node.job.local_rank, slot), bytes);
	if (offset < 0)
		return (int)offset;
	*arena = (struct mu_own_arena){ map_arena(offset, bytes), bytes, offset, slot };
	if (!arena->start) {
		forget_own(slot, bytes);
		return -ENOMEM;
	}
	/* All three pair with read_entry(). */
	entry = &table->entries[slot];
	smp_store_release(&entry->start, address_of(arena->start));
	smp_store_release(&entry->bytes, bytes);
	smp_store_release(&entry->serial, table->last_serial + 1); /* OPEN ARENA */
	if (slot >= table->nr_slots)
		WRITE_ONCE(table->nr_slots, slot + 1);
	smp_store_release(&table->last_serial, entry->serial); /* pairs with mu_arena_gap_at() */
	return 0;
}

void mu_arena_close(const struct mu_own_arena *arena)
{
	struct mu_arena_table *table = own_table();

	WRITE_ONCE(table->entries[arena->slot].serial, 0);
	while (table->nr_slots && !table->entries[table->nr_slots - 1].serial)
		WRITE_ONCE(table->nr_slots, table->nr_slots - 1);
	atomic_add(&mu_node.shared->arenas_closed, 1); /* CLOSE ARENA, pairs with trim() */
	munmap(arena->start, arena->bytes);
	forget_own(arena->slot, arena->bytes);
}

/* If the slot is reused during these loads, mu_arena_holds() finds a changed serial. */
static always_inline struct mu_arena read_entry(const struct mu_arena_entry *entry)
{
	struct mu_arena arena = { .entry = entry };

	/* All three pair with OPEN ARENA. */
	arena.serial = smp_load_acquire(&entry->serial);
	arena.start = smp_load_acquire(&entry->start);
	arena.bytes = arena.serial ? smp_load_acquire(&entry->bytes) : 0;
	return arena;
}

/* Returns the slot of the arena that contains the range, or -1. Leaves .mapped NULL. */
static always_inline int find(struct mu_arena *arena, uint32_t local_rank, uint64_t address,
			      uint64_t bytes)
{
	const struct mu_arena_table *table = &mu_node.arenas[local_rank];
	uint8_t *hint = &hints[((address >> HINT_SHIFT) + local_rank * 61UL) % NR_HINTS];
	uint32_t nr_slots = READ_ONCE(table->nr_slots), slot = READ_ONCE(*hint);

	for (uint32_t tries = 0; tries < nr_slots; tries++, slot++) {
		slot = slot < nr_slots ? slot : 0;
		*arena = read_entry(&table->entries[slot]);
		if (!mu_arena_holds(arena, address, bytes))
			continue;
		if (slot != READ_ONCE(*hint))
			WRITE_ONCE(*hint, slot);
		return (int)slot;
	}
	return -1;
}

struct mu_arena_gap mu_arena_gap_at(const struct mu_arena_table *table, uint64_t address)
{
	uint64_t last_serial =
		smp_load_acquire(&table->last_serial); /* pairs with mu_arena_open() */
	uint64_t nr_slots = READ_ONCE(table->nr_slots), start = 0, end = UINT64_MAX;

	for (uint32_t slot = 0; slot < nr_slots; slot++) {
		struct mu_arena arena = read_entry(&table->entries[slot]);

		if (address - arena.start < arena.bytes)
			return (struct mu_arena_gap){ 0 };
		if (arena.bytes && arena.start > address)
			end = min_size(end, arena.start);
		else if (arena.bytes && arena.start + arena.bytes > start)
			start = arena.start + arena.bytes;
	}
	return (struct mu_arena_gap){ start, end - start, last_serial };
}

bool mu_arena_is_own(uint64_t address, uint64_t bytes)
{
	struct mu_arena arena;

	return find(&arena, mu_node.job.local_rank, address, bytes) >= 0;
}

bool mu_has_arenas(void)
{
	return READ_ONCE(own_table()->nr_slots);
}

static void trim(void)
{
	/* Pairs with CLOSE ARENA. */
	WRITE_ONCE(closings_seen, smp_load_acquire(&mu_node.shared->arenas_closed));
	for (struct arena_mapping **pprev = &mappings, *mapping; (mapping = *pprev);) {
		if (READ_ONCE(mapping->entry->serial) == mapping->serial) {
			pprev = &mapping->next;
			continue;
		}
		munmap(mapping->start, mapping->bytes);
		WRITE_ONCE(mapping->start, NULL);
		if (mapping->need == MU_ARENA_FOR_TRANSFER)
			bytes_for_transfers -= mapping->bytes;
		*pprev = mapping->next;
	}
}

void mu_arenas_trim(void)
{
	if (likely(READ_ONCE(mu_node.shared->arenas_closed) == READ_ONCE(closings_seen)) ||
	    mu_node.forked)
		return;
	pthread_mutex_lock(&mappings_lock);
	trim();
	pthread_mutex_unlock(&mappings_lock);
}

/* Returns the slot's mapping, which may be empty or out of date; or NULL for lack of memory. */
static struct arena_mapping *mapping_for(uint32_t local_rank, uint32_t slot)
{
	struct arena_mapping **row;

	if (!rows)
		smp_store_release(&rows, calloc((size_t)mu_node.job.nr_local_ranks * ROWS_PER_TASK,
						sizeof(struct arena_mapping *))); /* MAP */
	if (!rows)
		return NULL;
	row = &rows[local_rank * ROWS_PER_TASK + slot / SLOTS_PER_ROW];
	if (!*row)
		smp_store_release(row, calloc(SLOTS_PER_ROW, sizeof(**row))); /* MAP */
	return *row ? &(*row)[slot % SLOTS_PER_ROW] : NULL;
}

static bool fits_budget(uint64_t bytes, enum mu_arena_need need)
{
	struct rlimit limit;

	return need == MU_ARENA_FOR_PROGRAM || bytes_for_transfers + bytes <= MU_TRANSFERS_BUDGET ||
	       (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur == RLIM_INFINITY);
}

static void map(struct arena_mapping *mapping, const struct mu_arena *arena, uint32_t local_rank,
		uint32_t slot, enum mu_arena_need need)
{
	int64_t offset = fits_budget(arena->bytes, need) ?
				 offset_of(local_rank, slot, arena->bytes) :
				 -1;

	WRITE_ONCE(mapping->start, offset < 0 ? NULL : map_arena(offset, arena->bytes));
	smp_store_release(&mapping->serial, arena->serial); /* MAP */
	if (!mapping->start)
		return;
	mapping->bytes = arena->bytes;
	mapping->entry = arena->entry;
	mapping->need = need;
	mapping->next = mappings;
	mappings = mapping;
	if (need == MU_ARENA_FOR_TRANSFER)
		bytes_for_transfers += arena->bytes;
}

static noinline uint8_t *map_once(struct mu_arena arena, uint32_t local_rank, uint32_t slot,
				  enum mu_arena_need need)
{
	struct arena_mapping *mapping;
	uint8_t *start = NULL;

	pthread_mutex_lock(&mappings_lock);
	/* The slot's previous arena was counted as closed before this arena was opened. */
	if (READ_ONCE(mu_node.shared->arenas_closed) != closings_seen)
		trim();
	/* Do not map an arena that has closed since it was found: no later trim might unmap it. */
	mapping = READ_ONCE(arena.entry->serial) == arena.serial ? mapping_for(local_rank, slot) :
								   NULL;
	if (mapping && !mapping->start)
		map(mapping, &arena, local_rank, slot, need);
	if (mapping && mapping->serial == arena.serial)
		start = mapping->start;
	pthread_mutex_unlock(&mappings_lock);
	return start;
}

/* Returns NULL if this task has not tried to map the arena yet. */
static always_inline const struct arena_mapping *find_mapped(uint32_t local_rank, uint32_t slot,
							     uint64_t serial)
{
	/* All three loads pair with MAP. */
	struct arena_mapping **all = smp_load_acquire(&rows);
	const struct arena_mapping *row =
		all ? smp_load_acquire(&all[local_rank * ROWS_PER_TASK + slot / SLOTS_PER_ROW]) :
		      NULL;

	if (!row || smp_load_acquire(&row[slot % SLOTS_PER_ROW].serial) != serial)
		return NULL;
	return &row[slot % SLOTS_PER_ROW];
}

bool mu_arena_lookup(struct mu_arena *known, uint32_t local_rank, uint64_t address, uint64_t bytes,
		     enum mu_arena_need need)
{
	const struct arena_mapping *mapping;
	struct mu_arena arena;
	int slot = find(&arena, local_rank, address, bytes);

	if (slot < 0)
		return false;
	mapping = find_mapped(local_rank, slot, arena.serial);
	if (local_rank == mu_node.job.local_rank)
		arena.mapped = pointer_to(arena.start);
	else if (likely(mapping))
		arena.mapped = READ_ONCE(mapping->start);
	/* After one failure, transfers do not try again. */
	if (unlikely(!arena.mapped) && (!mapping || need == MU_ARENA_FOR_PROGRAM))
		arena.mapped = map_once(arena, local_rank, slot, need);
	if (arena.mapped)
		*known = arena;
	return arena.mapped;
}

int mu_arena_back(uint32_t local_rank, uint64_t address, uint64_t bytes)
{
	struct mu_arena arena;
	int slot = find(&arena, local_rank, address, bytes);
	int64_t offset = slot < 0 ? -ENOENT : offset_of(local_rank, slot, arena.bytes);

	if (offset == -ENOENT)
		return fail(-EINVAL, "%p is not in a task's shared memory", pointer_to(address));
	if (offset < 0)
		return (int)offset;
	return memfd_back(&mu_heap_file, offset + address - arena.start, bytes);
}
