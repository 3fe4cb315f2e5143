/* SPDX-License-Identifier: MIT */
/* What /proc says about a process. */
#ifndef MU_RUN_PROCFS_H
#define MU_RUN_PROCFS_H

#include <stdbool.h>
#include <sys/types.h>

/* The /proc of another PID namespace has numbers that mean other processes here. */
bool procfs_is_ours(void);

/* 0 if the process is gone. */
pid_t procfs_parent(pid_t pid);

/* The wait status to come from a process that has begun to exit; otherwise 0. */
int procfs_exit_status(pid_t pid);

#endif
