// SPDX-License-Identifier: MIT
#include "lib/mu/fifo/region.h"

#include <errno.h>
#include <softmu/ioctl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/mu/fifo/admission.h"
#include "lib/net/net.h"
#include "lib/util/backoff.h"
#include "lib/util/cancel.h"
#include "lib/util/fd.h"

/* Transfers shorter than LONG_BYTES share the region of the aligned window around them. */
#define WINDOW_BYTES	   (256 << 10)
#define LONG_BYTES	   (16 << 10)
#define POINTS_TO_ATTACH   8 /* a short transfer scores 1, and a long one half of this */
#define POINTS_AFTER_WASTE (-16 * POINTS_TO_ATTACH)
#define USES_TO_BREAK_EVEN	   4
#define LOOKUPS_TO_IDLE	   1024 /* so that too large a working set does not evict itself */

struct cached_region {
	struct mu_range range; /* empty while the entry is free */
	uint8_t *mapped;
	uint64_t uses, last_use;
	uint32_t refs;
	bool retired;		/* to be detached when it is no longer in use */
	struct mu_range wanted; /* the request that caused the attachment */
};

struct mu_region_cache {
	uint32_t lock;	 /* between the role and the engine, which only tries it */
	uint32_t *stale; /* a word for each region */
	uint64_t stale_offset;
	uint64_t lookups;
	uint64_t *in_use_since; /* a value of .lookups, or 0 */
	uint32_t latest;
	struct cached_region regions[MU_UNIT_REGIONS];
	struct mu_admission_table admissions;
};

static uint64_t mapped_bytes; /* by all caches */

static bool try_lock(struct mu_region_cache *cache)
{
	return !__atomic_exchange_n(&cache->lock, 1, __ATOMIC_ACQUIRE); /* pairs with unlock() */
}

static void lock(struct mu_region_cache *cache)
{
	struct backoff backoff = { 0 };

	while (unlikely(!try_lock(cache)))
		backoff_pause(&backoff);
}

static void unlock(struct mu_region_cache *cache)
{
	smp_store_release(&cache->lock, 0); /* pairs with try_lock() */
}

static bool is_stale(const struct mu_region_cache *cache, uint32_t index)
{
	/* Pairs with STALE in the driver, which precedes any message about the changed memory. */
	return smp_load_acquire(&cache->stale[index]);
}

static bool is_in_use(const struct mu_region_cache *cache, const struct cached_region *region)
{
	uint64_t since = smp_load_acquire(cache->in_use_since); /* pairs with LEAVE */

	return since && region->last_use >= since;
}

static void unmap(const struct cached_region *region)
{
	if (!region->mapped)
		return;
	munmap(region->mapped, region->range.bytes);
	atomic_sub(&mapped_bytes, region->range.bytes);
}

static void detach(const struct mu_region_cache *cache, struct cached_region *region)
{
	if (region->refs || is_in_use(cache, region)) {
		region->retired = true;
		return;
	}
	unmap(region);
	*region = (struct cached_region){ 0 };
}

static struct mu_admission_entry *admission_for(struct mu_region_cache *cache,
						struct mu_range range)
{
	if (range.bytes < LONG_BYTES) {
		range.start &= -(uint64_t)WINDOW_BYTES;
		range.bytes = WINDOW_BYTES;
	}
	return mu_admission_lookup(&cache->admissions, &range);
}

static void note_stale(struct mu_region_cache *cache, struct cached_region *region)
{
	if (!region->mapped || region->retired)
		return;
	if (region->uses < USES_TO_BREAK_EVEN)
		admission_for(cache, region->wanted)->points = POINTS_AFTER_WASTE;
	region->retired = true;
}

/* Detaches retired regions, and idle ones if @short_of_pins. Returns a free entry, or -1. */
static int make_space(struct mu_region_cache *cache, bool short_of_pins)
{
	int unused = -1, oldest = 0;

	for (int i = 0; i < MU_UNIT_REGIONS; i++) {
		struct cached_region *region = &cache->regions[i];
		bool idle = cache->lookups - region->last_use >= LOOKUPS_TO_IDLE;

		if (is_stale(cache, i))
			note_stale(cache, region);
		if (region->retired || (idle && short_of_pins))
			detach(cache, region);
		if (!region->mapped)
			unused = i;
		if (region->last_use < cache->regions[oldest].last_use)
			oldest = i;
	}
	if (unused >= 0 || cache->lookups - cache->regions[oldest].last_use < LOOKUPS_TO_IDLE)
		return unused;
	detach(cache, &cache->regions[oldest]);
	return cache->regions[oldest].mapped ? -1 : oldest;
}

static uint64_t limit_of(int resource)
{
	struct rlimit limit = { 0 };

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

/*
 * Regions only save time, so they must not use up limits that the process needs. They count in
 * VmPin, which the kernel checks against RLIMIT_MEMLOCK when a link registers memory.
 */
static bool fits_budget(uint64_t bytes)
{
	bytes += READ_ONCE(mapped_bytes);
	if (bytes > MU_TRANSFERS_BUDGET && limit_of(RLIMIT_AS) != RLIM_INFINITY)
		return false;
	return !mu_spans_nodes() || !net_limits()->pins || bytes <= limit_of(RLIMIT_MEMLOCK) / 8;
}

/* Returns 0 or a negative errno. Failure sets no error text: the transfer takes another path. */
static int attach(struct mu_region_cache *cache, int index, const struct mu_range *wanted)
{
	struct mu_region_attach request = {
		.size = sizeof(request),
		.flags = wanted->access == MU_WRITE ? MU_REGION_F_WRITE : MU_REGION_F_THRIFTY,
		.task = wanted->local_rank,
		.window = wanted->bytes < LONG_BYTES ? WINDOW_BYTES : 0,
		.address = wanted->start,
		.bytes = wanted->bytes,
		.stale_offset = cache->stale_offset + index * sizeof(*cache->stale),
	};
	int protection = PROT_READ | (wanted->access == MU_WRITE ? PROT_WRITE : 0);
	void *mapped;
	int fd;

	if (!fits_budget(request.window ?: request.bytes))
		return -EDQUOT;
	fd = fd_above_stdio(ioctl(mu_node.fd, MU_IOCTL_REGION_ATTACH, &request));
	if (fd < 0)
		return -errno;
	mapped = mmap(NULL, request.out_bytes, protection, MAP_SHARED, fd, 0);
	close_nocancel(fd);
	if (mapped == MAP_FAILED)
		return -ENOMEM;
	cache->regions[index] = (struct cached_region){
		.range = { wanted->local_rank, wanted->access, request.out_address,
			   request.out_bytes },
		.mapped = mapped,
		.wanted = *wanted,
	};
	atomic_add(&mapped_bytes, request.out_bytes);
	return 0;
}

/* Scores a use of @wanted, and attaches it if it has enough points. Returns its entry, or -1. */
static int try_admit(struct mu_region_cache *cache, const struct mu_range *wanted)
{
	struct mu_admission_entry *admission = admission_for(cache, *wanted);
	int index, err;

	admission->points += wanted->bytes < LONG_BYTES ? 1 : POINTS_TO_ATTACH / 2;
	if (admission->points < POINTS_TO_ATTACH)
		return -1;
	index = make_space(cache, false);
	err = index < 0 ? -ENOSPC : attach(cache, index, wanted);
	if (err == -EDQUOT) {
		make_space(cache, true);
		err = attach(cache, index, wanted);
	}
	admission_for(cache, *wanted)->points = err ? POINTS_AFTER_WASTE : 0;
	if (err)
		return -1;
	for (int i = 0; i < MU_UNIT_REGIONS; i++)
		if (i != index &&
		    mu_range_covers(&cache->regions[index].range, &cache->regions[i].range))
			detach(cache, &cache->regions[i]);
	return index;
}

static int look_up(struct mu_region_cache *cache, const struct mu_range *wanted)
{
	for (uint32_t n = 0; n < MU_UNIT_REGIONS; n++) {
		uint32_t index = (cache->latest + n) % MU_UNIT_REGIONS;
		struct cached_region *region = &cache->regions[index];

		if (!mu_range_covers(&region->range, wanted) || region->retired)
			continue;
		if (!is_stale(cache, index))
			return (int)index;
		note_stale(cache, region);
		detach(cache, region);
	}
	return try_admit(cache, wanted);
}

static struct mu_region_cache *cache_of(struct mu_unit *unit, enum mu_role role)
{
	struct mu_region_cache *cache = unit->regions[role];

	if (likely(cache))
		return cache;
	cache = calloc(1, sizeof(*cache));
	if (!cache)
		return NULL;
	cache->stale = unit->pages->control.stale[role];
	cache->stale_offset = mu_segment_offset(unit->segment) +
			      ((char *)cache->stale - (char *)unit->pages);
	cache->in_use_since = &unit->in_use_since[role];
	smp_store_release(&unit->regions[role], cache); /* pairs with mu_regions_drop_stale() */
	return cache;
}

void *mu_region_map(struct mu_unit *unit, enum mu_role role, uint32_t local_rank, uint64_t address,
		    uint64_t bytes, enum mu_access access)
{
	struct mu_range wanted = { local_rank, access, address, bytes };
	struct mu_region_cache *cache = cache_of(unit, role);
	uint8_t *mapped = NULL;
	int index;

	if (!cache || bytes > MU_REGION_MAX_BYTES)
		return NULL;
	lock(cache);
	/* A long transfer takes the time of many short ones. */
	cache->lookups += bytes < LONG_BYTES ? 1 : 8;
	index = look_up(cache, &wanted);
	if (index >= 0) {
		struct cached_region *region = &cache->regions[index];

		cache->latest = index;
		region->uses++;
		region->last_use = cache->lookups;
		if (!unit->in_use_since[role])
			WRITE_ONCE(unit->in_use_since[role], cache->lookups);
		mapped = region->mapped + (address - region->range.start);
	}
	unlock(cache);
	return mapped;
}

_Static_assert(MU_UNIT_REGIONS <= 64, "a hold has a bit for each region");

uint64_t mu_regions_get(struct mu_unit *unit)
{
	struct mu_region_cache *cache = unit->regions[MU_ROLE_OWNER];
	uint64_t mask = 0;

	if (!unit->in_use_since[MU_ROLE_OWNER])
		return 0;
	lock(cache);
	for (int i = 0; i < MU_UNIT_REGIONS; i++) {
		if (!is_in_use(cache, &cache->regions[i]))
			continue;
		cache->regions[i].refs++;
		mask |= UINT64_C(1) << i;
	}
	unlock(cache);
	mu_regions_end_use(unit, MU_ROLE_OWNER);
	return mask;
}

void mu_regions_put(struct mu_unit *unit, uint64_t mask)
{
	struct mu_region_cache *cache = unit->regions[MU_ROLE_OWNER];

	if (!mask)
		return;
	lock(cache);
	for (; mask; mask &= mask - 1) {
		struct cached_region *region = &cache->regions[__builtin_ctzll(mask)];

		if (!--region->refs && region->retired)
			detach(cache, region);
	}
	unlock(cache);
}

/*
 * Unpinning is slow, so it happens outside the lock. A region that still has references is left for
 * mu_regions_put() to detach.
 */
static bool drop_if_stale(struct mu_region_cache *cache, int index)
{
	struct cached_region *region = &cache->regions[index], dropped = { 0 };
	bool done = true;

	if (!is_stale(cache, index))
		return true;
	if (!try_lock(cache))
		return false;
	if (is_stale(cache, index)) {
		note_stale(cache, region);
		done = !is_in_use(cache, region);
		if (done && !region->refs) {
			dropped = *region;
			*region = (struct cached_region){ 0 };
			WRITE_ONCE(cache->stale[index], 0);
		}
	}
	unlock(cache);
	unmap(&dropped);
	return done;
}

bool mu_regions_drop_stale(struct mu_unit *unit)
{
	bool done = true;

	for (int role = 0; role < MU_NR_ROLES; role++) {
		/* Pairs with cache_of(). */
		struct mu_region_cache *cache = smp_load_acquire(&unit->regions[role]);

		for (int i = 0; cache && i < MU_UNIT_REGIONS; i++)
			done &= drop_if_stale(cache, i);
	}
	return done;
}

void mu_regions_free(struct mu_unit *unit)
{
	for (int role = 0; role < MU_NR_ROLES; role++) {
		for (int i = 0; unit->regions[role] && i < MU_UNIT_REGIONS; i++)
			unmap(&unit->regions[role]->regions[i]);
		free(unit->regions[role]);
	}
}
