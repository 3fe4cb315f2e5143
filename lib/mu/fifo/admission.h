/* SPDX-License-Identifier: MIT */
/*
 * Pinning costs more than a copy, so the caches of regions and of registrations take a range only
 * when it keeps coming back. Until then it is a *candidate*, which scores points.
 */
#ifndef LIB_MU_FIFO_ADMISSION_H
#define LIB_MU_FIFO_ADMISSION_H

#include "lib/mu/fifo/region.h"

#define MU_NR_CANDIDATES 64

struct mu_range {
	uint32_t place; /* of the task whose memory it is */
	enum mu_access access;
	uint64_t start, bytes;
};

struct mu_candidate {
	struct mu_range range;
	int points;
};

/* Zeroed, it is empty. */
struct mu_candidates {
	uint32_t nr_added;
	struct mu_candidate latest[MU_NR_CANDIDATES];
};

static inline bool mu_range_covers(const struct mu_range *outer, const struct mu_range *inner)
{
	uint64_t offset = inner->start - outer->start;

	return offset < outer->bytes && inner->bytes <= outer->bytes - offset &&
	       outer->place == inner->place && outer->access >= inner->access;
}

/* The one for exactly @range. A new one has no points, and replaces the oldest. */
struct mu_candidate *mu_candidate_for(struct mu_candidates *candidates,
				      const struct mu_range *range);

#endif
