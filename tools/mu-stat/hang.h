/* SPDX-License-Identifier: MIT */
/*
 * Which waits can never end. A rank is *stuck* if every rank that could end any of its waits is
 * stuck too, or gone. Whatever is not known counts as able to end a wait.
 */
#ifndef TOOLS_MU_STAT_HANG_H
#define TOOLS_MU_STAT_HANG_H

#include "tools/mu-stat/places.h"
#include "tools/mu-stat/ranks.h"

/* Whom a request, or all of a rank's, depends on. */
struct dependence {
	struct places awaited;
	struct places involved; /* those, and the members that have come to its collective */
	struct places lost;	/* awaited, gone, and sure to be missed */
	bool is_open;		/* something else may end it */
	bool is_remote;		/* such as a rank of another node */
};

/* Each waits for the next, and the last for the first. */
struct cycle {
	uint32_t *places;
	size_t length;
	bool is_certain; /* no thread that is not blocked can break it */
};

struct hang {
	struct dependence *of_rank; /* by place */
	struct places stuck;
	struct cycle *cycles;
	size_t nr_cycles;
};

void hang_find(struct hang *hang, const struct mpi_job *job);
void hang_free(struct hang *hang);

struct dependence dependence_of(const struct mpi_job *job, const struct rank *rank,
				const struct mu_board_request *request);

#endif
