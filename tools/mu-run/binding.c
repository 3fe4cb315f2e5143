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

/* A machine that lacks a level has the next smaller one in its place. */
static int depth_of(hwloc_topology_t topology, enum level level)
{
	static const hwloc_obj_type_t types[] = {
		[LEVEL_THREAD] = HWLOC_OBJ_PU,	    [LEVEL_CORE] = HWLOC_OBJ_CORE,
		[LEVEL_L1] = HWLOC_OBJ_L1CACHE,	    [LEVEL_L2] = HWLOC_OBJ_L2CACHE,
		[LEVEL_L3] = HWLOC_OBJ_L3CACHE,	    [LEVEL_NUMA] = HWLOC_OBJ_NUMANODE,
		[LEVEL_SOCKET] = HWLOC_OBJ_PACKAGE, [LEVEL_NODE] = HWLOC_OBJ_MACHINE,
	};

	return hwloc_get_type_or_below_depth(topology, types[level]);
}

unsigned int binding_nr_objects(enum level level)
{
	hwloc_topology_t topology;
	unsigned int count = 0;

	if (hwloc_topology_init(&topology))
		return 1;
	if (load_allowed_topology(topology))
		count = hwloc_get_nbobjs_by_depth(topology, depth_of(topology, level));
	hwloc_topology_destroy(topology);
	return count ?: 1;
}

static enum level cpu_level(const struct binding_policy *policy)
{
	return policy->hardware_threads || policy->map_by == LEVEL_THREAD ? LEVEL_THREAD :
									    LEVEL_CORE;
}

/* Each task gets a run of neighbouring cores; the runs differ in length by at most one. */
static bool deal_cores(struct binding *binding, const struct binding_policy *policy)
{
	int depth = depth_of(binding->topology, cpu_level(policy));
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

/* Adds to @share @width objects at @depth that overlap @home, from its @first on and around. */
static bool take_objects(hwloc_topology_t topology, int depth, hwloc_const_cpuset_t home,
			 size_t first, size_t width, hwloc_bitmap_t share)
{
	hwloc_obj_t object = NULL;
	size_t count = 0, index = 0;

	while ((object = hwloc_get_next_obj_covering_cpuset_by_depth(topology, home, depth,
								     object)))
		count++;
	while (count && (object = hwloc_get_next_obj_covering_cpuset_by_depth(topology, home, depth,
									      object)))
		if ((index++ + count - first % count) % count < width &&
		    hwloc_bitmap_or(share, share, object->cpuset))
			return false;
	return count;
}

static enum level bound_level(const struct binding_policy *policy)
{
	if (policy->bind_to)
		return policy->bind_to;
	return policy->width || !policy->map_by ? cpu_level(policy) : policy->map_by;
}

/* Tasks that are several cores wide cannot be dealt a core at a time. */
static enum level mapped_level(const struct binding_policy *policy)
{
	bool is_too_small = policy->width > 1 && !policy->stride &&
			    policy->map_by <= bound_level(policy);

	return !policy->map_by || is_too_small ? LEVEL_NODE : policy->map_by;
}

static bool follow_policy(struct binding *binding, const struct binding_policy *policy)
{
	hwloc_topology_t topology = binding->topology;
	int mapped = depth_of(topology, mapped_level(policy));
	int bound = depth_of(topology, bound_level(policy));
	size_t each = policy->tasks_per_object ?: 1, width = policy->width ?: 1;
	size_t stride = policy->stride ?: 1;
	size_t nr_homes = hwloc_get_nbobjs_by_depth(topology, mapped) / stride ?: 1;
	hwloc_bitmap_t home = hwloc_bitmap_alloc();
	bool done = home;

	for (size_t task = 0; done && task < binding->nr_tasks; task++) {
		size_t turn = task / each, place_in_home = turn / nr_homes * each + task % each;

		hwloc_bitmap_zero(home);
		binding->shares[task] = hwloc_bitmap_alloc();
		done = binding->shares[task] &&
		       take_objects(topology, mapped, hwloc_get_root_obj(topology)->cpuset,
				    turn % nr_homes * stride, stride, home) &&
		       take_objects(topology, bound, home, place_in_home * width, width,
				    binding->shares[task]);
	}
	hwloc_bitmap_free(home);
	return done;
}

static bool is_automatic(const struct binding_policy *policy)
{
	return !policy->bind_to && !policy->width &&
	       (!policy->map_by || policy->map_by == LEVEL_NODE);
}

static bool deal(struct binding *binding, const struct binding_policy *policy)
{
	size_t nr_cpus = hwloc_get_nbobjs_by_depth(binding->topology,
						   depth_of(binding->topology, cpu_level(policy)));

	if (is_automatic(policy))
		return deal_cores(binding, policy);
	/* Only --bind-to itself makes tasks share their cores. */
	if (!policy->bind_to && nr_cpus < (size_t)binding->nr_tasks * (policy->width ?: 1))
		return false;
	return follow_policy(binding, policy);
}

struct binding *binding_plan(const struct binding_policy *policy, unsigned int nr_tasks)
{
	struct binding *binding;

	/* A lone task has nobody to keep away from, and may well have threads. */
	if (policy->bind_to == LEVEL_NONE || (nr_tasks == 1 && is_automatic(policy)))
		return NULL;
	binding = calloc(1, sizeof(*binding) + nr_tasks * sizeof(hwloc_bitmap_t));
	if (!binding || hwloc_topology_init(&binding->topology)) {
		free(binding);
		return NULL;
	}
	binding->nr_tasks = nr_tasks;
	if (load_allowed_topology(binding->topology) && deal(binding, policy))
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
