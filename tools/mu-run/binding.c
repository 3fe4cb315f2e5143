// SPDX-License-Identifier: MIT
#include "tools/mu-run/binding.h"

#include <hwloc.h>
#include <stdbool.h>
#include <stdlib.h>

#include "tools/mu-run/report.h"

struct binding {
	hwloc_topology_t topology;
	unsigned int nr_tasks;
	hwloc_bitmap_t shares[];
};

/* The machine, cut down to the CPUs that the launcher was given. */
static bool load_allowed_topology(hwloc_topology_t topology)
{
	hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
	bool loaded = allowed && !hwloc_topology_load(topology) &&
		      !hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) &&
		      !hwloc_topology_restrict(topology, allowed,
					       HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);

	hwloc_bitmap_free(allowed);
	return loaded;
}

/* Each task gets a run of neighbouring cores; the runs differ in length by at most one. */
static bool deal_cores(struct binding *binding)
{
	int depth = hwloc_get_type_or_below_depth(binding->topology, HWLOC_OBJ_CORE);
	size_t nr_cores = hwloc_get_nbobjs_by_depth(binding->topology, depth);

	if (nr_cores < binding->nr_tasks)
		return false;
	for (size_t i = 0; i < nr_cores; i++) {
		hwloc_obj_t core = hwloc_get_obj_by_depth(binding->topology, depth, i);
		hwloc_bitmap_t *share = &binding->shares[i * binding->nr_tasks / nr_cores];

		if (!*share)
			*share = hwloc_bitmap_alloc();
		if (!*share || hwloc_bitmap_or(*share, *share, core->cpuset))
			return false;
	}
	return true;
}

struct binding *binding_plan(unsigned int nr_tasks)
{
	struct binding *binding;

	/* A lone task has nobody to keep away from, and may well have threads. */
	if (nr_tasks == 1)
		return NULL;
	binding = calloc(1, sizeof(*binding) + nr_tasks * sizeof(hwloc_bitmap_t));
	if (!binding || hwloc_topology_init(&binding->topology)) {
		free(binding);
		return NULL;
	}
	binding->nr_tasks = nr_tasks;
	if (load_allowed_topology(binding->topology) && deal_cores(binding))
		return binding;
	binding_free(binding);
	return NULL;
}

void binding_free(struct binding *binding)
{
	if (!binding)
		return;
	for (unsigned int task = 0; task < binding->nr_tasks; task++)
		hwloc_bitmap_free(binding->shares[task]);
	hwloc_topology_destroy(binding->topology);
	free(binding);
}

void binding_apply(const struct binding *binding, unsigned int task)
{
	if (binding &&
	    hwloc_set_cpubind(binding->topology, binding->shares[task], HWLOC_CPUBIND_THREAD))
		report("task %u runs unbound: %m", task);
}

void binding_report(const struct binding *binding)
{
	if (!binding) {
		report("tasks are not bound");
		return;
	}
	for (unsigned int task = 0; task < binding->nr_tasks; task++) {
		char list[512];

		hwloc_bitmap_list_snprintf(list, sizeof(list), binding->shares[task]);
		report("task %u is bound to CPUs %s", task, list);
	}
}
