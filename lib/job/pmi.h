/* SPDX-License-Identifier: MIT */
/* A PMI-1 client. Functions return 0 or a negative errno, with the cause in error_text(). */
#ifndef LIB_JOB_PMI_H
#define LIB_JOB_PMI_H

#include "lib/job/job.h"
#include "lib/job/launcher_ops.h"

/* With PMI_PORT, call this before pmi_init(): it trades @id for @job's task and nr_tasks. */
int pmi_introduce(int fd, int id, struct job *job);

/* Does the PMI-1 handshake on @fd, after which pmi_ops works. */
int pmi_init(int fd);

extern const struct launcher_ops pmi_ops;

#endif
