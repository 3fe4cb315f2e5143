/* SPDX-License-Identifier: MIT */
/* CPU quotas of control groups. */
#ifndef LIB_UTIL_CGROUP_H
#define LIB_UTIL_CGROUP_H

/* Like cpus_quota(), for the process whose "cgroup" and "mountinfo" files are in @proc_dir. */
unsigned int cgroup_cpu_quota(const char *proc_dir);

#endif
