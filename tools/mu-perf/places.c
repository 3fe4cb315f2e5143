// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/mu-perf/places.h"

/* A core goes by the number of its first hardware thread. */
static int core_of(int cpu)
{
	char path[96], list[32];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
		 cpu);
	file = fopen(path, "re");
	if (!file)
		return cpu;
	if (fgets(list, sizeof(list), file))
		cpu = (int)strtol(list, NULL, 10);
	fclose(file);
	return cpu;
}

void places_find(struct places *places)
{
	cpu_set_t left;

	*places = (struct places){ 0 };
	if (sched_getaffinity(0, sizeof(places->allowed), &places->allowed)) {
		warn("threads run unbound");
		return;
	}
	/* Each pass takes one more CPU from each core. */
	for (left = places->allowed; CPU_COUNT(&left);) {
		cpu_set_t cores;

		CPU_ZERO(&cores);
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
			int core = CPU_ISSET(cpu, &left) ? core_of(cpu) : -1;

			if (core < 0 || CPU_ISSET(core, &cores))
				continue;
			CPU_SET(core, &cores);
			CPU_CLR(cpu, &left);
			places->cpus[places->nr_cpus++] = cpu;
		}
		if (!places->nr_cores)
			places->nr_cores = places->nr_cpus;
	}
}

void places_bind(const struct places *places, size_t index)
{
	cpu_set_t one;

	if (!places->nr_cpus)
		return;
	CPU_ZERO(&one);
	CPU_SET(places->cpus[index % places->nr_cpus], &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		err(1, "cannot bind thread %zu", index);
}

void places_unbind(const struct places *places)
{
	if (places->nr_cpus && sched_setaffinity(0, sizeof(places->allowed), &places->allowed))
		err(1, "cannot unbind the main thread");
}
