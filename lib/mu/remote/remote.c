// SPDX-License-Identifier: MIT
/* Joining the network, registering domains and units with it, and sending frames. */
#include <errno.h>
#include <stdlib.h>

#include "lib/mu/remote/wire.h"
#include "lib/mu/shm/bell.h"
#include "lib/util/error.h"
#include "lib/util/hash.h"
#include "lib/util/thread.h"

#define EXITS_SEGMENT_ID (MU_MAX_KEYS + 1) /* the directory uses the ids below this */

/*
 * Each node numbers its domains itself, so frames name a domain by a key, which is a hash of the
 * domain's name and of how often that name has been opened.
 */
struct known_domain {
	struct known_domain *older;
	uint64_t name, key;
	struct mu_domain *open;
};

static struct known_domain *known_domains;

struct mu_domain *wire_domain(uint64_t key, bool *closed)
{
	const struct known_domain *known = known_domains;

	while (known && known->key != key)
		known = known->older;
	*closed = known && !known->open;
	return known ? known->open : NULL;
}

void wire_wake_executor(void)
{
	/* A thread of the program that polls is likely to be the executor itself. */
	if (net_is_serving_thread() && mu_node.settings.engine)
		mu_ring_engine(mu_node.job.local_rank);
	else
		mu_wake_engine_if_asleep(mu_node.job.local_rank);
}

static void note_gone(uint32_t task, enum net_exit_state exit_state)
{
	static const uint8_t states[] = {
		[NET_VANISHED] = MU_TASK_ABSENT,
		[NET_EXITED] = MU_TASK_EXITED,
		[NET_DIED] = MU_TASK_DEAD,
	};

	/* DEPART, pairs with mu_task_has_ended(). */
	smp_store_release(&mu_node.exit_states[task], states[exit_state] + 1);
	mu_announce_exit();
	wire_wake_executor();
}

/* A local peer that is computing may hold this node's only connection to some other node. */
static void wake_local_peers(void)
{
	mu_announce_exit();
	for (uint32_t local_rank = 0; local_rank < mu_node.job.nr_local_ranks; local_rank++)
		mu_ring_engine(local_rank);
}

static bool has_exited(uint32_t task)
{
	return mu_task_state(task) == MU_TASK_EXITED;
}

static const struct net_hooks hooks = {
	.received = wire_received,
	.gone = note_gone,
	.heard_of_death = wake_local_peers,
	.has_exited = has_exited,
	.space = wire_wake_executor,
	.polled = wire_retry,
};

static void *serve(void *unused)
{
	thread_ask_for_short_slices();
	net_serve();
}

int mu_remote_start(void)
{
	size_t bytes = sizeof(struct mu_atomic_header) +
		       net_exit_states_bytes(mu_node.job.nr_tasks);
	struct mu_atomic_header *pages = mu_atomic_open(0, EXITS_SEGMENT_ID, bytes, "fates");
	pthread_t thread;
	int err;

	mu_node.exit_states = calloc(mu_node.job.nr_tasks, 1);
	err = job_agree(!pages		    ? -ENOMEM :
			mu_node.exit_states ? 0 :
					      fail(-ENOMEM, "out of memory"));
	err = err ?: net_start(&mu_node.job, &mu_node.settings, &hooks, &mu_own_status()->traffic,
			       (struct net_exit_states *)(pages + 1));
	if (err)
		return err;
	/* The lock ensures that a child finds every open socket listed, and no closed one. */
	pthread_atfork(net_lock, net_unlock, net_close_in_child);
	err = thread_start(&thread, "mu-net", serve, NULL);
	if (!err)
		pthread_detach(thread);
	return job_agree(err);
}

void mu_remote_leave(void)
{
	net_lock();
	for (const struct known_domain *known = known_domains; known; known = known->older)
		for (int index = 0; known->open && index < MU_MAX_UNITS; index++)
			if (known->open->units[index])
				wire_close_unit(known->open->units[index]);
	net_unlock();
	net_leave(mu_node.settings.drain_seconds,
		  !mu_node.settings.drain_is_set && !job_is_failing());
}

int mu_remote_open_domain(struct mu_domain *domain, const char *name)
{
	struct known_domain *known = malloc(sizeof(*known)), *earlier;
	uint64_t hash = fnv1a_hash(FNV1A_START, name, strlen(name));

	domain->remotes = known ? calloc(mu_node.job.nr_tasks, sizeof(*domain->remotes)) : NULL;
	if (!domain->remotes) {
		free(known);
		return fail(-ENOMEM, "out of memory");
	}
	net_lock();
	for (earlier = known_domains; earlier && earlier->name != hash; earlier = earlier->older)
		;
	domain->key = earlier ? fnv1a_hash(earlier->key, &hash, sizeof(hash)) : hash;
	*known = (struct known_domain){ known_domains, hash, domain->key, domain };
	known_domains = known;
	wire_replay_early();
	net_unlock();
	return 0;
}

void mu_remote_tell_presence(struct mu_domain *domain, enum mu_presence presence)
{
	struct wire wire = { .domain = domain->key, .kind = WIRE_PRESENCE, .value = presence };

	net_lock();
	net_post_to_all(&wire, sizeof(wire));
	net_unlock();
}

void mu_remote_close_domain(struct mu_domain *domain)
{
	net_lock();
	for (struct known_domain *known = known_domains; known; known = known->older)
		if (known->open == domain)
			known->open = NULL;
	wire_replay_early();
	net_unlock();
	while (domain->signals.first)
		free(queue_pop(&domain->signals));
	free(domain->subjects);
	free(domain->remotes);
}

void mu_remote_open_unit(struct mu_unit *unit)
{
	net_lock();
	unit->domain->units[mu_endpoint_index(unit->endpoint)] = unit;
	wire_replay_early();
	net_unlock();
}

void mu_remote_close_unit(struct mu_unit *unit)
{
	net_lock();
	wire_close_unit(unit);
	net_unlock();
}

struct wire wire_to(const struct mu_peer *peer, enum wire_kind kind, enum mu_flow_kind flow)
{
	return (struct wire){
		.domain = peer->unit->domain->key,
		.kind = kind,
		.flow = flow,
		.from = mu_endpoint_index(peer->unit->endpoint),
		.to = mu_endpoint_index(peer->endpoint),
	};
}

bool wire_post(const struct mu_peer *peer, enum wire_kind kind, enum mu_flow_kind flow,
	       uint32_t value)
{
	struct wire wire = wire_to(peer, kind, flow);

	wire.value = value;
	return net_post(mu_peer_task(peer), &wire, sizeof(wire));
}

static bool send_packet(struct mu_flow *flow, const struct mu_packet *packet)
{
	size_t bytes = sizeof(struct wire) + wire_payload(packet->label);
	uint32_t task = mu_peer_task(flow->peer);
	struct wire *wire = net_reserve(task, bytes);
	uint8_t *header;

	if (!wire)
		return false;
	*wire = wire_to(flow->peer, WIRE_PACKET, flow->kind);
	wire->label = packet->label;
	header = (uint8_t *)(wire + 1);
	mu_iter_copy(mu_iter_of(header), mu_iter_of(packet->header), packet->label.header_bytes);
	mu_iter_copy(mu_iter_of(header + mu_padded(packet->label.header_bytes)),
		     packet->gather ? *packet->gather : mu_iter_of(packet->data),
		     packet->label.data_bytes);
	return net_send(task, bytes);
}

bool mu_remote_write(struct mu_flow *flow, const struct mu_packet *packet)
{
	struct mu_wire_flow *state = &flow->peer->wire[flow->kind];
	bool sent;

	if (READ_ONCE(state->in_flight) >= wire_window(flow->kind))
		return false;
	WRITE_ONCE(flow->peer->unit->hot_rounds, MU_HOT_ROUNDS);
	net_lock();
	sent = send_packet(flow, packet);
	if (sent)
		stat_add(state->in_flight, wire_cost(packet->label));
	net_unlock();
	state->sent += sent;
	if (sent && !mu_is_reply(flow, packet->label.kind))
		flow->last = (struct mu_mark){ .passed = &state->passed, .position = state->sent };
	return sent;
}

void mu_remote_request_ack(struct mu_flow *flow)
{
	if (mu_mark_passed(flow->last))
		return;
	WRITE_ONCE(flow->peer->unit->hot_rounds, MU_HOT_ROUNDS);
	net_lock();
	wire_post(flow->peer, WIRE_ACK_REQUEST, flow->kind, 0);
	net_unlock();
}

void mu_remote_watch(struct mu_domain *domain, uint32_t task)
{
	struct wire wire = { .domain = domain->key, .kind = WIRE_WATCH };
	bool *watched = &domain->remotes[task].watched;

	if (READ_ONCE(*watched) || job_is_local(&mu_node.job, task))
		return;
	net_lock();
	WRITE_ONCE(*watched, net_post(task, &wire, sizeof(wire)));
	net_unlock();
}

void mu_remote_forward_deaths(void)
{
	net_lock();
	for (uint32_t local_rank = 0; local_rank < mu_node.job.nr_local_ranks; local_rank++) {
		uint32_t task = job_task_at(&mu_node.job, local_rank);

		if (mu_task_state(task) == MU_TASK_DEAD)
			net_note_exit_state(task, NET_DIED);
	}
	net_forward_deaths();
	net_unlock();
}

void mu_remote_record_death(uint32_t task)
{
	net_note_exit_state(task, NET_DIED);
}

bool mu_remote_is_reported_dead(uint32_t task)
{
	return mu_is_local(task) ? mu_task_state(task) == MU_TASK_DEAD :
				   net_exit_state_of(task) == NET_DIED;
}

bool mu_send_signal(struct mu_domain *domain, uint32_t task, uint64_t tag, uint32_t value)
{
	struct wire wire = { .domain = domain->key,
			     .kind = WIRE_SIGNAL,
			     .value = value,
			     .tag = tag };
	bool posted;

	net_lock();
	posted = net_post(task, &wire, sizeof(wire));
	net_unlock();
	return posted;
}

void mu_remote_poll(void)
{
	if (!net_trylock())
		return;
	net_advance();
	net_unlock();
}
