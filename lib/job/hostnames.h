/* SPDX-License-Identifier: MIT */
/*
 * Finding which tasks share a node by their host names, where the launcher does not say. Task 0
 * alone reads every name, so that the launcher's work stays linear. The tasks must agree (see
 * job_agree()) between the three steps. Each returns 0 or a negative errno, with the cause in
 * error_text().
 */
#ifndef LIB_JOB_HOSTNAMES_H
#define LIB_JOB_HOSTNAMES_H

#include "lib/job/launcher_ops.h"

/* Every task stores its host's name with the launcher. */
int hostnames_publish(const struct launcher_ops *launcher, unsigned int task);

/* Task 0 fills @hosts as launcher_ops.locate would, and stores that table with the launcher. */
int hostnames_number(const struct launcher_ops *launcher, uint32_t *hosts, unsigned int nr_tasks);

/* Every task fetches the table. */
int hostnames_fetch(const struct launcher_ops *launcher, uint32_t *hosts, unsigned int nr_tasks);

#endif
