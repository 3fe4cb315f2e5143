/* SPDX-License-Identifier: MIT */
/* Draining before a task leaves a domain or exits, so that what it has sent still arrives. */
#ifndef LIB_MU_PROGRESS_DRAIN_H
#define LIB_MU_PROGRESS_DRAIN_H

#include "lib/mu/fifo/unit.h"

/*
 * Stops accepting messages in @domain (NULL: in every domain), and works until nothing is queued
 * there and no RMA is outstanding. Gives up, with a warning, when nothing has moved for
 * SOFTMU_DRAIN_SECONDS; but by default not on a task that has yet to read our messages.
 */
void mu_drain(struct mu_domain *domain);

/* Drains every domain and marks the task as exited. The library's destructor calls this. */
void mu_node_exit(void);

#endif
