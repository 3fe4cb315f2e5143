/* SPDX-License-Identifier: MIT */
/* A PMI-1 client. Functions return 0 or a negative errno, with the cause in error_text(). */
#ifndef LIB_JOB_PMI_H
#define LIB_JOB_PMI_H

#include "lib/job/job.h"
#include "lib/job/launcher_ops.h"

/* With PMI_PORT, the step before pmi_init(): trades the launcher's @id for a place in the job. */
int pmi_introduce(int fd, int id, struct job *job);

/* Greets the launcher at @fd, after which pmi_protocol works. */
int pmi_init(int fd);

extern const struct protocol pmi_protocol;

#endif
