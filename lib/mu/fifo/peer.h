/* SPDX-License-Identifier: MIT */
/* What a unit keeps for each endpoint that it sends to, and the sending of single packets. */
#ifndef LIB_MU_FIFO_PEER_H
#define LIB_MU_FIFO_PEER_H

#include <softmu/service.h>

#include "lib/mu/fifo/copy_tuner.h"
#include "lib/mu/fifo/region.h"
#include "lib/mu/fifo/unit.h"

/*
 * How far ahead to prefetch. Stores leave in order, so a burst would otherwise fetch its slots from
 * the receiver's cache one by one.
 */
#define MU_SLOTS_AHEAD 8

/* Descriptors keep their order within a flow. A blocked flow holds up no other. */
enum mu_flow_kind {
	MU_FLOW_MESSAGES, /* from the owner, to the reception FIFO or a lane */
	MU_FLOW_REQUESTS, /* from the owner, to the service FIFO */
	MU_FLOW_REPLIES,  /* from the executor, to the service FIFO */
	MU_NR_FLOWS,
};

/* A position in a flow. The receiver has passed it once it has handled all earlier packets. */
struct mu_mark {
	const struct mu_ring *ring; /* both are NULL before the first packet */
	const uint32_t *passed;	    /* for a remote peer: the count of acknowledged packets */
	uint32_t position;
};

/*
 * An ordered stream of packets to one peer. While .queued is 0 the flow's producer writes packets
 * itself. Otherwise only the executor does. The current writer owns the *flow's state*: .last, the
 * tuner, and for messages the peer's lane.
 */
struct mu_flow {
	uint32_t queued;
	enum mu_flow_kind kind;
	struct mu_peer *peer;
	struct mu_mark last;
	struct queue requests; /* only the executor uses this */
	struct slist_node node;      /* in the unit's .overflow */
};

/* How many of a flow's packets have come from another node, and where the last is in our FIFO. */
struct mu_delivery {
	uint32_t count, position;
};

/* For a peer on another node: our flow of one kind to it, and its flow of that kind to us. */
struct mu_wire_flow {
	struct mu_peer *peer;
	/* These two are part of the flow's state. */
	uint32_t sent;
	struct net_rdma *rdma;
	/* Written under the net's lock. */
	uint32_t in_flight, passed;
	uint32_t unreported;
	struct mu_delivery delivered, ack_due, last_ack_due;
	struct slist_node node; /* in the unit's .acks_owed, while .owes_ack */
	bool owes_ack;
};

/*
 * The cached free slots of a lane: the owner may fill these with no other check, because they are
 * free and nothing is queued. The cache is emptied, by pointing .tail at .end, before the flow's
 * state passes to the executor.
 */
struct mu_free_slots {
	const union mu_position *tail;
	union mu_position end; /* only .slot counts */
};

struct mu_peer {
	/* What a small message needs comes first. */
	_Alignas(MU_LINE_BYTES) struct mu_free_slots free_slots;
	struct mu_unit_pages *pages; /* only the front is mapped; NULL for a remote peer */
	struct mu_unit *unit;
	struct mu_fifo lane; /* .ring is NULL while we hold none */
	uint32_t segment;
	uint32_t endpoint;
	struct mu_flow flows[MU_NR_FLOWS];

	struct mu_peer *next;
	struct mu_wire_flow *wire; /* by kind of flow; NULL for a local peer */
	struct mu_fifo reception, service;
	struct mu_arena arenas[MU_NR_ROLES];
	struct mu_arena_gap gaps[MU_NR_ROLES];

	struct mu_copy_tuner tuners[MU_NR_FLOWS]; /* part of each flow's state */

	uint32_t sent_without_lane;  /* messages; every 16th asks for a lane */
	uint32_t lane_opened;	     /* the lane's tail when we took it */
	uint32_t lane_seen;	     /* the lane's tail at our last check for idleness */
	bool dropped;		     /* the peer left before a message or a request could be sent */
	uint32_t outstanding_reads;  /* our buffers that the peer has yet to read */
	uint32_t outstanding_writes; /* our buffers that the peer has yet to write */

	/* Only the owner uses these. */
	uint64_t progress_seen;
	uint32_t stalled;
	void *upper; /* for the layer above */
};

/* Returns NULL if the unit has no peer for @endpoint yet, or if there is no such endpoint. */
static always_inline struct mu_peer *mu_peer_find(const struct mu_unit *unit, uint32_t endpoint)
{
	uint32_t task = mu_endpoint_task(endpoint), index = mu_endpoint_index(endpoint);
	struct mu_peer **row;

	if (unlikely(index >= MU_MAX_UNITS || task >= unit->nr_tasks))
		return NULL;
	/* Both pair with ADD PEER in peer.c. */
	row = smp_load_acquire(&unit->peers[index]);
	return likely(row) ? smp_load_acquire(&row[task]) : NULL;
}

/* Finds or creates the peer for a valid endpoint, in either role. Fails only for lack of memory. */
struct mu_peer *mu_peer_get_slow(struct mu_unit *unit, uint32_t endpoint);

static inline struct mu_peer *mu_peer_get(struct mu_unit *unit, uint32_t endpoint)
{
	struct mu_peer *peer = mu_peer_find(unit, endpoint);

	return likely(peer) ? peer : mu_peer_get_slow(unit, endpoint);
}

static inline struct mu_peer *mu_first_peer(const struct mu_unit *unit)
{
	return smp_load_acquire(&unit->first_peer); /* pairs with ADD PEER in peer.c */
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

void *mu_peer_map_slow(struct mu_peer *peer, enum mu_role role, uint64_t address, uint64_t bytes,
		       enum mu_access access);

/*
 * Returns a local address for a range of the peer's memory, valid until mu_regions_end_use(); or
 * NULL if the range cannot be mapped.
 */
static always_inline void *mu_peer_map(struct mu_peer *peer, enum mu_role role, uint64_t address,
				       uint64_t bytes, enum mu_access access)
{
	struct mu_arena *arena = &peer->arenas[role];

	if (mu_arena_holds(arena, address, bytes))
		return arena->mapped + (address - arena->start);
	return mu_peer_map_slow(peer, role, address, bytes, access);
}

/* As mu_peer_map(), for the next @bytes of an iterator. Returns whether it has set *@mapped. */
bool mu_peer_map_iter(struct mu_peer *peer, enum mu_role role, const struct mu_iter *iter,
		      uint64_t bytes, enum mu_access access, struct mu_iter *mapped);

/* Call after a write to the peer's memory and a full barrier: the peer may be waiting for it. */
static always_inline void mu_peer_note_write(struct mu_peer *peer)
{
	if (likely(READ_ONCE(peer->pages->control.written)))
		return;
	/* WRITTEN, pairs with the xchg() in lib/pami/progress/wait.c. */
	smp_store_release(&peer->pages->control.written, 1);
	mu_wake_unit(peer->pages, &peer->segment);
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

static always_inline bool mu_has_free_slot(const struct mu_peer *peer)
{
	return READ_ONCE(peer->free_slots.tail->slot) != peer->free_slots.end.slot;
}

static inline void mu_forget_free_slots(struct mu_peer *peer)
{
	peer->free_slots.tail = &peer->free_slots.end;
}

static always_inline bool mu_fits_a_slot(size_t header_bytes, size_t data_bytes)
{
	return (header_bytes | data_bytes) < MU_LINE_BYTES &&
	       mu_padded(header_bytes) + data_bytes <= MU_SLOT_BODY_BYTES;
}

/*
 * The fast path sends a message that fits a slot, given mu_has_free_slot(). It has no locked
 * instruction and no fence, and few stores: the fewer, the more slots a CPU fetches in parallel.
 */
static always_inline void mu_write_small(struct mu_peer *peer, uint8_t dispatch, const void *header,
					 size_t header_bytes, const void *data, size_t data_bytes)
{
	union mu_label label = mu_label(MU_PACKET_MESSAGE, dispatch, header_bytes, data_bytes);
	struct mu_ring *ring = peer->lane.ring;
	struct mu_unit *unit = peer->unit;
	union mu_position tail = { .word = READ_ONCE(ring->tail.word) };
	struct mu_slot *slot = mu_slot_at(&peer->lane, tail.slot);

	mu_copy_small(slot->body, header, header_bytes);
	mu_copy_small(slot->body + mu_padded(header_bytes), data, data_bytes);
	mu_slot_publish(slot, tail.slot, label, unit->endpoint);
	/* The addition cannot carry out of .slot: see cache_free_slots(). */
	WRITE_ONCE(ring->tail.word, tail.word + (union mu_position){ .slot = 1 }.word);
	if (unlikely(unit->last_dest != peer))
		unit->last_dest = peer;
	prefetchw(slot + MU_SLOTS_AHEAD);
}

static always_inline void mu_send_small(struct mu_peer *peer, uint8_t dispatch, const void *header,
					size_t header_bytes, const void *data, size_t data_bytes)
{
	mu_write_small(peer, dispatch, header, header_bytes, data, data_bytes);
	mu_wake_unit(peer->pages, &peer->segment);
}

/*
 * An incoming message often causes a reply, on the lane that was used last. That lane's receiver is
 * polling the next slot; fetching the line now, once, hides the cache miss behind the handler.
 */
static always_inline void mu_prefetch_reply_slot(struct mu_unit *unit)
{
	const struct mu_peer *peer = unit->last_dest;
	const struct mu_slot *slot;

	if (!peer || !mu_has_free_slot(peer))
		return;
	slot = mu_slot_at(&peer->lane, READ_ONCE(peer->free_slots.tail->slot));
	if (slot != unit->prefetched)
		prefetchw(slot);
	unit->prefetched = slot;
}

/* Call before the work that leads to a service packet, to overlap the slot's cache miss with it. */
static always_inline void mu_prefetch_service_slot(const struct mu_peer *peer)
{
	if (peer->service.ring)
		prefetchw(
			mu_slot_at(&peer->service, mu_position_of(&peer->service.ring->tail).slot));
}

/* Replies only serve the peer: if it leaves without them, no operation of ours has failed. */
static inline bool mu_is_reply(const struct mu_flow *flow, uint8_t packet_kind)
{
	return flow->kind == MU_FLOW_REPLIES || packet_kind == MU_SERVICE_COUNT;
}

/* Writes a packet. The caller must own the flow's state. Returns false if there is no space. */
bool mu_flow_write(struct mu_flow *flow, enum mu_role role, const struct mu_packet *packet);

/* For the flow's producer. Also returns false if the packet would overtake queued packets. */
static always_inline bool mu_flow_try_write(struct mu_flow *flow, enum mu_role role,
					    const struct mu_packet *packet)
{
	return mu_flow_is_idle(flow) && mu_flow_write(flow, role, packet);
}

/* Returns the mark after the flow's packets so far. The caller must own the flow's state. */
struct mu_mark mu_flow_mark(const struct mu_flow *flow);

static inline bool mu_mark_passed(struct mu_mark mark)
{
	if (mark.passed) /* pairs with handle_report() */
		return (int32_t)(smp_load_acquire(mark.passed) - mark.position) >= 0;
	return !mark.ring || mu_ring_passed(mark.ring, mark.position);
}

/* The owner calls this now and then, to give back idle lanes that other senders want. */
void mu_return_idle_lanes(struct mu_unit *unit);

/*
 * An owner that waits for @peer calls this every few microseconds. It wakes the peer's engine if
 * the peer has made no progress.
 */
void mu_peer_wake_if_stalled(struct mu_peer *peer);

/*
 * An owner that waits for @peer calls this too, and @will_sleep before it sleeps. It wakes the engine
 * of a peer that has posted receives, and computes with our messages unread.
 */
void mu_peer_ask_to_match(struct mu_peer *peer, bool will_sleep);

/* Wakes the peer's engine if the peer has work for an executor. */
void mu_peer_wake_engine(struct mu_peer *peer);

/*
 * Counts an RMA in *@outstanding until @counter reaches zero. Until then a peer may access our
 * memory, so mu_drain() waits.
 */
static inline void mu_track_rma(uint32_t *outstanding, struct mu_counter *counter)
{
	counter->outstanding = outstanding;
	atomic_add(outstanding, 1);
}

#endif
