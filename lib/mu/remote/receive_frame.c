// SPDX-License-Identifier: MIT
/*
 * Receiving frames from other nodes. The link needs its buffer back at once, so a packet whose FIFO
 * is full, or whose unit is not open yet, is *parked* in private memory. The flow-control window
 * bounds that memory.
 */
#include <stdlib.h>

#include "lib/mu/fifo/receive.h"
#include "lib/mu/remote/sender_query.h"
#include "lib/mu/remote/wire.h"
#include "lib/mu/shm/bell.h"

struct parked_frame {
	struct slist_node node;
	uint32_t task;
	struct wire wire; /* its payload follows */
};

struct pending_signal {
	struct slist_node node;
	uint64_t tag;
	uint32_t value;
};

static struct queue early;  /* frames for domains and units that are not open yet */
static struct queue active; /* units that have parked frames or owe an acknowledgement */

static struct parked_frame *parked_of(struct slist_node *node)
{
	return container_of(node, struct parked_frame, node);
}

static void activate(struct mu_unit *unit)
{
	if (!unit->is_active)
		queue_add(&active, &unit->active);
	unit->is_active = true;
}

/* There is no way to refuse a frame, and a lost one would hang the job. */
void *wire_allocate(size_t bytes)
{
	void *memory;

	while (!(memory = malloc(bytes)))
		nap_ns(NSEC_PER_MSEC);
	return memory;
}

static void park(struct queue *queue, uint32_t task, const struct wire *wire)
{
	size_t payload = wire_has_label(wire) ? wire_payload(wire->label) : 0;
	struct parked_frame *parked = wire_allocate(sizeof(*parked) + payload);

	parked->task = task;
	parked->wire = *wire;
	memcpy(parked + 1, wire + 1, payload);
	queue_add(queue, &parked->node);
}

static const struct mu_fifo *fifo_for(const struct mu_unit *unit, enum mu_flow_kind flow)
{
	return flow == MU_FLOW_MESSAGES ? &unit->reception : &unit->service;
}

static bool deliver(struct mu_peer *peer, const struct wire *wire)
{
	struct mu_wire_flow *state = &peer->wire[wire->flow];
	struct mu_unit *unit = peer->unit;
	struct mu_packet packet = {
		.label = wire->label,
		.header = wire + 1,
		.data = (const uint8_t *)(wire + 1) + mu_padded(wire->label.header_bytes),
	};
	uint32_t position;

	if (!mu_fifo_write_shared(fifo_for(unit, wire->flow), &packet, peer->endpoint,
				  &unit->pages->control.link_intent, unit->endpoint, &position))
		return false;
	mu_wake_unit(unit->pages, &unit->segment);
	if (wire->kind == WIRE_QUERY_REPLY) /* the sender's flow has not counted a reply */
		return true;
	state->delivered.position = position;
	state->delivered.count++;
	state->unreported += wire_cost(wire->label);
	if (wire->flow != MU_FLOW_MESSAGES)
		wire_wake_executor();
	if (state->unreported >= wire_window(wire->flow) / 2 &&
	    wire_post(peer, WIRE_WINDOW, wire->flow, state->unreported))
		state->unreported = 0;
	return true;
}

/* Packets, query replies and ack requests stay in order. Returns false if the frame must wait. */
static bool try_ordered(struct mu_unit *unit, uint32_t task, const struct wire *wire)
{
	struct mu_peer *peer = mu_peer_get(unit, mu_endpoint(task, wire->from));
	struct mu_wire_flow *state = peer ? &peer->wire[wire->flow] : NULL;

	if (!peer || wire->kind != WIRE_ACK_REQUEST)
		return peer && deliver(peer, wire);
	/* Keep the oldest request, or a stream of fences would postpone the first ack for ever. */
	state->last_ack_due = state->delivered;
	if (!state->owes_ack) {
		state->ack_due = state->delivered;
		queue_add(&unit->acks_owed, &state->node);
	}
	state->owes_ack = true;
	activate(unit);
	return true;
}

/* A sender on another node cannot ring our engine, so the thread that receives for it does. */
static void wake_engine_to_take_over(struct mu_pending *pending, bool sender_waits)
{
	bool is_expected = READ_ONCE(pending->collectives) ||
			   (sender_waits && READ_ONCE(pending->receives));

	if (READ_ONCE(pending->away_since) == MU_ATTENDED)
		return;
	if (sender_waits)
		WRITE_ONCE(pending->awaited, true);
	/* The net's own thread receives only once the program has stopped polling. */
	if (is_expected && net_is_serving_thread()) {
		try_cmpxchg(&pending->away_since, &(int64_t){ MU_JUST_LEFT }, MU_LONG_AGO);
		mu_ring_if_away(mu_node.job.local_rank, pending);
	} else if (sender_waits) {
		mu_wake_engine_if_asleep(mu_node.job.local_rank);
	}
}

static void handle_ordered(struct mu_unit *unit, uint32_t task, const struct wire *wire)
{
	struct queue *parked = &unit->parked[fifo_for(unit, wire->flow)->number];
	struct mu_pending *pending = READ_ONCE(unit->pending);

	WRITE_ONCE(unit->hot_rounds, MU_HOT_ROUNDS);
	if (parked->first || !try_ordered(unit, task, wire)) {
		park(parked, task, wire);
		activate(unit);
	}
	/* Behind a full FIFO, an RTS may be waiting at its sender. */
	if (pending && wire->flow == MU_FLOW_MESSAGES && wire_has_label(wire))
		wake_engine_to_take_over(pending,
					 wire->label.kind != MU_PACKET_MESSAGE || parked->first);
}

static void handle_report(struct mu_unit *unit, uint32_t task, const struct wire *wire)
{
	struct mu_peer *peer = mu_peer_find(unit, mu_endpoint(task, wire->from));
	struct mu_wire_flow *state = peer ? &peer->wire[wire->flow] : NULL;

	if (!peer)
		return;
	if (wire->kind == WIRE_ACK) {
		smp_store_release(&state->passed, wire->value); /* pairs with mu_mark_passed() */
		mu_wake_unit(unit->pages, &unit->segment);
		return;
	}
	WRITE_ONCE(state->in_flight, state->in_flight - min_size(wire->value, state->in_flight));
	smp_mb(); /* pairs with submit(): the flow sees the credit, or we see the queued flow */
	if (!mu_flow_is_idle(&peer->flows[wire->flow]))
		wire_wake_executor();
}

static void handle_presence(struct mu_domain *domain, uint32_t task, enum mu_presence presence)
{
	uint8_t *known = &domain->remotes[task].presence;

	if (presence <= *known)
		return;
	smp_store_release(known, presence); /* DEPART, pairs with mu_presence() */
	if (presence == MU_LEFT)
		mu_announce_exit();
	wire_wake_executor();
}

static void handle_signal(struct mu_domain *domain, const struct wire *wire)
{
	struct pending_signal *signal = wire_allocate(sizeof(*signal));

	*signal = (struct pending_signal){ .tag = wire->tag, .value = wire->value };
	queue_add(&domain->signals, &signal->node);
	for (uint32_t i = 0; i < MU_MAX_UNITS; i++)
		if (domain->units[i])
			mu_wake_unit(domain->units[i]->pages, &domain->units[i]->segment);
}

bool mu_receive_signal(struct mu_domain *domain, uint64_t tag, uint32_t *value)
{
	struct queue signals;
	bool found = false;

	net_lock();
	signals = queue_take(&domain->signals);
	while (signals.first) {
		struct pending_signal *signal = container_of(queue_pop(&signals),
							     struct pending_signal, node);

		if (found || signal->tag != tag) {
			queue_add(&domain->signals, &signal->node);
			continue;
		}
		found = true;
		*value = signal->value;
		free(signal);
	}
	net_unlock();
	return found;
}

/* A task that connects after we have announced our leaving to all connections is told now. */
static void send_late_presence(uint32_t task, const struct wire *wire, enum mu_presence presence)
{
	struct wire reply = { .domain = wire->domain, .kind = WIRE_PRESENCE, .value = presence };

	if (presence != MU_PRESENT && (wire->kind == WIRE_PACKET || wire->kind == WIRE_WATCH))
		net_post(task, &reply, sizeof(reply));
}

/* Returns false if the frame has come before its domain, unit or subject is open. */
static bool handle_frame(uint32_t task, const struct wire *wire)
{
	bool closed;
	struct mu_domain *domain = wire_domain(wire->domain, &closed);
	enum mu_presence own = domain ? mu_presence(domain, mu_node.job.task) : MU_LEFT;
	struct mu_unit *unit = domain ? domain->units[wire->to] : NULL;

	if (!domain && !closed)
		return false;
	send_late_presence(task, wire, own);
	if (!domain || wire->kind == WIRE_WATCH)
		return true;
	if (wire->kind == WIRE_PRESENCE)
		handle_presence(domain, task, wire->value);
	else if (wire->kind == WIRE_SIGNAL)
		handle_signal(domain, wire);
	else if (wire->kind == WIRE_QUERY)
		return wire_handle_query(domain, task, wire);
	else if (!unit)
		return own != MU_PRESENT;
	else if (wire_has_label(wire) || wire->kind == WIRE_ACK_REQUEST)
		handle_ordered(unit, task, wire);
	else
		handle_report(unit, task, wire);
	return true;
}

static bool is_valid(const struct wire *wire, size_t bytes)
{
	union mu_label label;

	if (bytes < sizeof(*wire) || wire->kind > WIRE_QUERY_REPLY || wire->flow >= MU_NR_FLOWS ||
	    wire->from >= MU_MAX_UNITS || wire->to >= MU_MAX_UNITS)
		return false;
	if (!wire_has_label(wire))
		return bytes == sizeof(*wire) &&
		       (wire->kind != WIRE_PRESENCE || wire->value <= MU_LEFT);
	label = wire->label;
	if (label.stamp || bytes != sizeof(*wire) + wire_payload(label))
		return false;
	if (wire->kind != WIRE_PACKET)
		return wire->flow == MU_FLOW_MESSAGES && label.kind == MU_PACKET_MESSAGE &&
		       label.header_bytes == sizeof(struct mu_query) && !label.data_bytes;
	return wire->flow != MU_FLOW_MESSAGES ||
	       (!mu_is_control(label) &&
		label.header_bytes + label.data_bytes <= MU_PACKET_MAX_BYTES);
}

bool wire_received(uint32_t task, const void *frame, size_t bytes)
{
	if (!is_valid(frame, bytes))
		return false;
	if (!handle_frame(task, frame))
		park(&early, task, frame);
	return true;
}

void wire_replay_early(void)
{
	struct queue waiting = queue_take(&early);

	while (waiting.first) {
		struct parked_frame *parked = parked_of(queue_pop(&waiting));

		if (handle_frame(parked->task, &parked->wire))
			free(parked);
		else
			queue_add(&early, &parked->node);
	}
	net_poll();
}

/* Sends an ack if our receiver has passed @delivery. Returns whether the ack was sent. */
static bool ack_if_passed(const struct mu_wire_flow *state, struct mu_delivery delivery)
{
	const struct mu_peer *peer = state->peer;
	enum mu_flow_kind flow = state - peer->wire;

	return mu_ring_passed(fifo_for(peer->unit, flow)->ring, delivery.position) &&
	       wire_post(peer, WIRE_ACK, flow, delivery.count);
}

/* Returns whether anything is left to do. */
static bool retry_unit(struct mu_unit *unit)
{
	struct queue acks_owed;
	bool left = false;

	for (size_t fifo = 0; fifo < ARRAY_SIZE(unit->parked); fifo++) {
		struct queue *queue = &unit->parked[fifo];

		while (queue->first && try_ordered(unit, parked_of(queue->first)->task,
						   &parked_of(queue->first)->wire))
			free(queue_pop(queue));
		left |= !!queue->first;
	}
	acks_owed = queue_take(&unit->acks_owed);
	while (acks_owed.first) {
		struct mu_wire_flow *state = container_of(queue_pop(&acks_owed),
							  struct mu_wire_flow, node);

		while (state->owes_ack && ack_if_passed(state, state->ack_due)) {
			state->owes_ack = state->ack_due.count != state->last_ack_due.count;
			state->ack_due = state->last_ack_due;
		}
		if (state->owes_ack)
			queue_add(&unit->acks_owed, &state->node);
	}
	return left || unit->acks_owed.first;
}

bool wire_retry(void)
{
	struct queue units = queue_take(&active);

	while (units.first) {
		struct mu_unit *unit = container_of(queue_pop(&units), struct mu_unit, active);

		unit->is_active = retry_unit(unit);
		if (unit->is_active) {
			WRITE_ONCE(unit->hot_rounds, MU_HOT_ROUNDS);
			queue_add(&active, &unit->active);
		}
	}
	return active.first;
}

/* A fence's ack request may still be on its way, so acknowledge what has been handled now. */
void wire_close_unit(struct mu_unit *unit)
{
	unit->domain->units[mu_endpoint_index(unit->endpoint)] = NULL;
	for (size_t fifo = 0; fifo < ARRAY_SIZE(unit->parked); fifo++)
		while (unit->parked[fifo].first)
			free(queue_pop(&unit->parked[fifo]));
	retry_unit(unit);
	queue_take(&unit->acks_owed);
	wire_retry();
	for (struct mu_peer *peer = mu_first_peer(unit); peer; peer = peer->next)
		for (int flow = 0; peer->wire && flow <= MU_FLOW_REQUESTS; flow++)
			if (peer->wire[flow].delivered.count)
				ack_if_passed(&peer->wire[flow], peer->wire[flow].delivered);
}

bool mu_remote_has_parked_from_exited(const struct mu_unit *unit)
{
	for (size_t fifo = 0; fifo < ARRAY_SIZE(unit->parked); fifo++)
		for (struct slist_node *node = unit->parked[fifo].first; node; node = node->next)
			if (mu_presence(unit->domain, parked_of(node)->task) == MU_LEFT)
				return true;
	return false;
}
