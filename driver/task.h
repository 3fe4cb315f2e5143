/* SPDX-License-Identifier: GPL-2.0 */
/* A task is the address space that joined. The object lives as long as the task's file. */
#ifndef SOFTMU_TASK_H
#define SOFTMU_TASK_H

#include <linux/mmu_notifier.h>
#include <linux/sched.h>

#include "driver/job.h"

struct mu_task {
	struct mu_job *job;
	u32 number;
	struct mm_struct *mm; /* the registered notifier keeps the struct, but not the memory */
	struct mmu_notifier notifier;
	struct pid *pid; /* the process that joined, which the address space may outlive */
	char name[TASK_COMM_LEN];
	struct delayed_work second_look; /* see wake.c */
};

/* Returns the task's file descriptor. */
int mu_task_join(struct mu_job *job, const struct mu_task_join *args);

/* Whether the caller is the task, and not a child or a program that inherited its file. */
bool mu_task_is_caller(const struct mu_task *task);

/* A running task's memory, for mmput(); -ESRCH or -EPERM otherwise. */
struct mm_struct *mu_task_get_mm(struct mu_job *job, u32 number);

#endif
