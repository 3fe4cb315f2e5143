/* SPDX-License-Identifier: MIT */
/*
 * A cache of regions. A region maps any memory of a local peer, and needs the driver.
 *
 * Pinning costs more than a copy, so a range is attached only when it is used repeatedly. A region
 * that is refused, or goes stale before it has repaid its cost, is not tried again for a while.
 *
 * Each role of a unit has its own cache. A stale region may be the last pin on memory that its
 * owner has freed, and the role may not use the cache again for hours. So the driver wakes the
 * engine, which drops the stale regions that are not in use.
 */
#ifndef LIB_MU_FIFO_REGION_H
#define LIB_MU_FIFO_REGION_H

#include "lib/mu/fifo/unit.h"

enum mu_access { MU_READ, MU_WRITE };

/* Returns a mapping of the range, valid until mu_regions_end_use(), or NULL. @bytes is not 0. */
void *mu_region_map(struct mu_unit *unit, enum mu_role role, uint32_t local_rank, uint64_t address,
		    uint64_t bytes, enum mu_access access);

static always_inline void mu_regions_end_use(struct mu_unit *unit, enum mu_role role)
{
	smp_store_release(&unit->in_use_since[role], 0); /* END USE, pairs with is_in_use() */
}

/*
 * For the owner. mu_regions_get() acts as mu_regions_end_use(), but takes a reference to each
 * region that was in use. Those stay mapped until the returned mask is passed to mu_regions_put().
 */
uint64_t mu_regions_get(struct mu_unit *unit);
void mu_regions_put(struct mu_unit *unit, uint64_t mask);

/* For the engine. Returns false if a stale region may be left, so the engine must try again. */
bool mu_regions_drop_stale(struct mu_unit *unit);

void mu_regions_free(struct mu_unit *unit);

#endif
