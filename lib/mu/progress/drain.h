/* SPDX-License-Identifier: MIT */
/* Leaving in good order: what this task has sent must survive it. */
#ifndef LIB_MU_PROGRESS_DRAIN_H
#define LIB_MU_PROGRESS_DRAIN_H

#include "lib/mu/fifo/unit.h"

/*
 * Takes no more messages in @domain (NULL: in any), and works until nothing is queued or lent
 * there. Gives up, with a warning, when nothing has moved for SOFTMU_DRAIN_SECONDS; but by default
 * not on a task that has yet to read our messages.
 */
void mu_drain(struct mu_domain *domain);

/* The task's last act. */
void mu_depart(void);

#endif
