// SPDX-License-Identifier: MIT
#include "lib/mu/fifo/admission.h"

struct mu_candidate *mu_candidate_for(struct mu_candidates *candidates,
				      const struct mu_range *range)
{
	struct mu_candidate *candidate = candidates->latest;

	for (; candidate < candidates->latest + MU_NR_CANDIDATES; candidate++)
		if (mu_range_covers(&candidate->range, range) &&
		    mu_range_covers(range, &candidate->range))
			return candidate;
	candidate = &candidates->latest[candidates->nr_added++ % MU_NR_CANDIDATES];
	*candidate = (struct mu_candidate){ *range, 0 };
	return candidate;
}
