/* SPDX-License-Identifier: MIT */
/*
 * Arenas: the pieces of a task's heap that its local peers can map, on either backing.
 *
 * The tasks of a node share one memfd. A task opens an arena by mapping a range of it, and lists
 * the address in its own table. A peer that meets an address within a listed arena maps that arena
 * whole, and keeps the mapping until the owner has closed it. So allocations take no descriptors
 * and no messages, and address space follows what has been allocated.
 *
 * Each opening has a serial number. The owner stores it after the rest of the entry [OPEN ARENA],
 * and clears it before it unmaps. Whatever message gives a peer an address is sent after these
 * stores, so a mapping may be used for as long as its serial is listed.
 */
#ifndef LIB_MU_SHM_ARENA_H
#define LIB_MU_SHM_ARENA_H

#include "lib/util/base.h"

#define MU_MAX_ARENAS	   255 /* of one task; its table then takes 6 KiB */
#define MU_MAX_ARENA_BYTES (UINT64_C(1) << 42)

struct mu_arena_entry {
	uint64_t serial; /* 0 while the slot is free */
	uint64_t start, bytes;
};

struct mu_arena_table {
	uint64_t nr_slots; /* all later slots are free */
	uint64_t last_serial;
	uint64_t reserved;
	struct mu_arena_entry entries[MU_MAX_ARENAS];
};

/* One thread's cached description of an arena. A zeroed one contains no address. */
struct mu_arena {
	uint64_t start; /* the address in the arena's owner */
	uint64_t bytes;
	uint8_t *mapped;
	uint64_t serial;
	const struct mu_arena_entry *entry;
};

/* One thread's note that no arena of some task has an address in this range. Zeroed, it is empty. */
struct mu_arena_gap {
	uint64_t start, bytes;
	uint64_t last_serial; /* of the task's table: a later arena may fill the gap */
};

/* An arena of this task. */
struct mu_own_arena {
	uint8_t *start;
	uint64_t bytes;
	uint64_t offset; /* in mu_heap_file */
	uint32_t slot;
};

extern struct memfd mu_heap_file __attribute__((visibility("hidden")));

/* Adopts the memfd that the node's tasks share. The node's lock works from then on. */
void mu_arenas_start(int fd);

/* One thread at a time may call these two. The pages are zeroed, and are not backed yet. */
int mu_arena_open(struct mu_own_arena *arena, uint64_t bytes);
void mu_arena_close(const struct mu_own_arena *arena);

/* Any thread may call the rest. */

static always_inline bool mu_arena_holds(const struct mu_arena *arena, uint64_t address,
					 uint64_t bytes)
{
	uint64_t offset = address - arena->start;

	return offset < arena->bytes && bytes <= arena->bytes - offset &&
	       READ_ONCE(arena->entry->serial) == arena->serial;
}

/* Whether the range lies in an arena of this task, and whether this task has any arena. */
bool mu_arena_is_own(uint64_t address, uint64_t bytes);
bool mu_has_arenas(void);

/* A transfer can do without a mapping, so under `ulimit -v` such mappings get only this much. */
#define MU_TRANSFERS_BUDGET (UINT64_C(64) << 20)

enum mu_arena_need { MU_ARENA_FOR_TRANSFER, MU_ARENA_FOR_PROGRAM };

/* Finds the arena of task @local_rank that contains the range, maps it, and fills in *@known. */
bool mu_arena_lookup(struct mu_arena *known, uint32_t local_rank, uint64_t address, uint64_t bytes,
		     enum mu_arena_need need);

/* Returns the gap around @address, which is empty if an arena has that address. */
struct mu_arena_gap mu_arena_gap_at(const struct mu_arena_table *table, uint64_t address);

static always_inline bool mu_arena_gap_holds(const struct mu_arena_gap *gap,
					     const struct mu_arena_table *table, uint64_t address)
{
	return address - gap->start < gap->bytes &&
	       READ_ONCE(table->last_serial) == gap->last_serial;
}

/* Backs a range of any local task's arena with the caller's memory. Returns 0 or -errno. */
int mu_arena_back(uint32_t local_rank, uint64_t address, uint64_t bytes);

/* Unmaps the arenas that their owners have closed. This is cheap if there are none. */
void mu_arenas_trim(void);

#endif
