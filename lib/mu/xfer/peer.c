// SPDX-License-Identifier: MIT
/* Creating peers, writing packets to them, and taking and returning their lanes. */
#include "lib/mu/fifo/peer.h"

#include <stdlib.h>

#include "lib/mu/remote/remote.h"
#include "lib/mu/xfer/rdma.h"
#include "lib/util/error.h"

/* This many messages make a pair busy enough to ask for a lane. */
#define LANE_THRESHOLD 16

static bool find_fifos(struct mu_peer *peer)
{
	struct mu_domain *domain = peer->unit->domain;

	peer->pages = mu_domain_map(domain, peer->endpoint);
	peer->segment = mu_unit_segment(domain->number, mu_endpoint_on_node(peer->endpoint));
	return peer->pages &&
	       mu_domain_map_fifo(domain, peer->endpoint, MU_FIFO_RECEPTION, &peer->reception) &&
	       mu_domain_map_fifo(domain, peer->endpoint, MU_FIFO_SERVICE, &peer->service);
}

static bool add_wire(struct mu_peer *peer)
{
	peer->wire = calloc(MU_NR_FLOWS, sizeof(*peer->wire));
	for (int kind = 0; peer->wire && kind < MU_NR_FLOWS; kind++)
		peer->wire[kind].peer = peer;
	return peer->wire || fail(false, "out of memory");
}

static struct mu_peer *create_peer(struct mu_unit *unit, uint32_t endpoint)
{
	struct mu_peer *peer = aligned_alloc(_Alignof(struct mu_peer), sizeof(*peer));

	if (!peer)
		return fail(NULL, "out of memory");
	*peer = (struct mu_peer){ .endpoint = endpoint, .unit = unit, .next = unit->first_peer };
	mu_forget_free_slots(peer);
	for (int kind = 0; kind < MU_NR_FLOWS; kind++)
		peer->flows[kind] = (struct mu_flow){ .kind = kind, .peer = peer };
	if (mu_is_local(mu_peer_task(peer)) ? find_fifos(peer) : add_wire(peer))
		return peer;
	free(peer);
	return NULL;
}

/* ADD PEER: each store-release here pairs with a load in mu_peer_find() or mu_first_peer(). */
static struct mu_peer *add_peer(struct mu_unit *unit, uint32_t endpoint)
{
	struct mu_peer ***row = &unit->peers[mu_endpoint_index(endpoint)];
	struct mu_peer *peer;

	if (!*row)
		smp_store_release(row, calloc(unit->nr_tasks, sizeof(struct mu_peer *)));
	if (!*row)
		return fail(NULL, "out of memory");
	peer = create_peer(unit, endpoint);
	if (peer) {
		smp_store_release(&unit->first_peer, peer);
		smp_store_release(&(*row)[mu_endpoint_task(endpoint)], peer);
	}
	return peer;
}

struct mu_peer *mu_peer_get_slow(struct mu_unit *unit, uint32_t endpoint)
{
	struct mu_peer *peer;

	pthread_mutex_lock(&unit->domain->lock);
	peer = mu_peer_find(unit, endpoint);
	if (!peer)
		peer = add_peer(unit, endpoint);
	pthread_mutex_unlock(&unit->domain->lock);
	return peer;
}

void mu_peers_free(struct mu_unit *unit)
{
	while (unit->first_peer) {
		struct mu_peer *peer = unit->first_peer;

		unit->first_peer = peer->next;
		mu_rdma_abandon(&peer->flows[MU_FLOW_REPLIES]);
		free(peer->wire);
		free(peer);
	}
	for (int index = 0; index < MU_MAX_UNITS; index++)
		free(unit->peers[index]);
}

/* A program that uses ordinary memory keeps missing, so the latest miss is remembered too. */
static bool find_arena(struct mu_peer *peer, enum mu_role role, uint64_t address, uint64_t bytes)
{
	uint32_t local_rank = mu_local_rank(mu_peer_task(peer));
	const struct mu_arena_table *table = &mu_node.arenas[local_rank];

	if (mu_arena_gap_holds(&peer->gaps[role], table, address))
		return false;
	if (mu_arena_lookup(&peer->arenas[role], local_rank, address, bytes, MU_ARENA_FOR_TRANSFER))
		return true;
	peer->gaps[role] = mu_arena_gap_at(table, address);
	return false;
}

void *mu_peer_map_slow(struct mu_peer *peer, enum mu_role role, uint64_t address, uint64_t bytes,
		       enum mu_access access)
{
	const struct mu_arena *arena = &peer->arenas[role];
	uint32_t task = mu_peer_task(peer);

	if (task == mu_node.job.task)
		return pointer_to(address);
	/* The memory of a task that has left the domain must no longer be accessed. */
	if (peer->wire || mu_peer_presence(peer) == MU_LEFT)
		return NULL;
	if (find_arena(peer, role, address, bytes))
		return arena->mapped + (address - arena->start);
	if (!mu_node.backing->has_regions)
		return NULL;
	return mu_region_map(peer->unit, role, mu_local_rank(task), address, bytes, access);
}

bool mu_peer_map_iter(struct mu_peer *peer, enum mu_role role, const struct mu_iter *iter,
		      uint64_t bytes, enum mu_access access, struct mu_iter *mapped)
{
	uint64_t start = address_of(mu_iter_start(iter)), length = bytes;
	void *here;

	if (iter->foreign || (iter->shape && !mu_iter_bounds(iter, bytes, &start, &length)))
		return false;
	here = mu_peer_map(peer, role, start, length, access);
	*mapped = *iter;
	mapped->base += address_of(here) - start;
	return here;
}

static bool write_shared(struct mu_peer *peer, const struct mu_fifo *fifo, enum mu_role role,
			 const struct mu_packet *packet, struct mu_mark *mark)
{
	struct mu_unit *unit = peer->unit;

	if (!mu_fifo_write_shared(fifo, packet, unit->endpoint,
				  &unit->pages->control.senders[role].intent, peer->endpoint,
				  &mark->position))
		return false;
	mark->ring = fifo->ring;
	mu_wake_unit(peer->pages, &peer->segment);
	return true;
}

/* Open and close travel in the reception FIFO, which orders them among our other messages. */
static bool announce_lane(struct mu_peer *peer, enum mu_role role, uint8_t kind, uint32_t lane)
{
	struct mu_packet packet = { .label = mu_label(kind, lane, 0, 0) };
	struct mu_mark unused;

	return write_shared(peer, &peer->reception, role, &packet, &unused);
}

static uint32_t lane_tail(const struct mu_peer *peer)
{
	return mu_position_of(&peer->lane.ring->tail).slot;
}

static bool map_lane(struct mu_peer *peer, uint32_t lane, struct mu_fifo *fifo)
{
	struct mu_domain *domain = peer->unit->domain;
	bool mapped;

	pthread_mutex_lock(&domain->lock);
	mapped = mu_domain_map_fifo(domain, peer->endpoint, MU_FIFO_LANE + lane, fifo);
	pthread_mutex_unlock(&domain->lock);
	return mapped;
}

static void ask_for_lane(struct mu_peer *peer, enum mu_role role)
{
	struct mu_unit_control *control = &peer->pages->control;

	for (uint32_t lane = 0; lane < MU_NR_LANES; lane++) {
		uint32_t *owner = &control->lane_owner[lane];
		uint32_t nobody = 0;
		struct mu_fifo fifo;

		/* TAKE LANE, pairs with FREE LANE: the lane is drained, and its tail is final. */
		if (READ_ONCE(*owner) || !try_cmpxchg(owner, &nobody, peer->unit->endpoint + 1))
			continue;
		if (!map_lane(peer, lane, &fifo) ||
		    !announce_lane(peer, role, MU_PACKET_LANE_OPEN, lane)) {
			smp_store_release(owner, 0); /* FREE LANE, pairs with TAKE LANE */
			return;
		}
		peer->lane = fifo;
		peer->lane_opened = lane_tail(peer);
		peer->lane_seen = peer->lane_opened - 1;
		atomic_add(&peer->unit->lanes_held, 1);
		return;
	}
	if (!READ_ONCE(control->lanes_wanted))
		WRITE_ONCE(control->lanes_wanted, 1);
}

/* The cached slots stop short of the ring's end, so that the fast path's position never wraps. */
static void cache_free_slots(struct mu_peer *peer)
{
	uint32_t tail = lane_tail(peer), head = mu_position_of(&peer->lane.ring->head_seen).slot;

	peer->free_slots.tail = &peer->lane.ring->tail;
	peer->free_slots.end.slot = tail + min_size(MU_FIFO_SLOTS - (tail - head),
						    MU_FIFO_SLOTS - 1 - tail % MU_FIFO_SLOTS);
}

static bool write_message(struct mu_flow *flow, enum mu_role role, const struct mu_packet *packet)
{
	struct mu_peer *peer = flow->peer;

	if (peer->lane.ring) {
		if (!mu_fifo_write_lane(&peer->lane, packet, peer->unit->endpoint))
			return false;
		if (role == MU_ROLE_OWNER)
			cache_free_slots(peer);
		mu_wake_unit(peer->pages, &peer->segment);
		return true;
	}
	if (!write_shared(peer, &peer->reception, role, packet, &flow->last))
		return false;
	if (++peer->sent_without_lane % LANE_THRESHOLD == 0 && mu_peer_presence(peer) == MU_PRESENT)
		ask_for_lane(peer, role);
	return true;
}

static bool write_local(struct mu_flow *flow, enum mu_role role, const struct mu_packet *packet)
{
	struct mu_peer *peer = flow->peer;
	struct mu_mark unused;

	if (flow->kind == MU_FLOW_MESSAGES)
		return write_message(flow, role, packet);
	if (!write_shared(peer, &peer->service, role, packet,
			  mu_is_reply(flow, packet->label.kind) ? &unused : &flow->last))
		return false;
	mu_wake_engine_if_asleep(mu_local_rank(mu_peer_task(peer)));
	return true;
}

static noinline bool write_tuned(struct mu_flow *flow, enum mu_role role, struct mu_packet packet)
{
	size_t bytes = packet.label.data_bytes;
	struct mu_tuner_state *state = mu_tuner_state_for(&flow->peer->tuners[flow->kind], bytes);
	int64_t began = mu_tuner_begin(bytes);

	packet.mode = state->mode;
	if (!write_local(flow, role, &packet))
		return false;
	mu_tuner_record(state, bytes, began, mu_tuner_clock());
	return true;
}

bool mu_flow_write(struct mu_flow *flow, enum mu_role role, const struct mu_packet *packet)
{
	if (flow->peer->wire)
		return mu_remote_write(flow, packet);
	if (packet->label.data_bytes >= MU_TUNED_BYTES)
		return write_tuned(flow, role, *packet);
	return write_local(flow, role, packet);
}

/* The fast path does not update .last, so on a lane the mark comes from the lane's tail. */
struct mu_mark mu_flow_mark(const struct mu_flow *flow)
{
	const struct mu_peer *peer = flow->peer;

	if (flow->kind == MU_FLOW_MESSAGES && peer->lane.ring &&
	    lane_tail(peer) != peer->lane_opened)
		return (struct mu_mark){ .ring = peer->lane.ring, .position = lane_tail(peer) };
	return flow->last;
}

static void return_lane_if_idle(struct mu_peer *peer)
{
	struct mu_flow *flow = &peer->flows[MU_FLOW_MESSAGES];
	uint32_t *wanted = &peer->pages->control.lanes_wanted;
	uint32_t seen = peer->lane_seen;
	bool gone = mu_peer_presence(peer) == MU_LEFT;

	peer->lane_seen = lane_tail(peer);
	if (!gone && (seen != peer->lane_seen || !READ_ONCE(*wanted)))
		return;
	/* Take the mark before the close, after which the tail may be another sender's. */
	flow->last = mu_flow_mark(flow);
	if (!gone && !announce_lane(peer, MU_ROLE_OWNER, MU_PACKET_LANE_CLOSE,
				    peer->lane.number - MU_FIFO_LANE))
		return;
	WRITE_ONCE(*wanted, 0);
	peer->lane.ring = NULL;
	mu_forget_free_slots(peer);
	atomic_sub(&peer->unit->lanes_held, 1);
}

void mu_return_idle_lanes(struct mu_unit *unit)
{
	if (!READ_ONCE(unit->lanes_held))
		return;
	for (struct mu_peer *peer = mu_first_peer(unit); peer; peer = peer->next)
		if (mu_flow_is_idle(&peer->flows[MU_FLOW_MESSAGES]) && peer->lane.ring)
			return_lane_if_idle(peer);
}

void mu_peer_wake_engine(struct mu_peer *peer)
{
	if (mu_node.settings.engine && peer->pages &&
	    (READ_ONCE(peer->pages->control.injection.backlog) ||
	     mu_ring_occupied(peer->service.ring)))
		mu_ring_engine(mu_local_rank(mu_peer_task(peer)));
}

void mu_peer_ask_to_match(struct mu_peer *peer, bool will_sleep)
{
	const struct mu_flow *flow = &peer->flows[MU_FLOW_MESSAGES];
	struct mu_pending *pending;
	uint32_t local_rank;

	/* On another node, the arrival of an RTS does this. */
	if (!peer->unit->pending || !peer->pages ||
	    (mu_flow_is_idle(flow) && mu_mark_passed(mu_flow_mark(flow))))
		return;
	local_rank = mu_local_rank(mu_peer_task(peer));
	pending = &mu_node.shared->tasks[local_rank].pending[mu_endpoint_index(peer->endpoint)];
	/* AWAITED, pairs with vci_leave(), which has no fence: a sleeper asks twice. */
	if (will_sleep)
		xchg(&pending->awaited, true);
	if (READ_ONCE(pending->receives))
		mu_ring_if_away(local_rank, pending);
}

/* Backs off exponentially, since the peer may itself be waiting for a third task. */
void mu_peer_wake_if_stalled(struct mu_peer *peer)
{
	const struct mu_unit_control *control;
	uint64_t progress;

	/* On another node, the arrival of a request wakes the engine. */
	if (!peer->pages)
		return;
	control = &peer->pages->control;
	progress = READ_ONCE(peer->service.ring->packets);
	for (int role = 0; role < MU_NR_ROLES; role++)
		progress += READ_ONCE(control->senders[role].copied[MU_PATH_STREAMED]);
	if (progress != peer->progress_seen) {
		peer->progress_seen = progress;
		peer->stalled = 0;
		return;
	}
	peer->stalled++;
	if (!(peer->stalled & (peer->stalled - 1)) && !READ_ONCE(control->injection.claim))
		mu_peer_wake_engine(peer);
}
