// SPDX-License-Identifier: MIT
/*
 * Frames from other nodes. The link's buffer is wanted back at once, so a packet whose FIFO is
 * full, or whose unit is not open yet, is *parked* in private memory. Its flow's window bounds that.
 */
#include <stdlib.h>

#include "lib/mu/fifo/receive.h"
#include "lib/mu/remote/sender_query.h"
#include "lib/mu/remote/wire.h"
#include "lib/mu/shm/bell.h"

struct parked {
	struct link link;
	uint32_t task;
	struct wire wire; /* its payload follows */
};

struct signal {
	struct link link;
	uint64_t tag;
	uint32_t value;
};

static struct queue early;  /* for domains and units that are yet to come */
static struct queue active; /* units with something parked, or with an ask to answer */

static struct parked *parked_of(struct link *link)
{
	return container_of(link, struct parked, link);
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
	struct parked *parked = wire_allocate(sizeof(*parked) + payload);

	parked->task = task;
	parked->wire = *wire;
	memcpy(parked + 1, wire + 1, payload);
	queue_add(queue, &parked->link);
}

static const struct mu_fifo *fifo_for(const struct mu_unit *unit, enum mu_flow_kind flow)
{
	return flow == MU_FLOW_MESSAGES ? &unit->reception : &unit->service;
}

static bool land(struct mu_peer *peer, const struct wire *wire)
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
	mu_alert_unit(unit->pages, &unit->segment);
	if (wire->kind == WIRE_NOTICE) /* which the sender's flow has not counted */
		return true;
	state->landed.position = position;
	state->landed.count++;
	state->unreported += wire_cost(wire->label);
	if (wire->flow != MU_FLOW_MESSAGES)
		wire_wake_executor();
	if (state->unreported >= wire_window(wire->flow) / 2 &&
	    wire_post(peer, WIRE_WINDOW, wire->flow, state->unreported))
		state->unreported = 0;
	return true;
}

/* A packet, a notice or an ask, which keep their order. Returns false if it has to wait. */
static bool try_in_turn(struct mu_unit *unit, uint32_t task, const struct wire *wire)
{
	struct mu_peer *peer = mu_peer_get(unit, mu_endpoint(task, wire->from));
	struct mu_wire_flow *state = peer ? &peer->wire[wire->flow] : NULL;

	if (!peer || wire->kind != WIRE_ASK)
		return peer && land(peer, wire);
	/* The oldest ask stays, or a stream of fences would keep putting off the first. */
	state->last_asked = state->landed;
	if (!state->is_asked) {
		state->asked = state->landed;
		queue_add(&unit->asks, &state->link);
	}
	state->is_asked = true;
	activate(unit);
	return true;
}

static void take_in_turn(struct mu_unit *unit, uint32_t task, const struct wire *wire)
{
	struct queue *parked = &unit->parked[fifo_for(unit, wire->flow)->number];

	WRITE_ONCE(unit->heat, MU_HOT_ROUNDS);
	if (!parked->first && try_in_turn(unit, task, wire))
		return;
	park(parked, task, wire);
	activate(unit);
}

static void take_report(struct mu_unit *unit, uint32_t task, const struct wire *wire)
{
	struct mu_peer *peer = mu_peer_find(unit, mu_endpoint(task, wire->from));
	struct mu_wire_flow *state = peer ? &peer->wire[wire->flow] : NULL;

	if (!peer)
		return;
	if (wire->kind == WIRE_PASSED) {
		smp_store_release(&state->passed, wire->value); /* pairs with mu_mark_passed() */
		mu_alert_unit(unit->pages, &unit->segment);
		return;
	}
	WRITE_ONCE(state->in_flight, state->in_flight - min_size(wire->value, state->in_flight));
	smp_mb(); /* pairs with the count in submit(): the flow sees the room, or we see the flow */
	if (!mu_flow_is_idle(&peer->flows[wire->flow]))
		wire_wake_executor();
}

static void take_presence(struct mu_domain *domain, uint32_t task, enum mu_presence presence)
{
	uint8_t *known = &domain->remotes[task].presence;

	if (presence <= *known)
		return;
	smp_store_release(known, presence); /* DEPART, pairs with mu_presence() */
	if (presence == MU_LEFT)
		mu_announce_departure();
	wire_wake_executor();
}

static void take_signal(struct mu_domain *domain, const struct wire *wire)
{
	struct signal *signal = wire_allocate(sizeof(*signal));

	*signal = (struct signal){ .tag = wire->tag, .value = wire->value };
	queue_add(&domain->signals, &signal->link);
}

bool mu_take_signal(struct mu_domain *domain, uint64_t tag, uint32_t *value)
{
	struct queue signals;
	bool found = false;

	net_lock();
	signals = queue_take(&domain->signals);
	while (signals.first) {
		struct signal *signal = container_of(queue_pop(&signals), struct signal, link);

		if (found || signal->tag != tag) {
			queue_add(&domain->signals, &signal->link);
			continue;
		}
		found = true;
		*value = signal->value;
		free(signal);
	}
	net_unlock();
	return found;
}

/* One who calls after we have told all our contacts is told now. */
static void tell_latecomer(uint32_t task, const struct wire *wire, enum mu_presence presence)
{
	struct wire answer = { .domain = wire->domain, .kind = WIRE_PRESENCE, .value = presence };

	if (presence != MU_PRESENT && (wire->kind == WIRE_PACKET || wire->kind == WIRE_WATCH))
		net_post(task, &answer, sizeof(answer));
}

/* Returns false if it has come early. */
static bool take(uint32_t task, const struct wire *wire)
{
	bool closed;
	struct mu_domain *domain = wire_domain(wire->domain, &closed);
	enum mu_presence own = domain ? mu_presence(domain, mu_node.job.task) : MU_LEFT;
	struct mu_unit *unit = domain ? domain->units[wire->to] : NULL;

	if (!domain && !closed)
		return false;
	tell_latecomer(task, wire, own);
	if (!domain || wire->kind == WIRE_WATCH)
		return true;
	if (wire->kind == WIRE_PRESENCE)
		take_presence(domain, task, wire->value);
	else if (wire->kind == WIRE_SIGNAL)
		take_signal(domain, wire);
	else if (wire->kind == WIRE_QUESTION)
		return wire_take_question(domain, task, wire);
	else if (!unit)
		return own != MU_PRESENT;
	else if (wire_has_label(wire) || wire->kind == WIRE_ASK)
		take_in_turn(unit, task, wire);
	else
		take_report(unit, task, wire);
	return true;
}

static bool is_sound(const struct wire *wire, size_t bytes)
{
	union mu_label label;

	if (bytes < sizeof(*wire) || wire->kind > WIRE_NOTICE || wire->flow >= MU_NR_FLOWS ||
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
		       label.header_bytes == sizeof(struct mu_question) && !label.data_bytes;
	return wire->flow != MU_FLOW_MESSAGES ||
	       (!mu_is_control(label) &&
		label.header_bytes + label.data_bytes <= MU_PACKET_MAX_BYTES);
}

bool wire_received(uint32_t task, const void *frame, size_t bytes)
{
	if (!is_sound(frame, bytes))
		return false;
	if (!take(task, frame))
		park(&early, task, frame);
	return true;
}

void wire_replay_early(void)
{
	struct queue waiting = queue_take(&early);

	while (waiting.first) {
		struct parked *parked = parked_of(queue_pop(&waiting));

		if (take(parked->task, &parked->wire))
			free(parked);
		else
			queue_add(&early, &parked->link);
	}
	net_poll();
}

/* Returns whether the peer has been told. */
static bool report_if_passed(const struct mu_wire_flow *state, struct mu_landing landing)
{
	const struct mu_peer *peer = state->peer;
	enum mu_flow_kind flow = state - peer->wire;

	return mu_ring_passed(fifo_for(peer->unit, flow)->ring, landing.position) &&
	       wire_post(peer, WIRE_PASSED, flow, landing.count);
}

/* Returns whether anything is left to do. */
static bool retry_unit(struct mu_unit *unit)
{
	struct queue asks;
	bool left = false;

	for (size_t fifo = 0; fifo < ARRAY_SIZE(unit->parked); fifo++) {
		struct queue *queue = &unit->parked[fifo];

		while (queue->first && try_in_turn(unit, parked_of(queue->first)->task,
						   &parked_of(queue->first)->wire))
			free(queue_pop(queue));
		left |= !!queue->first;
	}
	asks = queue_take(&unit->asks);
	while (asks.first) {
		struct mu_wire_flow *state = container_of(queue_pop(&asks), struct mu_wire_flow,
							  link);

		while (state->is_asked && report_if_passed(state, state->asked)) {
			state->is_asked = state->asked.count != state->last_asked.count;
			state->asked = state->last_asked;
		}
		if (state->is_asked)
			queue_add(&unit->asks, &state->link);
	}
	return left || unit->asks.first;
}

bool wire_retry(void)
{
	struct queue units = queue_take(&active);

	while (units.first) {
		struct mu_unit *unit = container_of(queue_pop(&units), struct mu_unit, active);

		unit->is_active = retry_unit(unit);
		if (unit->is_active) {
			WRITE_ONCE(unit->heat, MU_HOT_ROUNDS);
			queue_add(&active, &unit->active);
		}
	}
	return active.first;
}

/* A fence may be on its way to ask, and must find that what was handled has been. */
void wire_close_unit(struct mu_unit *unit)
{
	unit->domain->units[mu_endpoint_index(unit->endpoint)] = NULL;
	for (size_t fifo = 0; fifo < ARRAY_SIZE(unit->parked); fifo++)
		while (unit->parked[fifo].first)
			free(queue_pop(&unit->parked[fifo]));
	retry_unit(unit);
	queue_take(&unit->asks);
	wire_retry();
	for (struct mu_peer *peer = mu_first_peer(unit); peer; peer = peer->next)
		for (int flow = 0; peer->wire && flow <= MU_FLOW_REQUESTS; flow++)
			if (peer->wire[flow].landed.count)
				report_if_passed(&peer->wire[flow], peer->wire[flow].landed);
}

bool mu_remote_has_leftovers(const struct mu_unit *unit)
{
	for (size_t fifo = 0; fifo < ARRAY_SIZE(unit->parked); fifo++)
		for (struct link *link = unit->parked[fifo].first; link; link = link->next)
			if (mu_presence(unit->domain, parked_of(link)->task) == MU_LEFT)
				return true;
	return false;
}
