/* SPDX-License-Identifier: MIT */
/* What a unit keeps for each endpoint that it sends to, and the sending of single packets. */
#ifndef LIB_MU_FIFO_PEER_H
#define LIB_MU_FIFO_PEER_H

#include <softmu/service.h>

#include "lib/mu/fifo/copy_tuner.h"
#include "lib/mu/fifo/region.h"
#include "lib/mu/fifo/unit.h"

/* Stores leave in order, so a burst would take its slots from the receiver's cache one by one. */
#define MU_SLOTS_AHEAD 8

/* Descriptors keep their order within a flow. A blocked flow holds up no other. */
enum mu_flow_kind {
	MU_FLOW_MESSAGES, /* from the owner, to the reception FIFO or a lane */
	MU_FLOW_REQUESTS, /* from the owner, to the service FIFO */
	MU_FLOW_REPLIES,  /* from the executor, to the service FIFO */
	MU_NR_FLOWS,
};

/* The point that a receiver has passed once it is done with a flow's packets so far. */
struct mu_mark {
	const struct mu_ring *ring; /* both are NULL before the first packet */
	const uint32_t *passed;	    /* for a peer on another node: a count of packets */
	uint32_t position;
};

/*
 * While .queued is 0 the flow's producer writes packets itself. Otherwise only the executor does,
 * and the state that goes with sending (.last, and the peer's lane) is the executor's.
 */
struct mu_flow {
	uint32_t queued;
	enum mu_flow_kind kind;
	struct mu_peer *peer;
	struct mu_mark last;
	struct queue requests; /* the executor's */
	struct link link;      /* in the unit's overflow */
};

/* How many of a flow's packets have come from another node, and where the last is in our FIFO. */
struct mu_landing {
	uint32_t count, position;
};

/* For a peer on another node: our flow of one kind to it, and its flow of that kind to us. */
struct mu_wire_flow {
	struct mu_peer *peer;
	/* With the flow's state. */
	uint32_t sent;
	struct net_rdma *rdma;
	/* Written under the net's lock. */
	uint32_t in_flight, passed;
	uint32_t unreported;
	struct mu_landing landed, asked, last_asked;
	struct link link; /* in the unit's .asks, while .is_asked */
	bool is_asked;
};

/*
 * How far the owner may fill its lane with no other check: those slots are free, and nothing is
 * queued. It is shut, by pointing .tail at .end, before the flow's state passes to anybody else.
 */
struct mu_runway {
	const union mu_position *tail;
	union mu_position end; /* only .slot counts */
};

struct mu_peer {
	/* What a small message needs comes first. */
	_Alignas(MU_LINE_BYTES) struct mu_runway runway;
	struct mu_unit_pages *pages; /* only their front is mapped; NULL on another node */
	struct mu_unit *unit;
	struct mu_fifo lane; /* .ring is NULL while we hold none */
	uint32_t segment;
	uint32_t endpoint;
	struct mu_flow flows[MU_NR_FLOWS];

	struct mu_peer *next;
	struct mu_wire_flow *wire; /* by kind; NULL for a neighbour */
	struct mu_fifo reception, service;
	struct mu_arena arenas[MU_NR_ROLES];

	struct mu_pacer pacers[MU_NR_FLOWS]; /* with each flow's state */

	uint32_t laneless;    /* messages since we last asked for a lane */
	uint32_t lane_opened; /* the lane's tail when we took it */
	uint32_t lane_seen;   /* and when we last looked whether it is idle */
	bool dropped;	      /* it left before a message or a request could go */
	uint32_t loans;	      /* buffers of ours that the peer has yet to fetch */
	uint32_t fetches; /* and those that it has yet to fill */

	/* The owner's. */
	uint64_t progress_seen;
	uint32_t stalled;
	void *upper; /* for the layer above */
};

/* NULL if the unit has not met @endpoint, or if there is no such endpoint. */
static always_inline struct mu_peer *mu_peer_find(const struct mu_unit *unit, uint32_t endpoint)
{
	uint32_t task = mu_endpoint_task(endpoint), index = mu_endpoint_index(endpoint);
	struct mu_peer **row;

	if (unlikely(index >= MU_MAX_UNITS || task >= unit->nr_tasks))
		return NULL;
	/* Both pair with MEET in peer.c. */
	row = smp_load_acquire(&unit->peers[index]);
	return likely(row) ? smp_load_acquire(&row[task]) : NULL;
}

/* Either role may call it, with a valid endpoint. Fails for lack of memory only. */
struct mu_peer *mu_peer_meet(struct mu_unit *unit, uint32_t endpoint);

static inline struct mu_peer *mu_peer_get(struct mu_unit *unit, uint32_t endpoint)
{
	struct mu_peer *peer = mu_peer_find(unit, endpoint);

	return likely(peer) ? peer : mu_peer_meet(unit, endpoint);
}

static inline struct mu_peer *mu_first_peer(const struct mu_unit *unit)
{
	return smp_load_acquire(&unit->first_peer); /* pairs with MEET in peer.c */
}

void mu_peers_free(struct mu_unit *unit);

static inline uint32_t mu_peer_task(const struct mu_peer *peer)
{
	return mu_endpoint_task(peer->endpoint);
}

static inline enum mu_presence mu_peer_presence(const struct mu_peer *peer)
{
	return mu_presence(peer->unit->domain, mu_peer_task(peer));
}

void *mu_peer_reach_slowly(struct mu_peer *peer, enum mu_role role, uint64_t address,
			   uint64_t bytes, enum mu_access access);

/* Where loads and stores reach a range of the peer's memory until mu_regions_leave(), or NULL. */
static always_inline void *mu_peer_reach(struct mu_peer *peer, enum mu_role role, uint64_t address,
					 uint64_t bytes, enum mu_access access)
{
	struct mu_arena *arena = &peer->arenas[role];

	if (mu_arena_holds(arena, address, bytes))
		return arena->mapped + (address - arena->start);
	return mu_peer_reach_slowly(peer, role, address, bytes, access);
}

/* After writing to the peer's memory, and a full barrier: its owner may be waiting for that. */
static always_inline void mu_peer_note_write(struct mu_peer *peer)
{
	if (likely(READ_ONCE(peer->pages->control.written)))
		return;
	/* WRITTEN, pairs with the exchange in a wait. */
	smp_store_release(&peer->pages->control.written, 1);
	mu_alert_unit(peer->pages, &peer->segment);
}

static always_inline void mu_count_copied(struct mu_unit *unit, enum mu_role role,
					  enum mu_path path, uint64_t bytes)
{
	stat_add(unit->pages->control.senders[role].copied[path], bytes);
}

static always_inline bool mu_flow_is_idle(const struct mu_flow *flow)
{
	/* BYPASS, pairs with HAND BACK in inject.c: the executor is done with the flow's state. */
	return !smp_load_acquire(&flow->queued);
}

static always_inline bool mu_runway_is_clear(const struct mu_peer *peer)
{
	return READ_ONCE(peer->runway.tail->slot) != peer->runway.end.slot;
}

static inline void mu_runway_shut(struct mu_peer *peer)
{
	peer->runway.tail = &peer->runway.end;
}

static always_inline bool mu_fits_a_slot(size_t header_bytes, size_t data_bytes)
{
	return (header_bytes | data_bytes) < MU_LINE_BYTES &&
	       mu_padded(header_bytes) + data_bytes <= MU_SLOT_BODY_BYTES;
}

/*
 * The fast path: a message that fits a slot, on a clear runway. It has no locked
 * instruction and no fence, and few stores: the fewer, the more slots a CPU fetches side by side.
 */
static always_inline void mu_send_small(struct mu_peer *peer, uint8_t dispatch, const void *header,
					size_t header_bytes, const void *data, size_t data_bytes)
{
	union mu_label label = mu_label(MU_PACKET_MESSAGE, dispatch, header_bytes, data_bytes);
	union mu_position tail = { .word = READ_ONCE(peer->lane.ring->tail.word) };
	struct mu_slot *slot = mu_slot_at(&peer->lane, tail.slot);

	mu_copy_small(slot->body, header, header_bytes);
	mu_copy_small(slot->body + mu_padded(header_bytes), data, data_bytes);
	mu_slot_publish(slot, tail.slot, label, peer->unit->endpoint);
	/* This does not carry: see lay_runway(). */
	WRITE_ONCE(peer->lane.ring->tail.word, tail.word + (union mu_position){ .slot = 1 }.word);
	if (unlikely(peer->unit->last_addressee != peer))
		peer->unit->last_addressee = peer;
	prefetchw(slot + MU_SLOTS_AHEAD);
	mu_alert_unit(peer->pages, &peer->segment);
}

/*
 * A message that arrives often leads to one that leaves, by the lane that was used last. Its
 * receiver is polling that slot; taking the line now, once, hides the miss behind the handler.
 */
static always_inline void mu_expect_reply(struct mu_unit *unit)
{
	const struct mu_peer *peer = unit->last_addressee;
	const struct mu_slot *slot;

	if (!peer || !mu_runway_is_clear(peer))
		return;
	slot = mu_slot_at(&peer->lane, READ_ONCE(peer->runway.tail->slot));
	if (slot != unit->expected)
		prefetchw(slot);
	unit->expected = slot;
}

/* Before the work that leads to a service packet: taking its slot from the poller overlaps that. */
static always_inline void mu_expect_service(const struct mu_peer *peer)
{
	if (peer->service.ring)
		prefetchw(
			mu_slot_at(&peer->service, mu_position_of(&peer->service.ring->tail).slot));
}

/* Answers are for the peer's sake: if it leaves without them, nothing of ours is lost. */
static inline bool mu_is_answer(const struct mu_flow *flow, uint8_t packet_kind)
{
	return flow->kind == MU_FLOW_REPLIES || packet_kind == MU_SERVICE_COUNT;
}

/* Writes any packet of a flow whose state the caller has. Returns false if there is no room. */
bool mu_flow_write(struct mu_flow *flow, enum mu_role role, const struct mu_packet *packet);

/* For its producer. Returns false as well if the packet would pass others that are queued. */
static always_inline bool mu_flow_try_write(struct mu_flow *flow, enum mu_role role,
					    const struct mu_packet *packet)
{
	return mu_flow_is_idle(flow) && mu_flow_write(flow, role, packet);
}

/* For the caller who has the flow's state. */
struct mu_mark mu_flow_mark(const struct mu_flow *flow);

static inline bool mu_mark_passed(struct mu_mark mark)
{
	if (mark.passed) /* pairs with take_report() */
		return (int32_t)(smp_load_acquire(mark.passed) - mark.position) >= 0;
	return !mark.ring || mu_ring_passed(mark.ring, mark.position);
}

/* For the owner, now and then: gives back lanes that it does not use and others want. */
void mu_return_idle_lanes(struct mu_unit *unit);

/* For an owner that waits for @peer, every few microseconds: wakes its engine if it has stalled. */
void mu_peer_nudge(struct mu_peer *peer);

/* Wakes the peer's engine if the peer has any work for one. */
void mu_peer_rouse(struct mu_peer *peer);

/* Until @counter reaches zero a peer may use memory of ours, which mu_drain() sees in @tally. */
static inline void mu_lend(uint32_t *tally, struct mu_counter *counter)
{
	counter->tally = tally;
	atomic_add(tally, 1);
}

#endif
