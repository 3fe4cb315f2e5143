/* SPDX-License-Identifier: MIT */
/* What the machine gives this process. None of these fails, or is a cancellation point. */
#ifndef LIB_UTIL_CPUS_H
#define LIB_UTIL_CPUS_H

#include <sched.h>

/* The CPUs that the process may run on; never empty. CPUs past CPU_SETSIZE are folded onto it. */
void cpus_allowed(cpu_set_t *set);

/* The tightest cgroup quota (v1 or v2) above the process, in whole CPUs: at least 1, or UINT_MAX. */
unsigned int cpus_quota(void);

/* The nominal clock rate; never 0. */
unsigned int cpus_mhz(void);

#endif
