// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "lib/mu/shm/oversubscription.h"

#include "lib/mu/shm/node.h"
#include "lib/util/cpus.h"

/*
 * One task's load. The sum for MU_MAX_TASKS fits 32 bits. Shares are rounded down, so a node with
 * exactly one task for each CPU does not count as oversubscribed.
 */
#define LOAD_UNIT (1U << 19)

static cpu_set_t allowed;

void mu_add_cpu_load(void)
{
	uint32_t share;

	cpus_allowed(&allowed);
	share = LOAD_UNIT / CPU_COUNT(&allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			atomic_add(&mu_node.shared->cpu_load[cpu], share);
}

/* Writes the allowed CPUs as the kernel lists them, such as "0-3,8", as far as they fit. */
static const char *list_cpus(char *text, size_t size)
{
	size_t used = 0;

	for (int cpu = 0; cpu < CPU_SETSIZE && used < size; cpu++) {
		int first = cpu;

		if (!CPU_ISSET(cpu, &allowed))
			continue;
		while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, &allowed))
			cpu++;
		used += snprintf(text + used, size - used, cpu > first ? "%s%d-%d" : "%s%d",
				 used ? "," : "", first, cpu);
	}
	return text;
}

void mu_detect_oversubscription(void)
{
	uint64_t nr_cpus = CPU_COUNT(&allowed);
	uint64_t by_quota = cpus_quota() / mu_node.job.nr_local_ranks;
	uint64_t load = 0, by_affinity, share;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			load += READ_ONCE(mu_node.shared->cpu_load[cpu]);
	by_affinity = load ? nr_cpus * nr_cpus * LOAD_UNIT / load : nr_cpus;
	share = min_size(min_size(by_affinity, nr_cpus), by_quota);

	mu_node.cpu_share = share ? share : 1;
	mu_node.yields = mu_node.settings.yield == YIELD_ON ||
			 (mu_node.settings.yield == YIELD_AUTO &&
			  (load > nr_cpus * LOAD_UNIT || !by_quota));
	log_info("bound to CPUs %s; an idle advance %s", list_cpus((char[128]){ "" }, 128),
		 mu_node.yields ? "yields" : "spins");
}
