/* SPDX-License-Identifier: MIT */
/* A domain is a set of units that talk only to each other. Any thread may call these functions. */
#ifndef LIB_MU_SHM_DOMAIN_H
#define LIB_MU_SHM_DOMAIN_H

#include "lib/mu/shm/node.h"
#include "lib/util/stack.h"

struct mu_fifo;

enum mu_presence {
	MU_PRESENT, /* or yet to come */
	MU_LEAVING, /* takes no more messages, and still serves requests */
	MU_LEFT,    /* writes nothing more */
};

struct mu_member {
	uint64_t units; /* a bit for each unit that the task has opened */
	uint32_t presence;
	uint32_t closed; /* the task is done with the domain's pages; set under the node's lock */
};

/* The domain's members on this node, by local rank. This is the domain's atomic segment 0. */
struct mu_member_table {
	struct mu_atomic_header header;
	struct mu_member members[];
};

/* A task of another node. */
struct mu_remote_member {
	uint8_t presence;
	bool watched;
};

/*
 * Where this task has mapped a unit. A local peer's unit is mapped in parts, each on first need, so
 * that address space and page tables go only to the parts that are used.
 */
enum mu_unit_part {
	MU_PART_FRONT, /* the control pages, and the slots of the reception and service FIFOs */
	MU_PART_SPILL, /* the spill areas of those two FIFOs */
	MU_PART_LANE_SLOTS,
	MU_PART_LANE_SPILL,
	MU_NR_PARTS
};

struct mu_unit_mapping {
	uint8_t *parts[MU_NR_PARTS];
};

struct mu_domain {
	uint32_t number;
	struct mu_member_table *member_table;
	struct mu_registry *registry; /* see registry.h; allocated on first use */
	pthread_mutex_t lock; /* guards .mapped, and additions to each unit's peers */
	struct mu_unit_mapping *mapped[MU_MAX_UNITS]; /* by index, then by local rank */

	/* Only for a job that spans nodes, and guarded by the net's lock: see remote.h. */
	uint64_t key;
	struct mu_remote_member *remotes; /* by task */
	struct mu_unit *units[MU_MAX_UNITS];
	struct queue signals;
	struct mu_subject_table *subjects;
};

int mu_domain_open(struct mu_domain *domain, const char *name);

/* The domain's units must be closed. */
void mu_domain_close(struct mu_domain *domain);

/*
 * Both map pages of any unit on the node, opened or not, until the domain closes. Hold the domain's
 * lock. Of another task's unit, mu_domain_map() maps only the front part.
 */
struct mu_unit_pages *mu_domain_map(struct mu_domain *domain, uint32_t endpoint);
bool mu_domain_map_fifo(struct mu_domain *domain, uint32_t endpoint, uint32_t number,
			struct mu_fifo *fifo);

/* As mu_wake_unit(), for any unit on this node, even one that we have no struct mu_peer for. */
void mu_domain_wake_unit(struct mu_domain *domain, uint32_t endpoint);

/* Whether task @local_rank is done with the domain's pages for good. Hold the node's lock. */
static inline bool mu_has_closed(const struct mu_domain *domain, uint32_t local_rank)
{
	return domain->member_table->members[local_rank].closed ||
	       mu_task_has_ended(job_task_at(&mu_node.job, local_rank));
}

static inline enum mu_presence mu_presence(const struct mu_domain *domain, uint32_t task)
{
	enum mu_presence presence;

	if (mu_task_has_ended(task))
		return MU_LEFT;
	/* Pairs with DEPART in mu_set_presence(). */
	if (unlikely(!mu_is_local(task)))
		return smp_load_acquire(&domain->remotes[task].presence);
	presence = smp_load_acquire(&domain->member_table->members[mu_local_rank(task)].presence);
	return presence == MU_PRESENT && mu_task_state(task) == MU_TASK_EXITED ? MU_LEAVING :
										 presence;
}

void mu_set_presence(struct mu_domain *domain, enum mu_presence presence);

#endif
