// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/registration.h"

#include <softmu/ioctl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/mu/fifo/admission.h"
#include "lib/net/net.h"
#include "lib/util/cancel.h"
#include "lib/util/fd.h"

#define POINTS_TO_CACHE	   2 /* each use scores 1 */
#define POINTS_AFTER_WASTE (-16)
#define USES_TO_BREAK_EVEN	   2
#define LOOKUPS_TO_IDLE	   256 /* so that too large a working set does not evict itself */

struct cached_registration {
	struct mu_range range; /* empty while the entry is free */
	struct net_memory *memory;
	void *anchor; /* a mapping keeps the region, and unlike a descriptor is not inherited */
	uint64_t uses, last_use;
};

static struct mutex cache_lock = MUTEX_INITIALIZER; /* taken before the net's lock */
static struct cached_registration entries[MU_CACHED_REGISTRATIONS];
static struct mu_admission_table admissions;
static uint64_t lookups, cached_bytes;

static uint32_t *stale_word(const struct cached_registration *entry)
{
	return &mu_node.shared->tasks[mu_node.job.local_rank].stale[entry - entries];
}

static void release(struct cached_registration *entry)
{
	if (entry->memory)
		net_memory_put(entry->memory);
	munmap(entry->anchor, 1);
	cached_bytes -= entry->range.bytes;
	*entry = (struct cached_registration){ 0 };
}

static void release_stale(void)
{
	for (struct cached_registration *entry = entries; entry < entries + ARRAY_SIZE(entries);
	     entry++) {
		/* Pairs with STALE in the driver, which precedes any use of the changed memory. */
		if (!entry->memory || !smp_load_acquire(stale_word(entry)))
			continue;
		if (entry->uses < USES_TO_BREAK_EVEN)
			mu_admission_lookup(&admissions, &entry->range)->points =
				POINTS_AFTER_WASTE;
		release(entry);
	}
}

/*
 * The link's buffers take up to half of the limit, and regions and allocator memory need some. What
 * is cached here counts twice in VmPin: as a registration, and as a region.
 */
static uint64_t budget(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return min_size(limit.rlim_cur / 8, MU_REGION_MAX_BYTES);
}

static struct cached_registration *make_space(uint64_t bytes)
{
	uint64_t most = budget();
	struct cached_registration *unused = NULL;

	for (struct cached_registration *entry = entries; entry < entries + ARRAY_SIZE(entries);
	     entry++) {
		bool is_needed = bytes <= most && (!unused || cached_bytes + bytes > most);

		if (entry->memory && is_needed && lookups - entry->last_use >= LOOKUPS_TO_IDLE)
			release(entry);
		if (!entry->memory)
			unused = entry;
	}
	return cached_bytes + bytes <= most ? unused : NULL;
}

/* Attach the region before registering, so that no change of the pages can go unnoticed. */
static bool fill(struct cached_registration *entry, const struct mu_range *range)
{
	struct mu_region_attach request = {
		.size = sizeof(request),
		.flags = range->access == MU_WRITE ? MU_REGION_F_WRITE : 0,
		.task = range->local_rank,
		.address = range->start,
		.bytes = range->bytes,
		.stale_offset = mu_segment_offset(mu_segment(0, MU_SEGMENT_ATOMIC, 0)) +
				(address_of(stale_word(entry)) - address_of(mu_node.shared)),
	};
	int fd = fd_above_stdio(ioctl(mu_node.fd, MU_IOCTL_REGION_ATTACH, &request));
	void *anchor;

	if (fd < 0)
		return false;
	anchor = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
	close_nocancel(fd);
	if (anchor == MAP_FAILED)
		return false;
	*entry = (struct cached_registration){ .range = *range, .anchor = anchor };
	cached_bytes += range->bytes;
	entry->memory = net_memory_open(pointer_to(range->start), range->bytes,
					range->access == MU_WRITE);
	if (!entry->memory)
		release(entry);
	return entry->memory;
}

static struct cached_registration *look_up(const struct mu_range *wanted)
{
	struct mu_admission_entry *admission;
	struct cached_registration *entry;

	release_stale();
	for (entry = entries; entry < entries + ARRAY_SIZE(entries); entry++)
		if (mu_range_covers(&entry->range, wanted))
			return entry;
	admission = mu_admission_lookup(&admissions, wanted);
	if (++admission->points < POINTS_TO_CACHE)
		return NULL;
	entry = make_space(wanted->bytes);
	if (entry && !fill(entry, wanted))
		entry = NULL;
	admission->points = entry ? 0 : POINTS_AFTER_WASTE;
	return entry;
}

void mu_registrations_drop_stale(void)
{
	mutex_lock(&cache_lock);
	release_stale();
	mutex_unlock(&cache_lock);
}

struct net_memory *mu_cached_registration(void *start, uint64_t bytes, enum mu_access access)
{
	struct net_memory *memory = NULL;
	struct cached_registration *entry;

	if (!net_limits()->worth_caching || !mu_node.backing->has_regions)
		return NULL;
	mutex_lock(&cache_lock);
	lookups++;
	entry = look_up(
		&(struct mu_range){ mu_node.job.local_rank, access, address_of(start), bytes });
	if (entry) {
		entry->uses++;
		entry->last_use = lookups;
		memory = net_memory_get(entry->memory);
	}
	mutex_unlock(&cache_lock);
	return memory;
}
