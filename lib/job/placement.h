/* SPDX-License-Identifier: MIT */
/* Turning the launcher's numbers for its hosts into the job's nodes and local ranks. */
#ifndef LIB_JOB_PLACEMENT_H
#define LIB_JOB_PLACEMENT_H

#include "lib/job/job.h"

/*
 * Completes @job, given its task and nr_tasks. @hosts has a number below JOB_MAX_TASKS for each
 * task, the same for those that share a node. The three tables are one allocation, at node_of.
 */
int placement_fill(struct job *job, const uint32_t *hosts);

#endif
