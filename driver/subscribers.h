/* SPDX-License-Identifier: GPL-2.0 */
/* The netlink sockets that have asked for events, and what each may see. */
#ifndef SOFTMU_SUBSCRIBERS_H
#define SOFTMU_SUBSCRIBERS_H

#include <linux/pid.h>
#include <linux/skbuff.h>

#include "driver/job.h"

struct mu_viewer {
	kuid_t user;
	bool sees_all;
};

/* Only while the request is being sent: this looks at the caller too. */
struct mu_viewer mu_viewer_of(const struct sk_buff *request);

/* Containers may share a user id, so a job is hidden wherever its creator's PID is. */
static inline bool mu_viewer_sees(const struct mu_viewer *viewer, struct pid_namespace *pid_ns,
				  const struct mu_job *job)
{
	return viewer->sees_all ||
	       (uid_eq(viewer->user, job->user) && pid_nr_ns(job->creator, pid_ns));
}

/* Returns a message in the terms of these namespaces, or NULL. It must not sleep. */
typedef struct sk_buff *(*mu_event_writer)(const void *event, struct user_namespace *user_ns,
					   struct pid_namespace *pid_ns);

int mu_subscribers_add(const struct sk_buff *request);
void mu_subscribers_send(const struct mu_job *job, mu_event_writer write, const void *event);

int mu_subscribers_init(void);
void mu_subscribers_exit(void);

#endif
