/* SPDX-License-Identifier: MIT */
/* The driver's netlink family, through libnl. Calls return 0 or a negative NLE_ code. */
#ifndef TOOLS_MU_STAT_NETLINK_H
#define TOOLS_MU_STAT_NETLINK_H

#include <netlink/errno.h>
#include <softmu/netlink.h>

#include "tools/mu-stat/text.h"

/* An attribute that is absent reads as 0, or as an empty name. */
struct message {
	uint8_t command;
	uint64_t numbers[MU_NL_NR_ATTRS];
	struct text job_name, task_name;
};

typedef void message_visitor(const struct message *message, void *argument);

struct netlink {
	struct nl_sock *socket;
	int family;
	message_visitor *visit; /* gets whatever the calls below receive */
	void *argument;
};

/* After a failure there is nothing to close. -NLE_OBJ_NOTFOUND: the driver is not loaded. */
int netlink_open(struct netlink *netlink);
void netlink_close(struct netlink *netlink);

int netlink_dump_jobs(struct netlink *netlink);
int netlink_dump_tasks(struct netlink *netlink, uint64_t job);
int netlink_subscribe(struct netlink *netlink);

/* Waits for one event. -NLE_NOMEM: some were lost. */
int netlink_receive(struct netlink *netlink);

#endif
