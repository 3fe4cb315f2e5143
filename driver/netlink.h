/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family. softmu/netlink.h describes it. */
#ifndef SOFTMU_NETLINK_H
#define SOFTMU_NETLINK_H

#include "driver/task.h"

int mu_netlink_init(void);
void mu_netlink_exit(void);

/* Sends the event for a task's new state. It waits for neither memory nor readers. */
void mu_netlink_announce(const struct mu_task *task, enum mu_task_state state);

#endif
