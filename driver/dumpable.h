/* SPDX-License-Identifier: GPL-2.0 */
/* A process that is not dumpable keeps its memory from its own user, as ptrace(2) describes. */
#ifndef SOFTMU_DUMPABLE_H
#define SOFTMU_DUMPABLE_H

#include <linux/mm_types.h>
#include <linux/pid.h>

/*
 * Returns 0 if @mm is dumpable, -EPERM if it is not, and may return -ESRCH if no thread is left
 * in it. @pid is the process that is likely to use it.
 */
int mu_check_dumpable(struct mm_struct *mm, struct pid *pid);

#endif
