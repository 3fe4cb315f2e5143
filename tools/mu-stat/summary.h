/* SPDX-License-Identifier: MIT */
/* What netlink tells of the driver's jobs: their pins, and sums for each task. */
#ifndef TOOLS_MU_STAT_SUMMARY_H
#define TOOLS_MU_STAT_SUMMARY_H

#include "tools/mu-stat/netlink.h"
#include "tools/mu-stat/snapshot.h"

/* Returns how many. They have no tasks yet, and *@jobs is for free(). */
size_t summary_list_jobs(struct netlink *netlink, const struct filter *filter,
			 struct job_view **jobs);

/* False if the job has ended, or lacks the filter's task. */
bool summary_add_tasks(struct netlink *netlink, struct job_view *job, const struct filter *filter);

#endif
