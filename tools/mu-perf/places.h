/* SPDX-License-Identifier: MIT */
/* Where a task's threads run. */
#ifndef MU_PERF_PLACES_H
#define MU_PERF_PLACES_H

#include <sched.h>

struct places {
	cpu_set_t allowed;
	size_t nr_cpus; /* 0 if they are unknown */
	size_t nr_cores;
	int cpus[CPU_SETSIZE]; /* one of each core, and then the cores' other hardware threads */
};

/* The CPUs that the calling thread may use. */
void places_find(struct places *places);

/* Binds the calling thread to place number @index, or lets it use them all again. */
void places_bind(const struct places *places, size_t index);
void places_unbind(const struct places *places);

#endif
