// SPDX-License-Identifier: MIT
#include "lib/mu/region.h"

#include <errno.h>
#include <softmu/ioctl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/cancel.h"
#include "lib/fd.h"
#include "lib/mu/candidate.h"

/* Shorter transfers share the region of the aligned window around them. */
#define WINDOW_BYTES	   (256 << 10)
#define LONG_BYTES	   (16 << 10)
#define MAX_REGION_BYTES   (UINT64_C(256) << 20)
#define POINTS_TO_ATTACH   8 /* a short transfer scores 1, and a long one half of this */
#define POINTS_AFTER_WASTE (-16 * POINTS_TO_ATTACH)
#define USES_TO_PAY	   4
#define LOOKUPS_TO_IDLE	   1024 /* so that too large a working set does not evict itself */

struct region {
	struct mu_range range; /* empty while the entry is free */
	uint8_t *mapped;
	uint64_t uses, last_use;
	bool retired; /* to be detached when the holds end */
};

struct mu_region_cache {
	uint32_t *stale; /* a word for each region */
	uint64_t stale_offset;
	uint64_t lookups;
	uint64_t held_since; /* in lookups */
	uint32_t holds;
	uint32_t latest;
	struct region regions[MU_UNIT_REGIONS];
	struct mu_candidates candidates;
};

static bool is_stale(const struct mu_region_cache *cache, uint32_t index)
{
	/* Pairs with STALE in the driver. The news that led us here came after any change. */
	return smp_load_acquire(&cache->stale[index]);
}

static void detach(const struct mu_region_cache *cache, struct region *region)
{
	if (cache->holds && region->last_use > cache->held_since) {
		region->retired = true;
		return;
	}
	if (region->mapped)
		munmap(region->mapped, region->range.bytes);
	*region = (struct region){ 0 };
}

static struct mu_candidate *candidate_for(struct mu_region_cache *cache, struct mu_range range)
{
	if (range.bytes < LONG_BYTES) {
		range.start &= -(uint64_t)WINDOW_BYTES;
		range.bytes = WINDOW_BYTES;
	}
	return mu_candidate_for(&cache->candidates, &range);
}

/* Lets go of stale regions, and if @short_of_pins of idle ones. Returns a free entry, or -1. */
static int make_room(struct mu_region_cache *cache, bool short_of_pins)
{
	int vacant = -1, oldest = 0;

	for (int i = 0; i < MU_UNIT_REGIONS; i++) {
		struct region *region = &cache->regions[i];
		bool idle = cache->lookups - region->last_use >= LOOKUPS_TO_IDLE;

		if (is_stale(cache, i) || (idle && short_of_pins))
			detach(cache, region);
		if (!region->mapped)
			vacant = i;
		if (region->last_use < cache->regions[oldest].last_use)
			oldest = i;
	}
	if (vacant >= 0 || cache->lookups - cache->regions[oldest].last_use < LOOKUPS_TO_IDLE)
		return vacant;
	detach(cache, &cache->regions[oldest]);
	return cache->regions[oldest].mapped ? -1 : oldest;
}

/* Returns 0 or a negative errno, which is nobody's error: the bytes will go another way. */
static int attach(struct mu_region_cache *cache, int index, const struct mu_range *wanted)
{
	struct mu_region_attach request = {
		.size = sizeof(request),
		.flags = wanted->access == MU_WRITE ? MU_REGION_F_WRITE : 0,
		.task = wanted->place,
		.window = wanted->bytes < LONG_BYTES ? WINDOW_BYTES : 0,
		.address = wanted->start,
		.bytes = wanted->bytes,
		.stale_offset = cache->stale_offset + index * sizeof(*cache->stale),
	};
	int protection = PROT_READ | (wanted->access == MU_WRITE ? PROT_WRITE : 0);
	int fd = fd_above_stdio(ioctl(mu_node.fd, MU_IOCTL_REGION_ATTACH, &request));
	void *mapped;

	if (fd < 0)
		return -errno;
	mapped = mmap(NULL, request.out_bytes, protection, MAP_SHARED, fd, 0);
	close_nocancel(fd);
	if (mapped == MAP_FAILED)
		return -ENOMEM;
	cache->regions[index] = (struct region){
		.range = { wanted->place, wanted->access, request.out_address, request.out_bytes },
		.mapped = mapped,
	};
	return 0;
}

/* Returns the entry of a new region for @wanted, if its time has come, or -1. */
static int consider(struct mu_region_cache *cache, const struct mu_range *wanted)
{
	struct mu_candidate *candidate = candidate_for(cache, *wanted);
	int index, err;

	candidate->points += wanted->bytes < LONG_BYTES ? 1 : POINTS_TO_ATTACH / 2;
	if (candidate->points < POINTS_TO_ATTACH)
		return -1;
	index = make_room(cache, false);
	err = index < 0 ? -ENOSPC : attach(cache, index, wanted);
	if (err == -EDQUOT) {
		make_room(cache, true);
		err = attach(cache, index, wanted);
	}
	candidate->points = err ? POINTS_AFTER_WASTE : 0;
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
		struct region *region = &cache->regions[index];

		if (!mu_range_covers(&region->range, wanted) || region->retired)
			continue;
		if (!is_stale(cache, index))
			return (int)index;
		if (region->uses < USES_TO_PAY)
			candidate_for(cache, *wanted)->points = POINTS_AFTER_WASTE;
		detach(cache, region);
	}
	return consider(cache, wanted);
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
	unit->regions[role] = cache;
	return cache;
}

void *mu_region_reach(struct mu_unit *unit, enum mu_role role, uint32_t place, uint64_t address,
		      uint64_t bytes, enum mu_access access)
{
	struct mu_range wanted = { place, access, address, bytes };
	struct mu_region_cache *cache = cache_of(unit, role);
	struct region *region;
	int index;

	if (!cache || bytes > MAX_REGION_BYTES)
		return NULL;
	/* A long transfer takes the time of many short ones. */
	cache->lookups += bytes < LONG_BYTES ? 1 : 8;
	index = look_up(cache, &wanted);
	if (index < 0)
		return NULL;
	cache->latest = index;
	region = &cache->regions[index];
	region->uses++;
	region->last_use = cache->lookups;
	return region->mapped + (address - region->range.start);
}

bool mu_regions_hold(struct mu_unit *unit)
{
	struct mu_region_cache *cache = cache_of(unit, MU_ROLE_OWNER);

	if (cache && !cache->holds++)
		cache->held_since = cache->lookups;
	return cache;
}

void mu_regions_release(struct mu_unit *unit)
{
	struct mu_region_cache *cache = unit->regions[MU_ROLE_OWNER];

	if (--cache->holds)
		return;
	for (int i = 0; i < MU_UNIT_REGIONS; i++)
		if (cache->regions[i].retired)
			detach(cache, &cache->regions[i]);
}

void mu_regions_free(struct mu_unit *unit)
{
	for (int role = 0; role < MU_NR_ROLES; role++) {
		for (int i = 0; unit->regions[role] && i < MU_UNIT_REGIONS; i++)
			detach(unit->regions[role], &unit->regions[role]->regions[i]);
		free(unit->regions[role]);
	}
}
