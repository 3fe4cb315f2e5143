/* SPDX-License-Identifier: MIT */
/*
 * With the driver: a cache of regions, which map any memory of a peer.
 *
 * Pinning costs more than a copy, so a range is attached only when it keeps coming back. A region
 * that is refused, or goes stale before it has paid, is not tried again for a while. Each role of
 * a unit has its own cache, and so needs no lock.
 */
#ifndef LIB_MU_REGION_H
#define LIB_MU_REGION_H

#include "lib/mu/unit.h"

enum mu_access { MU_READ, MU_WRITE };

/* Where the range is mapped until the role's next call, or NULL. @bytes is not 0. */
void *mu_region_reach(struct mu_unit *unit, enum mu_role role, uint32_t place, uint64_t address,
		      uint64_t bytes, enum mu_access access);

/* For the owner: what it reaches between these two stays mapped. They nest; the first may fail. */
bool mu_regions_hold(struct mu_unit *unit);
void mu_regions_release(struct mu_unit *unit);

void mu_regions_free(struct mu_unit *unit);

#endif
