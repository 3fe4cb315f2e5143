/* SPDX-License-Identifier: MIT */
/* The CPUs that this process may use. No function here fails or is a cancellation point. */
#ifndef LIB_UTIL_CPUS_H
#define LIB_UTIL_CPUS_H

#include <sched.h>

/* Gets the affinity mask, which is never empty. CPU numbers are taken modulo CPU_SETSIZE. */
void cpus_allowed(cpu_set_t *set);

/* The tightest cgroup quota (v1 or v2) on the process, in whole CPUs: at least 1, or UINT_MAX. */
unsigned int cpus_quota(void);

/* The nominal clock rate; never 0. */
unsigned int cpus_mhz(void);

#endif
