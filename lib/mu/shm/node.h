/* SPDX-License-Identifier: MIT */
/*
 * This process's state as one of the tasks of its node. Throughout lib/mu, a function that fails
 * returns a negative errno or NULL, with the cause in error_text().
 */
#ifndef LIB_MU_SHM_NODE_H
#define LIB_MU_SHM_NODE_H

#include <pthread.h>
#include <sched.h>
#include <softmu/layout.h>

#include "lib/job/job.h"
#include "lib/job/settings.h"
#include "lib/mu/pending.h"
#include "lib/mu/shm/arena.h"
#include "lib/mu/shm/backing.h"
#include "lib/mu/shm/directory.h"
#include "lib/util/base.h"

#define MU_CACHED_REGISTRATIONS 32

struct mu_shared_task {
	pthread_mutex_t liveness_mutex; /* see liveness.h */
	uint32_t uses_record_lock; /* instead of the mutex */
	uint32_t sleepers; /* contexts that must be woken when a peer exits */
	uint32_t stale[MU_CACHED_REGISTRATIONS]; /* see registration.h */
	struct mu_pending pending[MU_PENDING_UNITS];
};

/* The node-shared area: the library's own atomic pages. Each task's table of arenas follows. */
struct mu_node_shared {
	struct mu_atomic_header header;
	struct mu_directory directory;
	uint32_t cpu_load[CPU_SETSIZE]; /* see oversubscription.h */
	uint32_t arenas_closed;		/* see arena.h */
	uint32_t liveness_checks;	/* see liveness.h */
	struct mu_shared_task tasks[];
};

struct mu_node {
	struct job job;
	struct settings settings;
	const struct mu_backing_ops *backing;
	int fd;
	struct mu_status *status;
	struct mu_node_shared *shared;
	struct mu_arena_table *arenas; /* by local rank */
	uint8_t *exit_states; /* by remote task: 0 until it has ended, then its state plus 1 */
	unsigned int cpu_share; /* hardware threads for this task; at least 1 */
	bool yields; /* an idle task gives its CPU away */
	bool forked; /* this process is a task's forked child, not a task */
};

extern struct mu_node mu_node __attribute__((visibility("hidden")));

/* Joins the job on the first call. Every task must call it. */
int mu_node_start(void);

/* Backs a segment with memory, unless another task has already done so. */
int mu_segment_alloc(uint32_t segment, uint64_t bytes);
void *mu_segment_map(uint32_t segment, uint64_t offset, uint64_t bytes);

/* Allocates and maps an atomic segment, and fills in the header at its start. */
void *mu_atomic_open(uint32_t domain, uint32_t id, uint64_t bytes, const char *name);

static inline bool mu_spans_nodes(void)
{
	return mu_node.job.nr_nodes > 1;
}

static inline bool mu_is_local(uint32_t task)
{
	return job_is_local(&mu_node.job, task);
}

/* These two take local tasks only. Shared pages and the driver number those by local rank. */
static inline uint32_t mu_local_rank(uint32_t task)
{
	return job_local_rank_of(&mu_node.job, task);
}

static inline uint32_t mu_endpoint_on_node(uint32_t endpoint)
{
	return mu_endpoint(mu_local_rank(mu_endpoint_task(endpoint)), mu_endpoint_index(endpoint));
}

static inline struct mu_task_status *mu_own_status(void)
{
	return &mu_node.status->tasks[mu_node.job.local_rank];
}

static inline uint32_t mu_task_state(uint32_t task)
{
	uint32_t exit_state;

	if (likely(mu_is_local(task))) /* pairs with JOIN in node.c */
		return smp_load_acquire(&mu_node.status->tasks[mu_local_rank(task)].state);
	exit_state = READ_ONCE(mu_node.exit_states[task]);
	return exit_state ? exit_state - 1 : MU_TASK_RUNNING;
}

static inline bool mu_task_has_ended(uint32_t task)
{
	/* Pairs with DEPART in liveness.c, remote.c or the driver: all the task did is visible. */
	return likely(mu_is_local(task)) ?
		       smp_load_acquire(&mu_node.status->tasks[mu_local_rank(task)].ended) :
		       smp_load_acquire(&mu_node.exit_states[task]);
}

#endif
