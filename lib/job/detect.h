/* SPDX-License-Identifier: MIT */
/* What the environment says about the launcher that started this process. */
#ifndef LIB_JOB_DETECT_H
#define LIB_JOB_DETECT_H

#include "lib/job/job.h"
#include "lib/job/launcher_ops.h"

/*
 * Fills in @job's task and nr_tasks, and *@ops, which is NULL without a launcher. From then on the
 * connection is this process's alone: a program that it starts is a job of one.
 */
int launcher_connect(const struct launcher_ops **ops, struct job *job);

#endif
