/* SPDX-License-Identifier: MIT */
/* A domain: units that talk to each other and to no others. Any thread may call these. */
#ifndef LIB_MU_DOMAIN_H
#define LIB_MU_DOMAIN_H

#include "lib/mu/node.h"
#include "lib/stack.h"

enum mu_presence {
	MU_PRESENT, /* or yet to come */
	MU_LEAVING, /* takes no more messages, and still serves requests */
	MU_LEFT,    /* writes nothing more */
};

struct mu_member {
	uint64_t units; /* a bit for each unit that the task has opened */
	uint32_t presence;
	uint32_t reserved;
};

/* Atomic segment 0 of the domain. */
struct mu_roster {
	struct mu_atomic_header header;
	struct mu_member members[];
};

/* A task of another node. */
struct mu_remote_member {
	uint8_t presence;
	bool watched;
};

struct mu_domain {
	uint32_t number;
	struct mu_roster *roster;
	struct mu_meeting_board *board; /* see meeting.h; mapped on first need */
	pthread_mutex_t lock; /* guards .mapped, and additions to each unit's peers */
	struct mu_unit_pages **mapped[MU_MAX_UNITS]; /* by index, then by place */

	/* In a job that spans nodes, under the net's lock: see remote.h. */
	uint64_t key;
	struct mu_remote_member *remotes; /* by task */
	struct mu_unit *units[MU_MAX_UNITS];
	struct queue signals;
	struct mu_notices *notices;
};

int mu_domain_open(struct mu_domain *domain, const char *name);

/* The domain's units must be closed. */
void mu_domain_close(struct mu_domain *domain);

/* The pages of any neighbour's unit, opened or not; they stay mapped. Call it under the lock. */
struct mu_unit_pages *mu_domain_map(struct mu_domain *domain, uint32_t endpoint);

static inline enum mu_presence mu_presence(const struct mu_domain *domain, uint32_t task)
{
	enum mu_presence presence;

	if (mu_task_has_ended(task))
		return MU_LEFT;
	/* Pairs with DEPART in mu_set_presence(). */
	if (unlikely(!mu_is_neighbour(task)))
		return smp_load_acquire(&domain->remotes[task].presence);
	presence = smp_load_acquire(&domain->roster->members[mu_place_of(task)].presence);
	return presence == MU_PRESENT && mu_task_state(task) == MU_TASK_EXITED ? MU_LEAVING :
										 presence;
}

void mu_set_presence(struct mu_domain *domain, enum mu_presence presence);

#endif
