/* SPDX-License-Identifier: MIT */
/*
 * Peers on other nodes. A packet for such a peer goes out as a frame. Whichever thread of the
 * receiving task reads the frame from the link puts the packet in the unit's FIFO, as a local
 * sender would have. So the code that reads FIFOs, sleeps on bells and serves requests is the same
 * for every peer.
 *
 * Unless a comment says otherwise, any thread may call these, and only in a job that spans nodes.
 */
#ifndef LIB_MU_REMOTE_REMOTE_H
#define LIB_MU_REMOTE_REMOTE_H

#include "lib/mu/fifo/peer.h"
#include "lib/net/net.h"

/* All tasks call this together while they join the job. */
int mu_remote_start(void);

/* Call after the last mu_drain(). */
void mu_remote_leave(void);

int mu_remote_open_domain(struct mu_domain *domain, const char *name);
void mu_remote_tell_presence(struct mu_domain *domain, enum mu_presence presence);
void mu_remote_close_domain(struct mu_domain *domain);

void mu_remote_open_unit(struct mu_unit *unit);
void mu_remote_close_unit(struct mu_unit *unit);

/* Implements mu_flow_write() for a remote peer. */
bool mu_remote_write(struct mu_flow *flow, const struct mu_packet *packet);

/* Asks the peer to acknowledge when it has passed the flow's mark. Own the flow's state. */
void mu_remote_request_ack(struct mu_flow *flow);

/* Subscribes to news of @task leaving the domain or ending, even if we never send it a packet. */
void mu_remote_watch(struct mu_domain *domain, uint32_t task);

/* Call after a peer's exit: tells other nodes of the deaths that this node knows of. */
void mu_remote_forward_deaths(void);

/*
 * The node records deaths that other tasks report. A report shapes error texts, but only our own
 * connection to a task decides that task's state.
 */
void mu_remote_record_death(uint32_t task);
bool mu_remote_is_reported_dead(uint32_t task);

/* Says why a task cannot be reached although it lives, or returns NULL. Any job; needs no lock. */
static inline const char *mu_remote_unreachable_reason(uint32_t task)
{
	return !mu_is_local(task) && mu_task_has_ended(task) ? net_unreachable_reason(task) : NULL;
}

/* Whether packets from a task that has left still wait for FIFO space. Hold the net's lock. */
bool mu_remote_has_parked_from_exited(const struct mu_unit *unit);

/* A signal is a value sent from task to task with no unit. It is received once, by its @tag. */
bool mu_send_signal(struct mu_domain *domain, uint32_t task, uint64_t tag, uint32_t value);
bool mu_receive_signal(struct mu_domain *domain, uint64_t tag, uint32_t *value);

/*
 * Polling the link may be a system call. So a unit polls in every round only for MU_HOT_ROUNDS
 * after remote traffic, and then about once in MU_COLD_ROUNDS.
 */
#define MU_HOT_ROUNDS  (1 << 14)
#define MU_COLD_ROUNDS 256

void mu_remote_poll(void);

/* The owner calls this in each round of its advance. */
static always_inline void mu_remote_advance(struct mu_unit *unit)
{
	int hot_rounds = READ_ONCE(unit->hot_rounds);

	WRITE_ONCE(unit->hot_rounds, hot_rounds > -MU_COLD_ROUNDS ? hot_rounds - 1 : 0);
	if (hot_rounds >= 0 || mu_node.yields)
		mu_remote_poll();
}

#endif
