/* SPDX-License-Identifier: MIT */
/*
 * This process's place among the tasks of its node. Throughout lib/mu, a function that fails
 * returns a negative errno or NULL, with the cause in error_text().
 */
#ifndef LIB_MU_SHM_NODE_H
#define LIB_MU_SHM_NODE_H

#include <pthread.h>
#include <sched.h>
#include <softmu/layout.h>

#include "lib/job/job.h"
#include "lib/job/settings.h"
#include "lib/mu/shm/arena.h"
#include "lib/mu/shm/backing.h"
#include "lib/mu/shm/directory.h"
#include "lib/util/base.h"

#define MU_KEPT_REGISTRATIONS 32

struct mu_commons_task {
	_Alignas(MU_LINE_BYTES) pthread_mutex_t life; /* see vigil.h */
	uint32_t locks_record; /* instead of .life */
	uint32_t sleepers; /* contexts that must be woken when a task departs */
	uint32_t stale[MU_KEPT_REGISTRATIONS]; /* see registration.h */
};

/* The library's job-wide atomic pages. A table of arenas for each task follows. */
struct mu_commons {
	struct mu_atomic_header header;
	struct mu_directory directory;
	uint32_t cpu_load[CPU_SETSIZE]; /* see crowd.h */
	uint32_t arenas_closed;		/* see arena.h */
	uint32_t vigil_looks;		/* see vigil.h */
	struct mu_commons_task tasks[];
};

struct mu_node {
	struct job job;
	struct settings settings;
	const struct mu_backing_ops *backing;
	int fd;
	struct mu_status *status;
	struct mu_commons *commons;
	struct mu_arena_table *arenas; /* by place */
	uint8_t *fates; /* by task, for those of other nodes: once it has ended, its state plus 1 */
	unsigned int cpu_share; /* hardware threads for this task; at least 1 */
	bool yields;		/* an idle task gives its CPU away */
	bool forked;		/* this process is a task's child, and no task */
};

extern struct mu_node mu_node __attribute__((visibility("hidden")));

/* Joins the job, the first time. Every task must call it. */
int mu_node_start(void);

/* Backs a segment with memory, unless somebody has. */
int mu_segment_alloc(uint32_t segment, uint64_t bytes);
void *mu_segment_map(uint32_t segment, uint64_t offset, uint64_t bytes);

/* Both of the above for atomic pages, which start with their header. */
void *mu_atomic_open(uint32_t domain, uint32_t id, uint64_t bytes, const char *name);

static inline bool mu_spans_nodes(void)
{
	return mu_node.job.nr_nodes > 1;
}

static inline bool mu_is_neighbour(uint32_t task)
{
	return job_is_local(&mu_node.job, task);
}

/* These two are for neighbours: shared pages and the driver know them by their places. */
static inline uint32_t mu_place_of(uint32_t task)
{
	return job_place_of(&mu_node.job, task);
}

static inline uint32_t mu_endpoint_on_node(uint32_t endpoint)
{
	return mu_endpoint(mu_place_of(mu_endpoint_task(endpoint)), mu_endpoint_index(endpoint));
}

static inline struct mu_task_status *mu_own_status(void)
{
	return &mu_node.status->tasks[mu_node.job.place];
}

static inline uint32_t mu_task_state(uint32_t task)
{
	uint32_t fate;

	if (likely(mu_is_neighbour(task))) /* pairs with JOIN in node.c */
		return smp_load_acquire(&mu_node.status->tasks[mu_place_of(task)].state);
	fate = READ_ONCE(mu_node.fates[task]);
	return fate ? fate - 1 : MU_TASK_RUNNING;
}

static inline bool mu_task_has_ended(uint32_t task)
{
	/* Pairs with DEPART in vigil.c, remote.c or the driver: all that the task did comes before. */
	return likely(mu_is_neighbour(task)) ?
		       smp_load_acquire(&mu_node.status->tasks[mu_place_of(task)].ended) :
		       smp_load_acquire(&mu_node.fates[task]);
}

#endif
