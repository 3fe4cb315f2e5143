/* SPDX-License-Identifier: MIT */
/* What a job did between two snapshots. */
#ifndef TOOLS_MU_STAT_ACTIVITY_H
#define TOOLS_MU_STAT_ACTIVITY_H

#include "tools/mu-stat/snapshot.h"

/* In a summary, a row is a task: it has no domain and no unit. */
struct unit_activity {
	const struct domain_view *domain;
	const struct unit_view *unit;
	const struct task_view *task;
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

/* Adds all that a unit has done since it was made. */
void traffic_add_unit(struct traffic *traffic, const struct unit_view *unit);

#endif
