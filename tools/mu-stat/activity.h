/* SPDX-License-Identifier: MIT */
/* What a job did between two snapshots. */
#ifndef TOOLS_MU_STAT_ACTIVITY_H
#define TOOLS_MU_STAT_ACTIVITY_H

#include "tools/mu-stat/snapshot.h"

/* Lanes and reception FIFOs count at the receiver; the paths of enum mu_path at the copier. */
enum { ROUTE_LANE, ROUTE_FIFO, ROUTE_COPIED, NR_ROUTES = ROUTE_COPIED + MU_NR_PATHS };

struct traffic {
	uint64_t packets, stalls, bytes[NR_ROUTES]; /* in the interval */
	uint64_t waiting, backlog;		    /* at its end */
	double fill;				    /* of the fullest FIFO, from 0 to 1 */
};

struct unit_activity {
	const struct domain_view *domain;
	const struct unit_view *unit;
	struct traffic traffic;
};

struct activity {
	struct traffic total;
	struct unit_activity *units;
	size_t nr_units;
};

/* Whatever @before lacks has counted up from zero. The result points into @job. */
void activity_measure(struct activity *activity, const struct job_view *job,
		      const struct snapshot *before);
void activity_sort_busiest_first(struct activity *activity);
void activity_free(struct activity *activity);

const char *route_name(int route);

#endif
