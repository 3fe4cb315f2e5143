// SPDX-License-Identifier: MIT
/*
 * The table's lock guards everything here. An area joins or leaves a list by one store-release
 * [LIST], which pairs with the next taking of that lock. So a task that dies here can only leak an
 * area.
 */
#include "lib/mu/shm/registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/mu/shm/liveness.h"
#include "lib/util/backoff.h"
#include "lib/util/error.h"

#define MAX_AREAS	(1 << 18)
#define FIRST_AREA	(MU_COMMON_AREA + 1)
#define AREAS_PER_BLOCK 1024
#define NR_BLOCKS	(MAX_AREAS / AREAS_PER_BLOCK)
#define NR_BUCKETS	4096

/* A spare's segments are at most this large, since they count against the driver's budget. */
#define NR_SPARES	10
#define MAX_SPARE_BYTES (5 << 19)

/* A domain's atomic segments are, in order: member table, areas, area table and area blocks. */
#define TABLE_ID (MAX_AREAS * MU_AREA_SEGMENTS)

struct shared_area {
	uint64_t key;
	uint64_t generation; /* no other area's pages, or earlier pages of this one, have had it */
	uint32_t second_bytes; /* of the second segment, once a member that had it has left */
	uint32_t bytes;	     /* of the first segment, which ends with the area's members */
	uint32_t nr_members; /* 0 while the area is free */
	uint32_t nr_missing;
	uint32_t next; /* in the hash bucket while members are missing, or in the free list */
};

struct area_block {
	struct mu_atomic_header header;
	struct shared_area areas[AREAS_PER_BLOCK];
};

struct area_table {
	struct mu_atomic_header header;
	uint32_t lock; /* its holder's task plus 1, or 0 */
	uint32_t nr_areas; /* that have ever been used, from FIRST_AREA on */
	uint32_t first_free;
	uint32_t exits_seen, nr_closed; /* as of the latest search for abandoned areas */
	uint64_t last_generation;
	uint32_t spares[NR_SPARES], next_spare; /* 0 for none; and which is replaced next */
	uint32_t buckets[NR_BUCKETS];
};

/* This task's mappings of an area that it has left. */
struct kept_mappings {
	uint64_t generation; /* 0 for none */
	struct mu_mapping segments[MU_AREA_SEGMENTS];
};

/* This task's mappings of the registry. Blocks are mapped on first use. */
struct mu_registry {
	struct area_table *table;
	struct area_block *blocks[NR_BLOCKS];
	struct kept_mappings kept[NR_SPARES];
	uint32_t next_kept;
};

/* One member of an area. Several members may belong to one task. */
struct area_member {
	uint16_t local_rank;
	bool has_joined, has_left;
};

/* This orders a task's threads, and keeps them from being cancelled with the table's lock. */
static struct mutex thread_lock = MUTEX_INITIALIZER;

/* The node's lock would take more time in system calls than all the rest of a join. */
static void lock_table(struct area_table *table)
{
	struct backoff backoff = { 0 };

	for (bool has_napped = false;; has_napped = backoff_pause(&backoff)) {
		uint32_t holder = READ_ONCE(table->lock);

		/* LOCK, pairs with UNLOCK; or with DEPART, if the holder has died. */
		if ((!holder || (has_napped && mu_liveness_has_ended(holder - 1))) &&
		    try_cmpxchg(&table->lock, &holder, mu_node.job.task + 1))
			return;
	}
}

static void unlock_table(struct area_table *table)
{
	smp_store_release(&table->lock, 0); /* UNLOCK, pairs with LOCK */
}

static uint32_t segment_id(uint32_t area, int which)
{
	return (area - MU_COMMON_AREA) * MU_AREA_SEGMENTS + 1 + which;
}

static uint32_t first_segment(const struct mu_domain *domain, uint32_t area)
{
	return mu_segment(domain->number, MU_SEGMENT_ATOMIC, segment_id(area, 0));
}

void *mu_area_open(const struct mu_domain *domain, uint32_t area, int which, uint64_t bytes,
		   const char *name)
{
	return mu_atomic_open(domain->number, segment_id(area, which), bytes, name);
}

/* Returns NULL if the area's block cannot be mapped. */
static struct shared_area *area_at(struct mu_domain *domain, uint32_t number)
{
	uint32_t index = number / AREAS_PER_BLOCK;
	struct area_block **block = &domain->registry->blocks[index];

	if (!*block)
		*block = mu_atomic_open(domain->number, TABLE_ID + 1 + index, sizeof(**block),
					"rooms");
	return *block ? &(*block)->areas[number % AREAS_PER_BLOCK] : NULL;
}

static uint32_t *bucket_of(const struct mu_domain *domain, uint64_t key)
{
	return &domain->registry->table->buckets[key % NR_BUCKETS];
}

/* Removes an area from its bucket, if it is there. Returns false if a block cannot be mapped. */
static bool unhash_area(struct mu_domain *domain, uint32_t number)
{
	const struct shared_area *area = area_at(domain, number);
	uint32_t *pprev = bucket_of(domain, area->key);

	while (*pprev && *pprev != number) {
		struct shared_area *earlier = area_at(domain, *pprev);

		if (!earlier)
			return false;
		pprev = &earlier->next;
	}
	if (*pprev)
		smp_store_release(pprev, area->next); /* LIST */
	return true;
}

static int alloc_area(struct mu_domain *domain)
{
	struct area_table *table = domain->registry->table;
	uint32_t number = table->first_free ?: FIRST_AREA + table->nr_areas;
	const struct shared_area *area;

	if (number == MAX_AREAS)
		return fail(-ENOMEM, "the client already has %u geometries", table->nr_areas);
	area = area_at(domain, number);
	if (!area)
		return -ENOMEM;
	if (table->first_free)
		smp_store_release(&table->first_free, area->next); /* LIST */
	else
		table->nr_areas++;
	return (int)number;
}

/* The area must be in no list. */
static void free_area(struct mu_domain *domain, uint32_t number)
{
	struct area_table *table = domain->registry->table;
	struct shared_area *area = area_at(domain, number);
	uint32_t first = first_segment(domain, number);

	area->nr_members = 0;
	mu_node.backing->free(mu_node.fd, first, first + MU_AREA_SEGMENTS - 1);
	area->next = table->first_free;
	smp_store_release(&table->first_free, number); /* LIST */
}

static struct area_member *members_of(const struct shared_area *area, void *pages)
{
	return (struct area_member *)((char *)pages + area->bytes) - area->nr_members;
}

static bool may_be_spare(const struct shared_area *area)
{
	return area->bytes <= MAX_SPARE_BYTES && area->second_bytes <= MAX_SPARE_BYTES;
}

static void make_spare(struct mu_domain *domain, uint32_t number, struct mu_atomic_header *header)
{
	struct area_table *table = domain->registry->table;
	uint32_t slot = table->next_spare, replaced;

	for (uint32_t i = 0; i < NR_SPARES; i++)
		slot = table->spares[i] ? slot : i;
	replaced = table->spares[slot];
	table->next_spare = (slot + 1) % NR_SPARES;
	area_at(domain, number)->nr_members = 0;
	strncpy(header->name, "spare geometry", sizeof(header->name));
	smp_store_release(&table->spares[slot], number); /* LIST */
	if (replaced && area_at(domain, replaced))
		free_area(domain, replaced);
}

static void free_if_abandoned(struct mu_domain *domain, uint32_t number, void *pages)
{
	const struct shared_area *area = area_at(domain, number);
	const struct area_member *members = members_of(area, pages);
	bool all_have_left = true;

	for (uint32_t i = 0; i < area->nr_members; i++) {
		if (!members[i].has_left && !mu_has_closed(domain, members[i].local_rank))
			return;
		all_have_left &= members[i].has_left;
	}
	if (!unhash_area(domain, number))
		return;
	if (all_have_left && may_be_spare(area))
		make_spare(domain, number, pages);
	else
		free_area(domain, number);
}

/* A task may exit after the other members have left an area, and then no leaver would free it. */
static void free_abandoned_areas(struct mu_domain *domain)
{
	struct area_table *table = domain->registry->table;
	uint32_t exits = smp_load_acquire(&mu_node.status->departures); /* see ANNOUNCE */
	uint32_t nr_closed = 0;

	if (exits == table->exits_seen)
		return;
	for (uint32_t local_rank = 0; local_rank < mu_node.job.nr_local_ranks; local_rank++)
		nr_closed += mu_has_closed(domain, local_rank);
	for (uint32_t i = 0; nr_closed != table->nr_closed && i < table->nr_areas; i++) {
		const struct shared_area *area = area_at(domain, FIRST_AREA + i);
		uint32_t bytes = area && area->nr_members ? area->bytes : 0;
		void *pages = bytes ? mu_segment_map(first_segment(domain, FIRST_AREA + i), 0,
						     bytes) :
				      NULL;

		if (!pages)
			continue;
		free_if_abandoned(domain, FIRST_AREA + i, pages);
		munmap(pages, bytes);
	}
	table->exits_seen = exits;
	table->nr_closed = nr_closed;
}

static uint64_t bytes_with_members(const struct mu_area_request *request)
{
	return request->bytes + request->nr_members * sizeof(struct area_member);
}

static void unmap_segments(struct mu_mapping segments[MU_AREA_SEGMENTS])
{
	for (int i = 0; i < MU_AREA_SEGMENTS; i++) {
		if (segments[i].pages)
			munmap(segments[i].pages, segments[i].bytes);
		segments[i].pages = NULL;
	}
}

/* Returns false if the area cannot be mapped. */
static bool map_area(struct mu_domain *domain, uint32_t number,
		     struct mu_mapping segments[MU_AREA_SEGMENTS])
{
	const struct shared_area *area = area_at(domain, number);
	struct kept_mappings *kept = domain->registry->kept;

	for (int i = 0; i < NR_SPARES; i++) {
		if (kept[i].generation != area->generation)
			continue;
		memcpy(segments, kept[i].segments, sizeof(kept[i].segments));
		kept[i] = (struct kept_mappings){ 0 };
		return true;
	}
	segments[0].bytes = area->bytes;
	segments[0].pages = mu_segment_map(first_segment(domain, number), 0, area->bytes);
	return segments[0].pages;
}

/* Returns the number of a spare that has been mapped and cleared, or 0 if none fits. */
static int take_spare(struct mu_domain *domain, const struct mu_area_request *request,
		      struct mu_mapping segments[MU_AREA_SEGMENTS])
{
	uint32_t *spares = domain->registry->table->spares;

	for (int i = 0; i < NR_SPARES; i++) {
		uint32_t number = spares[i];
		const struct shared_area *area = number ? area_at(domain, number) : NULL;
		struct mu_atomic_header *header;

		if (!area || area->bytes != bytes_with_members(request) ||
		    !map_area(domain, number, segments))
			continue;
		smp_store_release(&spares[i], 0); /* LIST */
		header = segments[0].pages;
		strncpy(header->name, request->name, sizeof(header->name) - 1);
		memset(header + 1, 0, request->zeroed_bytes - sizeof(*header));
		return (int)number;
	}
	return 0;
}

static int take_fresh(struct mu_domain *domain, const struct mu_area_request *request,
		      struct mu_mapping *first)
{
	int number = alloc_area(domain);

	if (number < 0)
		return number;
	first->bytes = bytes_with_members(request);
	first->pages = mu_area_open(domain, number, 0, first->bytes, request->name);
	if (!first->pages) {
		free_area(domain, number);
		return -ENOMEM;
	}
	*area_at(domain, number) = (struct shared_area){
		.generation = ++domain->registry->table->last_generation,
		.bytes = first->bytes,
	};
	return number;
}

/* Creates an empty area, links it at the bucket's end @pprev, and returns its number. */
static int create_area(struct mu_domain *domain, const struct mu_area_request *request,
		       uint32_t *pprev, struct mu_mapping segments[MU_AREA_SEGMENTS])
{
	int number = take_spare(domain, request, segments) ?: take_fresh(domain, request, segments);
	struct area_member *members;
	struct shared_area *area;

	if (number < 0)
		return number;
	members = (struct area_member *)((char *)segments[0].pages + request->bytes);
	for (uint32_t i = 0; i < request->nr_members; i++)
		members[i] = (struct area_member){ .local_rank = mu_local_rank(
							   request->task_at(request->cookie, i)) };
	area = area_at(domain, number);
	area->key = request->key;
	area->nr_missing = request->nr_members;
	area->next = 0;
	smp_store_release(&area->nr_members, request->nr_members); /* LIST */
	smp_store_release(pprev, number);			   /* LIST */
	return number;
}

static bool has_joined_before(const struct shared_area *area, void *pages)
{
	const struct area_member *members = members_of(area, pages);

	for (uint32_t i = 0; i < area->nr_members; i++)
		if (members[i].local_rank == mu_node.job.local_rank)
			return members[i].has_joined;
	return false;
}

/*
 * Maps the area and returns its number, or returns 0 if it does not match @request. An area that
 * waits for a dead member keeps its key, so a task that uses the key again must skip the area that
 * it has already joined, and may not even have left yet.
 */
static int try_map_area(struct mu_domain *domain, const struct mu_area_request *request,
			uint32_t number, struct mu_mapping segments[MU_AREA_SEGMENTS])
{
	const struct shared_area *area = area_at(domain, number);

	if (!area)
		return -ENOMEM;
	if (area->key != request->key)
		return 0;
	if (area->nr_members != request->nr_members)
		return fail(-EINVAL, "another task counts %u members, and this one %u",
			    area->nr_members, request->nr_members);
	if (!map_area(domain, number, segments))
		return -ENOMEM;
	if (!has_joined_before(area, segments[0].pages))
		return (int)number;
	unmap_segments(segments);
	return 0;
}

static int join(struct mu_domain *domain, const struct mu_area_request *request,
		struct mu_mapping segments[MU_AREA_SEGMENTS])
{
	uint32_t *pprev = bucket_of(domain, request->key);
	struct area_member *members;
	struct shared_area *area;
	int number = 0;

	free_abandoned_areas(domain);
	while (*pprev && !(number = try_map_area(domain, request, *pprev, segments)))
		pprev = &area_at(domain, *pprev)->next;
	number = number ?: create_area(domain, request, pprev, segments);
	if (number < 0)
		return number;
	area = area_at(domain, number);
	members = members_of(area, segments[0].pages);
	for (uint32_t i = 0; i < area->nr_members; i++)
		members[i].has_joined |= members[i].local_rank == mu_node.job.local_rank;
	if (area->nr_missing == request->nr_joining)
		smp_store_release(pprev, area->next); /* LIST */
	area->nr_missing -= request->nr_joining;
	return number;
}

static int open_table(struct mu_domain *domain)
{
	if (!domain->registry)
		domain->registry = calloc(1, sizeof(*domain->registry));
	if (!domain->registry)
		return fail(-ENOMEM, "out of memory");
	if (!domain->registry->table)
		domain->registry->table = mu_atomic_open(domain->number, TABLE_ID,
							 sizeof(struct area_table), "meetings");
	return domain->registry->table ? 0 : -ENOMEM;
}

int mu_area_join(struct mu_domain *domain, const struct mu_area_request *request,
		 struct mu_mapping segments[MU_AREA_SEGMENTS])
{
	int area;

	segments[0] = segments[1] = (struct mu_mapping){ 0 };
	mutex_lock(&thread_lock);
	area = open_table(domain);
	if (!area) {
		lock_table(domain->registry->table);
		area = join(domain, request, segments);
		unlock_table(domain->registry->table);
	}
	mutex_unlock(&thread_lock);
	return area;
}

/* Swaps @mappings with the ones that are to make way for them. */
static void keep_mappings(struct mu_registry *registry, struct kept_mappings *mappings)
{
	uint32_t slot = registry->next_kept;
	struct kept_mappings replaced;

	for (uint32_t i = 0; i < NR_SPARES; i++)
		slot = registry->kept[i].generation ? slot : i;
	registry->next_kept = (slot + 1) % NR_SPARES;
	replaced = registry->kept[slot];
	registry->kept[slot] = *mappings;
	*mappings = replaced;
}

void mu_area_leave(struct mu_domain *domain, uint32_t number, void *pages, struct mu_mapping second)
{
	struct kept_mappings mappings;
	struct area_member *members;
	struct shared_area *area;

	mutex_lock(&thread_lock);
	lock_table(domain->registry->table);
	area = area_at(domain, number);
	mappings = (struct kept_mappings){ area->generation, { { pages, area->bytes }, second } };
	if (second.pages)
		area->second_bytes = second.bytes;
	if (may_be_spare(area))
		keep_mappings(domain->registry, &mappings);
	members = members_of(area, pages);
	for (uint32_t i = 0; i < area->nr_members; i++)
		members[i].has_left |= members[i].local_rank == mu_node.job.local_rank;
	free_if_abandoned(domain, number, pages);
	unlock_table(domain->registry->table);
	mutex_unlock(&thread_lock);
	unmap_segments(mappings.segments);
}

void mu_registry_close(struct mu_domain *domain)
{
	struct mu_registry *registry = domain->registry;

	for (int i = 0; registry && i < NR_SPARES; i++)
		unmap_segments(registry->kept[i].segments);
	for (int i = 0; registry && i < NR_BLOCKS; i++)
		if (registry->blocks[i])
			munmap(registry->blocks[i], sizeof(struct area_block));
	if (registry && registry->table)
		munmap(registry->table, sizeof(struct area_table));
	free(registry);
}
