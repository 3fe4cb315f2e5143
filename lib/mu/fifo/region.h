/* SPDX-License-Identifier: MIT */
/*
 * With the driver: a cache of regions, which map any memory of a peer.
 *
 * Pinning costs more than a copy, so a range is attached only when it keeps coming back. A region
 * that is refused, or goes stale before it has paid, is not tried again for a while.
 *
 * Each role of a unit has its own cache. A stale region may be all that keeps memory which its owner
 * has freed, and the role may not come back for hours. So the driver wakes the engine, which drops
 * the stale regions that are not in use.
 */
#ifndef LIB_MU_FIFO_REGION_H
#define LIB_MU_FIFO_REGION_H

#include "lib/mu/fifo/unit.h"

enum mu_access { MU_READ, MU_WRITE };

/* Where the range is mapped until the role calls mu_regions_leave(), or NULL. @bytes is not 0. */
void *mu_region_reach(struct mu_unit *unit, enum mu_role role, uint32_t place, uint64_t address,
		      uint64_t bytes, enum mu_access access);

static always_inline void mu_regions_leave(struct mu_unit *unit, enum mu_role role)
{
	smp_store_release(&unit->reaching_since[role],
			  0); /* LEAVE, pairs with is_being_reached() */
}

/* For the owner: leaves, but what it has reached since it last did stays mapped until the release. */
uint64_t mu_regions_hold(struct mu_unit *unit);
void mu_regions_release(struct mu_unit *unit, uint64_t hold);

/* For the engine. Returns false if a stale region may be left, so that it must try again. */
bool mu_regions_drop_stale(struct mu_unit *unit);

void mu_regions_free(struct mu_unit *unit);

#endif
