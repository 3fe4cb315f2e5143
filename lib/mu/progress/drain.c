// SPDX-License-Identifier: MIT
#include "lib/mu/progress/drain.h"

#include "lib/mu/fault/abandoned_slot.h"
#include "lib/mu/progress/engine.h"
#include "lib/mu/remote/remote.h"
#include "lib/util/backoff.h"
#include "lib/util/error.h"

/* Does one turn of work on a unit. Returns a peer that still needs the unit, or NULL. */
static struct mu_peer *drain_unit(struct mu_unit *unit, bool *moved)
{
	struct mu_peer *awaited = NULL;
	int result;

	mu_set_presence(unit->domain, MU_LEAVING);
	mu_recover_abandoned_slot(unit, &unit->service, MU_CLAIM_ENGINE);
	result = mu_execute(unit, MU_CLAIM_ENGINE);
	*moved |= result > 0;
	for (struct mu_peer *peer = mu_first_peer(unit); peer; peer = peer->next) {
		enum mu_presence presence = mu_peer_presence(peer);
		/* A peer that maps our buffer would fill it even after we have left. */
		bool needs = (READ_ONCE(peer->outstanding_reads) && presence == MU_PRESENT) ||
			     (READ_ONCE(peer->outstanding_writes) && presence != MU_LEFT);

		for (int kind = 0; kind < MU_NR_FLOWS; kind++)
			needs |= !mu_flow_is_idle(&peer->flows[kind]);
		/* Requests that came before we left are answered too. */
		if (needs || result < 0 || mu_fifo_ready(&unit->service))
			awaited = peer;
		if (needs)
			mu_peer_wake_engine(peer);
	}
	return awaited;
}

/* Gives each unit a turn. Returns a task that we must still wait for, or -1. */
static int drain_turn(struct mu_domain *domain, bool *moved)
{
	int task = -1;

	for (struct mu_unit *unit = mu_lock_units(); unit; unit = unit->next) {
		struct mu_peer *awaited = NULL;

		if (!domain || unit->domain == domain)
			awaited = drain_unit(unit, moved);
		if (awaited)
			task = (int)mu_peer_task(awaited);
	}
	mu_unlock_units();
	return task;
}

/*
 * Whether the peer has unread messages of ours. A peer that has read a long message's RTS and has
 * not fetched the data may be waiting for us, so it does not count.
 */
static bool has_yet_to_read(struct mu_peer *peer)
{
	struct mu_flow *flow = &peer->flows[MU_FLOW_MESSAGES];

	if (mu_peer_presence(peer) != MU_PRESENT)
		return false;
	if (!mu_flow_is_idle(flow))
		return true;
	if (!READ_ONCE(peer->outstanding_reads) || mu_mark_passed(mu_flow_mark(flow)))
		return false;
	if (peer->wire)
		mu_remote_request_ack(flow);
	return true;
}

/*
 * A receiver may compute for any length of time before its next advance, and must then find its
 * messages. Returns such a task if we are to wait for it, or -1.
 */
static int find_late_reader(struct mu_domain *domain)
{
	int task = -1;

	if (mu_node.settings.drain_is_set || job_is_failing())
		return -1;
	for (struct mu_unit *unit = mu_lock_units(); unit; unit = unit->next)
		for (struct mu_peer *peer = mu_first_peer(unit); peer; peer = peer->next)
			if ((!domain || unit->domain == domain) && has_yet_to_read(peer))
				task = (int)mu_peer_task(peer);
	mu_unlock_units();
	return task;
}

void mu_drain(struct mu_domain *domain)
{
	int64_t timeout = mu_node.settings.drain_seconds * NSEC_PER_SEC;
	struct backoff backoff = { BACKOFF_FIRST_NAP };
	int64_t last_moved = now_ns();
	bool has_warned = false;

	for (;;) {
		bool moved = false;
		int task = drain_turn(domain, &moved), reader;
		int64_t idle = now_ns() - last_moved;

		if (task < 0)
			return;
		if (mu_spans_nodes())
			net_stop_polling();
		if (moved) {
			last_moved += idle;
			backoff.tries = BACKOFF_FIRST_NAP;
			continue;
		}
		if (idle < timeout) {
			backoff_pause(&backoff);
			continue;
		}
		reader = find_late_reader(domain);
		if (reader < 0) {
			error_print(
				"task %u drops what task %d has not taken in %u s (SOFTMU_DRAIN_SECONDS)",
				mu_node.job.task, task, mu_node.settings.drain_seconds);
			return;
		}
		if (!has_warned)
			error_print("task %u waits to leave until task %d has read its messages",
				    mu_node.job.task, reader);
		has_warned = true;
		last_moved += idle;
	}
}

/* Other threads may run on for a moment, so the driver or a peer announces the task's end later. */
void mu_node_exit(void)
{
	mu_engine_set_hook(NULL);
	mu_drain(NULL);
	if (mu_spans_nodes())
		mu_remote_leave();
	/* Pairs with mu_task_state(): whoever sees this finds all that we have sent. */
	smp_store_release(&mu_own_status()->state, MU_TASK_EXITED);
}
