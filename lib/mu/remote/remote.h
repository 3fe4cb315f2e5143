/* SPDX-License-Identifier: MIT */
/*
 * Peers on other nodes. A packet for one goes out as a frame, and whichever thread of its task
 * takes that from the link puts it in the unit's FIFO, as a neighbour would have. So all that reads
 * FIFOs, sleeps on bells and serves requests is the same for every peer.
 *
 * Unless it says otherwise, any thread may call these, and only in a job that spans nodes.
 */
#ifndef LIB_MU_REMOTE_REMOTE_H
#define LIB_MU_REMOTE_REMOTE_H

#include "lib/mu/fifo/peer.h"
#include "lib/net/net.h"

/* Collective, while joining the job. */
int mu_remote_start(void);

/* After the last drain. */
void mu_remote_leave(void);

int mu_remote_open_domain(struct mu_domain *domain, const char *name);
void mu_remote_tell_presence(struct mu_domain *domain, enum mu_presence presence);
void mu_remote_close_domain(struct mu_domain *domain);

void mu_remote_open_unit(struct mu_unit *unit);
void mu_remote_close_unit(struct mu_unit *unit);

/* As mu_flow_write(). */
bool mu_remote_write(struct mu_flow *flow, const struct mu_packet *packet);

/* For the holder of the flow's state: has the peer say when it has passed the flow's mark. */
void mu_remote_ask(struct mu_flow *flow);

/* Has us learn when @task leaves the domain or ends, even if we never send it a packet. */
void mu_remote_watch(struct mu_domain *domain, uint32_t task);

/* After a departure: tells other nodes of the deaths that this one knows of. */
void mu_remote_pass_on_deaths(void);

/* Hearsay, which this node keeps. It words errors, but only our own call decides a task's state. */
void mu_remote_hear_of_death(uint32_t task);
bool mu_remote_is_said_dead(uint32_t task);

/* In any job, with or without the net's lock: see net_obstacle(). */
static inline const char *mu_remote_obstacle(uint32_t task)
{
	return !mu_is_neighbour(task) && mu_task_has_ended(task) ? net_obstacle(task) : NULL;
}

/* With the net's lock: whether packets of a task that has left still wait for room in our FIFOs. */
bool mu_remote_has_leftovers(const struct mu_unit *unit);

/* A word from task to task that needs no unit. It waits to be taken, once, by its @tag. */
bool mu_signal(struct mu_domain *domain, uint32_t task, uint64_t tag, uint32_t value);
bool mu_take_signal(struct mu_domain *domain, uint64_t tag, uint32_t *value);

/* A poll of the link may be a system call, so a unit with no traffic there makes few. */
#define MU_HOT_ROUNDS  (1 << 14)
#define MU_COLD_ROUNDS 256

void mu_remote_poll(void);

/* For the owner, in each round. */
static always_inline void mu_remote_advance(struct mu_unit *unit)
{
	int heat = READ_ONCE(unit->heat);

	WRITE_ONCE(unit->heat, heat > -MU_COLD_ROUNDS ? heat - 1 : 0);
	if (heat >= 0 || mu_node.yields)
		mu_remote_poll();
}

#endif
