/* SPDX-License-Identifier: MIT */
/*
 * Where a launcher does not say which tasks share a node, their host names do. Task 0 alone reads
 * every name, so that the launcher's work stays linear. An agreement must come between the steps.
 * They return 0 or a negative errno, with the cause in error_text().
 */
#ifndef LIB_JOB_HOSTNAMES_H
#define LIB_JOB_HOSTNAMES_H

#include "lib/job/launcher_ops.h"

/* Every task leaves its host's name with the launcher. */
int hostnames_publish(const struct protocol *launcher, unsigned int task);

/* Task 0 numbers the hosts, as protocol.locate would in @hosts, and leaves that table too. */
int hostnames_number(const struct protocol *launcher, uint32_t *hosts, unsigned int nr_tasks);

/* Every task fetches the table. */
int hostnames_fetch(const struct protocol *launcher, uint32_t *hosts, unsigned int nr_tasks);

#endif
