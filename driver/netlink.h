/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family. softmu/netlink.h describes it. */
#ifndef SOFTMU_NETLINK_H
#define SOFTMU_NETLINK_H

#include "driver/task.h"

int mu_netlink_init(void);
void mu_netlink_exit(void);

/* A job is listed once it is complete. Removing one that never was does nothing. */
int mu_netlink_add_job(struct mu_job *job);
void mu_netlink_remove_job(struct mu_job *job);

/* Sends the event for a task's new state. It waits for neither memory nor readers. */
void mu_netlink_announce(const struct mu_task *task, enum mu_task_state state);

#endif
