/* SPDX-License-Identifier: MIT */
/* Which CPUs each task runs on. Binding is an aid to speed: where it fails, tasks run unbound. */
#ifndef MU_RUN_BINDING_H
#define MU_RUN_BINDING_H

#include <stdbool.h>

/* The parts of a machine. */
enum level {
	LEVEL_UNSET,
	LEVEL_NONE,
	LEVEL_THREAD,
	LEVEL_CORE,
	LEVEL_L1,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_NUMA,
	LEVEL_SOCKET,
	LEVEL_NODE,
};

/* What the user asked for. With all of it 0, the cores are shared out. */
struct binding_policy {
	enum level map_by; /* the tasks are dealt to these objects in turn */
	unsigned int tasks_per_object; /* at each turn */
	unsigned int stride; /* the objects that count as one */
	enum level bind_to; /* each task gets the next of these within its object */
	unsigned int width; /* how many of them */
	bool hardware_threads; /* count as cores */
};

struct binding;

/* How many objects of a level the launcher may use. */
unsigned int binding_nr_objects(enum level level);

/* Deals out the cores that the launcher may use. NULL, valid below, leaves the tasks unbound. */
struct binding *binding_plan(const struct binding_policy *policy, unsigned int nr_tasks);
void binding_free(struct binding *binding);

/* Binds the calling process. */
void binding_apply(const struct binding *binding, unsigned int task);

void binding_report(const struct binding *binding);

#endif
