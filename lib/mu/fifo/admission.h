/* SPDX-License-Identifier: MIT */
/*
 * Pinning costs more than a copy, so the caches of regions and of registrations admit a range only
 * when it is used repeatedly. Until then the range scores points in an admission entry.
 */
#ifndef LIB_MU_FIFO_ADMISSION_H
#define LIB_MU_FIFO_ADMISSION_H

#include "lib/mu/fifo/region.h"

#define MU_ADMISSION_ENTRIES 64

struct mu_range {
	uint32_t local_rank; /* of the task that owns the memory */
	enum mu_access access;
	uint64_t start, bytes;
};

struct mu_admission_entry {
	struct mu_range range;
	int points;
};

/* A zeroed table is empty. */
struct mu_admission_table {
	uint32_t nr_added;
	struct mu_admission_entry latest[MU_ADMISSION_ENTRIES];
};

static inline bool mu_range_covers(const struct mu_range *outer, const struct mu_range *inner)
{
	uint64_t offset = inner->start - outer->start;

	return offset < outer->bytes && inner->bytes <= outer->bytes - offset &&
	       outer->local_rank == inner->local_rank && outer->access >= inner->access;
}

/* Returns the entry for exactly @range. A new entry has no points, and replaces the oldest. */
struct mu_admission_entry *mu_admission_lookup(struct mu_admission_table *table,
					       const struct mu_range *range);

#endif
