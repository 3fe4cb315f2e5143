// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/inject.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mu/xfer/descriptor.h"
#include "lib/mu/xfer/rdma.h"
#include "lib/util/error.h"

/* A sender that never advances runs its own backlog once in this many submissions. */
#define SUBMISSIONS_PER_RUN 64

struct mu_request {
	struct slist_node node;
	struct mu_flow *flow;
	struct mu_descriptor descriptor;
	size_t capacity; /* of the payload, in a preallocated request */
	_Alignas(8) uint8_t payload[];
};

static struct mu_request *request_of(struct slist_node *node)
{
	return container_of(node, struct mu_request, node);
}

static enum mu_role producer_of(const struct mu_flow *flow)
{
	return flow->kind == MU_FLOW_REPLIES ? MU_ROLE_EXECUTOR : MU_ROLE_OWNER;
}

static struct mu_descriptor *slot_at(struct mu_unit *unit, uint32_t position)
{
	return &unit->pages->descriptors[position % MU_INJECTION_SLOTS];
}

int mu_request_prealloc(struct mu_request **prealloc, size_t bytes)
{
	size_t capacity = bytes > MU_LINE_BYTES ? bytes : MU_LINE_BYTES;
	struct mu_request *fresh;

	if (*prealloc && (*prealloc)->capacity >= capacity)
		return 0;
	fresh = malloc(sizeof(*fresh) + capacity);
	if (!fresh)
		return fail(-ENOMEM, "out of memory for a queued transfer");
	fresh->capacity = capacity;
	free(*prealloc);
	*prealloc = fresh;
	return 0;
}

int mu_inject_reserve(struct mu_unit *unit, enum mu_role role)
{
	return likely(unit->prealloc[role]) ? 0 : mu_request_prealloc(&unit->prealloc[role], 0);
}

static size_t payload_bytes(const struct mu_descriptor *descriptor, enum mu_data_lifetime lifetime)
{
	const struct mu_memory_fifo *packet = &descriptor->packet;

	if (descriptor->kind == MU_DESCRIPTOR_REMOTE_GET)
		return descriptor->get.count * sizeof(*descriptor);
	if (descriptor->kind != MU_DESCRIPTOR_MEMORY_FIFO)
		return 0;
	return mu_padded(packet->header_bytes) +
	       (lifetime == MU_DATA_TRANSIENT ? packet->data_bytes : 0);
}

static void copy_payload(__u64 *address, uint8_t *copy, size_t bytes)
{
	if (bytes)
		memcpy(copy, pointer_to(*address), bytes);
	*address = address_of(copy);
}

/* Copies the descriptor, and whatever it points to that would not outlive the call. */
static struct mu_request *make_request(struct mu_flow *flow, const struct mu_descriptor *from,
				       enum mu_data_lifetime lifetime)
{
	struct mu_request **prealloc = &flow->peer->unit->prealloc[producer_of(flow)];
	size_t bytes = payload_bytes(from, lifetime);
	struct mu_request *request = *prealloc;
	struct mu_descriptor *to;

	if (bytes <= request->capacity)
		*prealloc = NULL;
	else
		request = malloc(sizeof(*request) + bytes);
	if (!request)
		return fail(NULL, "out of memory for a queued message");
	request->flow = flow;
	to = &request->descriptor;
	*to = *from;
	to->dest = flow->peer->endpoint;
	to->cookie = address_of(flow);
	if (to->kind == MU_DESCRIPTOR_REMOTE_GET)
		copy_payload(&to->get.descriptors, request->payload, bytes);
	if (to->kind != MU_DESCRIPTOR_MEMORY_FIFO)
		return request;
	copy_payload(&to->packet.header, request->payload, to->packet.header_bytes);
	if (lifetime == MU_DATA_TRANSIENT)
		copy_payload(&to->packet.data,
			     request->payload + mu_padded(to->packet.header_bytes),
			     to->packet.data_bytes);
	return request;
}

static struct mu_descriptor *front_of(struct mu_flow *flow)
{
	return &request_of(flow->requests.first)->descriptor;
}

static void enqueue(struct mu_unit *unit, struct mu_request *request)
{
	struct mu_flow *flow = request->flow;

	if (!flow->requests.first)
		queue_add(&unit->overflow, &flow->node);
	queue_add(&flow->requests, &request->node);
}

static void count_stall(const struct mu_flow *flow)
{
	const struct mu_peer *peer = flow->peer;
	struct mu_ring *ring = peer->service.ring;

	if (flow->kind == MU_FLOW_MESSAGES)
		ring = peer->lane.ring ? peer->lane.ring : peer->reception.ring;
	if (ring)
		atomic_add(&ring->stalls, 1);
}

static int submit(struct mu_flow *flow, struct mu_request *request)
{
	struct mu_unit *unit = flow->peer->unit;

	if (!request)
		return -ENOMEM;
	if (flow->kind == MU_FLOW_MESSAGES)
		mu_forget_free_slots(flow->peer);
	atomic_add(&flow->queued, 1);
	atomic_add(&mu_injection_of(unit)->backlog, 1);
	smp_mb__after_atomic(); /* pairs with handle_report() in receive_frame.c */
	if (producer_of(flow) == MU_ROLE_EXECUTOR) {
		enqueue(unit, request);
	} else {
		stack_push(&unit->submitted, &request->node);
		if (++unit->submissions % SUBMISSIONS_PER_RUN == 1)
			mu_execute(unit, MU_CLAIM_CONTEXT);
	}
	/* The caller may go on to compute, so the engine must know of the work. */
	mu_wake_engine_if_asleep(mu_node.job.local_rank);
	return MU_QUEUED;
}

int mu_inject(struct mu_flow *flow, struct mu_descriptor *descriptor,
	      enum mu_data_lifetime lifetime)
{
	enum mu_role role = producer_of(flow);
	int budget = MU_TURN_BUDGET;

	/* Half a put cannot be taken back, so the memory to queue the rest is reserved first. */
	if (mu_inject_reserve(flow->peer->unit, role))
		return -ENOMEM;
	if (mu_flow_is_idle(flow)) {
		if (mu_descriptor_execute(flow, role, descriptor, &budget))
			return MU_EXECUTED;
		count_stall(flow);
	}
	return submit(flow, make_request(flow, descriptor, lifetime));
}

static size_t small_shape_bytes(const struct mu_iter *iter)
{
	if (!iter->shape || !mu_shape_is_small(iter->shape))
		return 0;
	return mu_shape_bytes(iter->shape->nr_runs);
}

static uint8_t *copy_small_shape(struct mu_iter *iter, uint8_t *copy)
{
	size_t bytes = small_shape_bytes(iter);

	if (bytes)
		iter->shape = memcpy(copy, iter->shape, bytes);
	return copy + bytes;
}

int mu_inject_move(struct mu_flow *flow, const struct mu_move *original, uint64_t sent_counter)
{
	struct mu_request *request = malloc(sizeof(*request) + sizeof(*original) +
					    small_shape_bytes(&original->source) +
					    small_shape_bytes(&original->target));
	int budget = MU_TURN_BUDGET;
	struct mu_move *move;

	if (!request)
		return fail(-ENOMEM, "out of memory for a typed transfer");
	move = memcpy(request->payload, original, sizeof(*move));
	if (mu_flow_is_idle(flow)) {
		if (mu_move_execute(flow, producer_of(flow), move, &budget)) {
			free(request);
			return MU_EXECUTED;
		}
		count_stall(flow);
	}
	copy_small_shape(&move->target, copy_small_shape(&move->source, (uint8_t *)(move + 1)));
	request->flow = flow;
	request->descriptor = (struct mu_descriptor){
		.kind = MU_DESCRIPTOR_MOVE,
		.dest = flow->peer->endpoint,
		.sent_counter = sent_counter,
		.put.source = address_of(move),
		.cookie = address_of(flow),
	};
	return submit(flow, request);
}

int mu_inject_packet(struct mu_flow *flow, const struct mu_packet *packet,
		     enum mu_data_lifetime lifetime, struct mu_counter *sent)
{
	struct mu_descriptor descriptor;

	if (likely(mu_flow_try_write(flow, producer_of(flow), packet)))
		return MU_EXECUTED;
	descriptor = (struct mu_descriptor){
		.kind = MU_DESCRIPTOR_MEMORY_FIFO,
		.flags = flow->kind == MU_FLOW_MESSAGES ? 0 : MU_DESCRIPTOR_F_SERVICE,
		.sent_counter = address_of(sent),
		.packet = {
			.header = address_of(packet->header),
			.data = address_of(packet->data),
			.header_bytes = packet->label.header_bytes,
			.data_bytes = packet->label.data_bytes,
			.packet_kind = packet->label.kind,
			.dispatch = packet->label.dispatch,
		},
	};
	return mu_inject(flow, &descriptor, lifetime);
}

void mu_inject_reserved(struct mu_flow *flow, const struct mu_packet *packet,
			struct mu_request **prealloc)
{
	struct mu_request **own = &flow->peer->unit->prealloc[producer_of(flow)];

	if (unlikely(!*own)) {
		*own = *prealloc;
		*prealloc = NULL;
	}
	mu_inject_packet(flow, packet, MU_DATA_TRANSIENT, NULL);
}

/*
 * Whether the peer will never read this flow. The counters of the dropped descriptors stay above
 * zero, and the owner fails their operations.
 */
static bool is_abandoned(const struct mu_flow *flow)
{
	return mu_peer_presence(flow->peer) >=
	       (flow->kind == MU_FLOW_MESSAGES ? MU_LEAVING : MU_LEFT);
}

static void end_read_ahead(const struct mu_descriptor *descriptor)
{
	if (descriptor->kind == MU_DESCRIPTOR_MOVE)
		mu_read_ahead_end(&((struct mu_move *)pointer_to(descriptor->put.source))->ahead);
}

static void drop(struct mu_flow *flow, const struct mu_descriptor *descriptor)
{
	bool is_packet = descriptor->kind == MU_DESCRIPTOR_MEMORY_FIFO;

	stat_add(mu_injection_of(flow->peer->unit)->failed, 1);
	mu_rdma_abandon(flow);
	end_read_ahead(descriptor);
	if (!mu_is_reply(flow, is_packet ? descriptor->packet.packet_kind : MU_SERVICE_PUT))
		WRITE_ONCE(flow->peer->dropped, true);
}

/* Gives a turn to the flow whose front descriptor is in @slot. Returns the budget that it used. */
static int run_flow(struct mu_unit *unit, struct mu_flow *flow, struct mu_descriptor *slot)
{
	struct mu_injection *injection = mu_injection_of(unit);
	bool abandoned = is_abandoned(flow);
	int budget = MU_TURN_BUDGET;
	uint32_t retired = 0;

	for (;;) {
		if (abandoned && slot->kind != MU_DESCRIPTOR_MARK) {
			drop(flow, slot);
		} else if (mu_descriptor_execute(flow, MU_ROLE_EXECUTOR, slot, &budget)) {
			stat_add(injection->executed, 1);
			mu_count_down(unit, slot->sent_counter, 1);
		} else {
			break;
		}
		free(request_of(queue_pop(&flow->requests)));
		retired++;
		if (!flow->requests.first)
			break;
		*slot = *front_of(flow);
	}
	if (retired) {
		atomic_sub(&flow->queued, retired); /* HAND BACK, pairs with BYPASS in peer.h */
		atomic_sub(&injection->backlog, retired);
	}
	return MU_TURN_BUDGET - budget + (int)retired;
}

/* With more flows than slots, those that have had their turn make way for those that wait. */
static void admit_flows(struct mu_unit *unit)
{
	struct mu_injection *injection = mu_injection_of(unit);
	struct queue waiting = queue_take(&unit->overflow);
	uint32_t head = injection->head, tail = injection->tail;
	uint32_t first_new = tail;

	while (waiting.first && tail - first_new < MU_INJECTION_SLOTS) {
		if (tail - head == MU_INJECTION_SLOTS) {
			struct mu_descriptor *slot = slot_at(unit, head++);
			struct mu_flow *evicted = pointer_to(slot->cookie);

			*front_of(evicted) = *slot;
			queue_add(&unit->overflow, &evicted->node);
		}
		*slot_at(unit, tail++) =
			*front_of(container_of(queue_pop(&waiting), struct mu_flow, node));
	}
	while (unit->overflow.first)
		queue_add(&waiting, queue_pop(&unit->overflow));
	unit->overflow = waiting;
	WRITE_ONCE(injection->head, head);
	WRITE_ONCE(injection->tail, tail);
}

static void collect_submitted(struct mu_unit *unit)
{
	struct queue submitted = { 0 };

	stack_take(&unit->submitted, &submitted);
	while (submitted.first)
		enqueue(unit, request_of(queue_pop(&submitted)));
}

int mu_run_backlog(struct mu_unit *unit)
{
	struct mu_injection *injection = mu_injection_of(unit);
	int moved = 0;

	collect_submitted(unit);
	if (unit->overflow.first)
		admit_flows(unit);
	for (uint32_t position = injection->head; position != injection->tail; position++) {
		struct mu_descriptor *slot = slot_at(unit, position);
		struct mu_flow *flow = pointer_to(slot->cookie);

		moved += run_flow(unit, flow, slot);
		if (flow->requests.first)
			continue;
		/* The descriptor at the head, which has had its turn, fills the gap. */
		if (position != injection->head)
			*slot = *slot_at(unit, injection->head);
		WRITE_ONCE(injection->head, injection->head + 1);
	}
	return moved;
}

void mu_backlog_want_space(struct mu_unit *unit)
{
	if (!READ_ONCE(mu_injection_of(unit)->backlog))
		return;
	for (struct mu_peer *peer = mu_first_peer(unit); peer; peer = peer->next) {
		bool serviced = !mu_flow_is_idle(&peer->flows[MU_FLOW_REQUESTS]) ||
				!mu_flow_is_idle(&peer->flows[MU_FLOW_REPLIES]);

		/* The net reports free space without being asked. */
		if (!peer->pages)
			continue;
		if (serviced || !mu_flow_is_idle(&peer->flows[MU_FLOW_MESSAGES]))
			mu_want_space(peer->pages);
		/* Wake only a peer that can progress, or two engines could loop for ever. */
		if (serviced && READ_ONCE(peer->pages->control.state) == MU_UNIT_OPEN &&
		    mu_fifo_ready(&peer->service))
			mu_peer_wake_engine(peer);
	}
}

static void discard_requests(struct mu_flow *flow)
{
	while (flow->requests.first) {
		end_read_ahead(front_of(flow));
		free(request_of(queue_pop(&flow->requests)));
	}
}

void mu_inject_discard(struct mu_unit *unit)
{
	collect_submitted(unit);
	for (struct mu_peer *peer = mu_first_peer(unit); peer; peer = peer->next)
		for (int kind = 0; kind < MU_NR_FLOWS; kind++)
			discard_requests(&peer->flows[kind]);
	for (int role = 0; role < MU_NR_ROLES; role++)
		free(unit->prealloc[role]);
}
