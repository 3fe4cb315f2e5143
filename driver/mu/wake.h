/* SPDX-License-Identifier: GPL-2.0 */
/* Sleeping on bells, and ringing them. softmu/layout.h has the protocol. */
#ifndef SOFTMU_MU_WAKE_H
#define SOFTMU_MU_WAKE_H

#include <linux/poll.h>

#include "driver/segment.h"
#include "driver/task.h"

void mu_wake_init_task(struct mu_task *task);
__poll_t mu_task_poll(struct file *file, poll_table *table);
int mu_wait_ioctl(struct mu_task *task, void *args);
int mu_wake_ioctl(struct mu_task *task, void *args);

/* After giving a unit a packet, or changing one of its counters. */
void mu_ring_unit(struct mu_job *job, struct mu_segment *unit);

/* Everyone in MU_IOCTL_WAIT returns, whatever its word holds. */
void mu_wake_all_sleepers(struct mu_job *job);

/* It does not sleep. */
void mu_wake_engine(struct mu_job *job, u32 task);

/* After the end of a task: rings every bell too. */
void mu_wake_everyone(struct mu_job *job);

#endif
