/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The generic netlink family "softmu": a view of the driver's jobs, from any network namespace.
 *
 * A socket sees the jobs of the effective user who opened it, if they were created in the asker's
 * PID namespace or below. It sees all jobs if its request passes netlink's usual test for
 * CAP_SYS_ADMIN in the initial user namespace. A multicast group could not keep users apart, so
 * each socket that subscribes is sent its own copy of an event.
 *
 * Commands and attributes are only ever added, at the end. A reader skips those that it does not
 * know; the driver refuses them, with EOPNOTSUPP and EINVAL.
 */
#ifndef _UAPI_SOFTMU_NETLINK_H
#define _UAPI_SOFTMU_NETLINK_H

#define MU_NL_FAMILY "softmu"
#define MU_NL_VERSION 1

#define MU_NL_USER_SUBSCRIBERS 16 /* sockets of one user */
#define MU_NL_FILL_FULL 65536

enum mu_nl_command {
	MU_NL_CMD_UNSPEC = 0,

	/*
	 * A dump, by rising id: a job's attributes, NR_TASKS, SHARED_BYTES and its pins; and its tasks'
	 * sums of STREAMED_BYTES, REGION_BYTES and DOORBELL_BYTES.
	 */
	MU_NL_CMD_GET_JOBS = 1,

	/*
	 * A dump that takes JOB_ID. For every task number: JOB_ID, a task's attributes and its
	 * counters. ENOENT: there is no such job, or it is another user's.
	 */
	MU_NL_CMD_GET_TASKS = 2,

	/*
	 * Sends events to this socket until it is closed; asking again changes nothing. EBUSY: the
	 * user, or the machine, has too many subscribers. Later, a receive fails with ENOBUFS
	 * if events were lost, and with ENODEV when the driver is unloaded.
	 */
	MU_NL_CMD_SUBSCRIBE = 3,

	/* Events, with sequence number 0: a job's attributes and a task's. */
	MU_NL_EVENT_JOIN = 4,
	MU_NL_EVENT_EXIT = 5,
	MU_NL_EVENT_DEATH = 6,
};

/* Names are strings of any bytes that a task chose: escape them before they are shown. */
enum mu_nl_attribute {
	MU_NL_ATTR_UNSPEC = 0,
	MU_NL_ATTR_PAD = 1,

	/* A job's attributes. */
	MU_NL_ATTR_JOB_ID = 2,	 /* u64 */
	MU_NL_ATTR_JOB_NAME = 3, /* string */
	MU_NL_ATTR_UID = 4,	 /* u32, in the user namespace of the socket's opener */

	MU_NL_ATTR_NR_TASKS = 5,     /* u32 */
	MU_NL_ATTR_SHARED_BYTES = 6, /* u64, of all its segments */

	/* A task's attributes. A dump has the last two only while the task runs. */
	MU_NL_ATTR_TASK = 7,	   /* u32 */
	MU_NL_ATTR_STATE = 8,	   /* u32, enum mu_task_state */
	MU_NL_ATTR_PID = 9,	   /* u32, in the asker's PID namespace; 0 if it is not there */
	MU_NL_ATTR_TASK_NAME = 10, /* string */

	/*
	 * Counters, each a u64 summed over the task's units. They come from pages that the job can
	 * write, so they may hold anything, and they fall when a unit is freed.
	 */
	MU_NL_ATTR_LANE_PACKETS = 11, /* received */
	MU_NL_ATTR_FIFO_PACKETS = 12, /* in the reception FIFO */
	MU_NL_ATTR_SERVICE_PACKETS = 13,
	MU_NL_ATTR_LANE_BYTES = 14,
	MU_NL_ATTR_FIFO_BYTES = 15,
	MU_NL_ATTR_STREAMED_BYTES = 16, /* copied by the task: see enum mu_path */
	MU_NL_ATTR_REGION_BYTES = 17,
	MU_NL_ATTR_DOORBELL_BYTES = 18,
	MU_NL_ATTR_STALLS = 19,	 /* of those who send to it */
	MU_NL_ATTR_WAITING = 20, /* packets, now */
	MU_NL_ATTR_BACKLOG = 21, /* descriptors, now */
	MU_NL_ATTR_FILL = 22,	 /* no sum: of its fullest FIFO, up to MU_NL_FILL_FULL */

	/* A job's pins, each a u64. */
	MU_NL_ATTR_PINNED_BYTES = 23,	   /* the sizes of its regions, which may overlap */
	MU_NL_ATTR_PIN_REFUSALS = 24,	   /* attaches that were past the budget */
	MU_NL_ATTR_USER_PINNED_BYTES = 25, /* what all its user's jobs take of the budget */
	MU_NL_ATTR_PIN_LIMIT_BYTES = 26,   /* the budget */

	MU_NL_NR_ATTRS /* grows */
};

#endif
