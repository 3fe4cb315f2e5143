// SPDX-License-Identifier: MIT
/*
 * The input is frames that have passed lib/net, and what the task does between them: it opens a
 * domain and a unit, and reads its FIFOs. Just the well-formed frames are taken. Each packet for the
 * unit comes out once, whole and in order, however early it came and however full its FIFO was.
 * Service packets are read and not served: their addresses are a trusted task's.
 */
#include "lib/mu/progress/engine.h"
#include "lib/mu/remote/sender_query.h"
#include "lib/mu/remote/wire.h"
#include "selftests/fuzz/fuzz.h"

#define NR_TASKS 3
#define KEY 0
#define MAX_PACKETS 128
#define MAX_PAYLOAD (NET_FRAME_BYTES - sizeof(struct wire))

static const uint32_t node_of[NR_TASKS] = { 0, 1, 2 }, place_of[NR_TASKS];
static struct mu_unit_pages pages;
static struct mu_unit_mapping row[1] = { { .parts[MU_PART_FRONT] = (uint8_t *)&pages } };
static uint8_t pattern[MAX_PAYLOAD + MAX_PACKETS];

static struct world {
	enum { NOTHING_OPEN, DOMAIN_OPEN, UNIT_OPEN, ALL_CLOSED } stage;
	struct mu_domain domain;
	struct mu_unit unit;
	struct mu_subject subject;
	/* By FIFO. The payload of the n-th packet starts n bytes into the pattern. */
	struct expected {
		struct {
			union mu_label label;
			uint32_t origin;
		} packets[MAX_PACKETS];
		size_t nr_sent, nr_read;
	} expected[MU_FIFO_LANE];
} world;

bool net_post(uint32_t task, const void *frame, size_t bytes)
{
	const struct wire *wire = frame;

	CHECK(task > 0 && task < NR_TASKS);
	CHECK_EQ(bytes - sizeof(*wire),
		 wire->kind == WIRE_QUERY_REPLY ? sizeof(struct mu_query) : 0);
	return true;
}

void net_poll(void)
{
}

void mu_engine_add(struct mu_unit *unit)
{
}

void mu_engine_remove(struct mu_unit *unit)
{
}

/* The library remembers every key for good, which would tie each run to those before. */
struct mu_domain *wire_domain(uint64_t key, bool *closed)
{
	*closed = world.stage == ALL_CLOSED;
	return key == KEY && world.stage != NOTHING_OPEN && !*closed ? &world.domain : NULL;
}

/* Task 0, alone on its node. */
static void join_job(void)
{
	static uint8_t exit_states[NR_TASKS];

	mu_node.job = (struct job){ .nr_tasks = NR_TASKS,
				    .nr_local_ranks = 1,
				    .nr_nodes = NR_TASKS,
				    .node_of = node_of,
				    .local_rank_of = place_of,
				    .task_at = place_of };
	mu_node.exit_states = exit_states;
	mu_node.status = memset(aligned_alloc(4096, 65536), 0, 65536);
	mu_node.shared = memset(aligned_alloc(4096, 1 << 20), 0, 1 << 20);
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i * i / 3;
	/* The first question waits for its subject's end. */
	memset(pattern + offsetof(struct mu_query, kind), 0, sizeof(uint32_t));
}

static void open_next(void)
{
	if (world.stage == NOTHING_OPEN) {
		world.stage = DOMAIN_OPEN;
		wire_replay_early();
	} else if (world.stage == DOMAIN_OPEN) {
		world.stage = UNIT_OPEN;
		CHECK(!mu_unit_open(&world.unit, &world.domain, 0));
	}
}

static bool is_well_formed(const struct wire *wire, size_t bytes)
{
	size_t header = wire->label.header_bytes, data = wire->label.data_bytes;

	if (wire->flow > MU_FLOW_REPLIES || wire->from > 63 || wire->to > 63)
		return false;
	if (wire->kind == WIRE_PRESENCE && wire->value > MU_LEFT)
		return false;
	if (wire->kind == WIRE_QUERY || wire->kind == WIRE_QUERY_REPLY)
		return wire->flow == MU_FLOW_MESSAGES && !wire->label.stamp && !wire->label.kind &&
		       header == sizeof(struct mu_query) && !data &&
		       bytes == sizeof(*wire) + header;
	if (wire->kind != WIRE_PACKET)
		return wire->kind <= WIRE_QUERY_REPLY && bytes == sizeof(*wire);
	if (wire->flow == MU_FLOW_MESSAGES && (header + data > MU_PACKET_MAX_BYTES ||
					       (wire->label.kind > 0 && wire->label.kind < 16)))
		return false;
	return !wire->label.stamp && bytes == sizeof(*wire) + (header + 7) / 8 * 8 + data;
}

/* Mostly well-formed, and for our unit. */
static struct wire take_wire(struct input *input)
{
	unsigned int kind = take_below(input, 2 * WIRE_QUERY_REPLY);
	struct wire wire = { .domain = KEY, .kind = kind > WIRE_QUERY_REPLY ? WIRE_PACKET : kind };

	wire.flow = take_below(input, MU_NR_FLOWS);
	wire.from = take_below(input, 2);
	if (wire.kind == WIRE_PACKET) {
		wire.label.header_bytes = take_number(input);
		wire.label.data_bytes = take_number(input);
	} else if (wire_has_label(&wire)) {
		wire.label.header_bytes = sizeof(struct mu_query);
	} else {
		wire.value = take_number(input);
		wire.tag = take_below(input, 4);
	}
	while (take_below(input, 4) == 3) {
		uint8_t *byte = (uint8_t *)&wire + take_below(input, sizeof(wire));

		*byte = take_below(input, 256);
	}
	return wire;
}

static void hear(uint32_t task, const struct wire *wire, size_t bytes)
{
	struct expected *expected =
		&world.expected[wire->flow == MU_FLOW_MESSAGES ? MU_FIFO_RECEPTION :
								 MU_FIFO_SERVICE];
	bool is_sound = is_well_formed(wire, bytes);
	struct wire *frame = malloc(bytes ?: 1);

	CHECK(frame);
	memcpy(frame, wire, min_size(bytes, sizeof(*wire)));
	if (bytes > sizeof(*wire))
		memcpy(frame + 1, pattern + expected->nr_sent, bytes - sizeof(*wire));
	if (expected->nr_sent < MAX_PACKETS) {
		CHECK_EQ(wire_received(task, frame, bytes), is_sound);
		expected->packets[expected->nr_sent].label = wire->label;
		expected->packets[expected->nr_sent].origin = mu_endpoint(task, wire->from);
		expected->nr_sent += is_sound && wire->domain == KEY && !wire->to &&
				     (wire->kind == WIRE_PACKET || wire->kind == WIRE_QUERY_REPLY);
	}
	free(frame);
}

static void hear_some(struct input *input)
{
	uint32_t task = 1 + take_below(input, NR_TASKS - 1);
	struct wire wire = take_wire(input);
	size_t bytes = sizeof(wire) + (wire_has_label(&wire) ? wire_payload(wire.label) : 0);

	if (take_below(input, 8) == 7)
		bytes += take_number(input);
	/* In bursts, so that a FIFO fills. */
	for (int left = take_below(input, 4) == 3 ? 10 : 1; left; left--)
		hear(task, &wire, min_size(bytes, NET_FRAME_BYTES));
}

/* Returns false if the FIFO is empty. */
static bool read_one(uint32_t number)
{
	struct expected *expected = &world.expected[number];
	const uint8_t *payload = pattern + expected->nr_read;
	struct mu_fifo fifo = mu_fifo_at(&pages, number);
	union mu_position head = mu_position_of(&fifo.ring->head);
	struct mu_packet packet;

	if (!mu_fifo_peek(&fifo, head.slot, &packet.label))
		return false;
	CHECK(expected->nr_read < expected->nr_sent);
	CHECK_EQ(mu_slot_at(&fifo, head.slot)->origin, expected->packets[expected->nr_read].origin);
	head = mu_fifo_open(&fifo, head, &packet);
	packet.label.stamp = 0;
	CHECK_EQ(packet.label.word, expected->packets[expected->nr_read++].label.word);
	CHECK(!memcmp(packet.header, payload, packet.label.header_bytes));
	CHECK(!memcmp(packet.data, payload + mu_padded(packet.label.header_bytes),
		      packet.label.data_bytes));
	mu_fifo_release(&fifo, head, 1, packet.label.data_bytes);
	wire_retry();
	return true;
}

static bool is_behind(const struct mu_subject *subject, uint32_t count)
{
	return count % 2;
}

static enum mu_op_location locate(const struct mu_subject *subject, uint32_t count, uint32_t index)
{
	return (count + index) % (MU_MOVED_ON + 1);
}

/* A question is a part of the pattern, so the subject takes its key from there. */
static void change_subject(struct input *input)
{
	struct mu_query question;

	memcpy(&question, pattern + take_below(input, 4), sizeof(question));
	if (!world.subject.is_open) {
		world.subject = (struct mu_subject){ .key = question.key,
						     .is_behind = is_behind,
						     .locate = locate };
		mu_subject_open(&world.domain, &world.subject);
	} else if (!world.subject.instance) {
		mu_subject_set_instance(&world.domain, &world.subject, question.instance);
	} else {
		mu_subject_close(&world.domain, &world.subject);
	}
}

static void step(struct input *input)
{
	unsigned int event = take_below(input, 8);
	uint32_t value;

	if (event == 0)
		open_next();
	else if (event == 1)
		read_one(take_below(input, MU_FIFO_LANE));
	else if (event == 2 && take_below(input, 2))
		mu_receive_signal(&world.domain, take_below(input, 4), &value);
	else if (event == 2)
		change_subject(input);
	else
		hear_some(input);
}

/* The sanitizer sees to it that nothing which was parked stays allocated. */
static void finish(void)
{
	open_next();
	open_next();
	for (uint32_t number = 0; number < MU_FIFO_LANE; number++) {
		while (read_one(number))
			;
		CHECK_EQ(world.expected[number].nr_read, world.expected[number].nr_sent);
		memset(pages.slots[number], 0, MAX_PACKETS * sizeof(struct mu_slot));
	}
	CHECK(!wire_retry());
	mu_subject_close(&world.domain, &world.subject);
	mu_unit_halt(&world.unit);
	mu_unit_close(&world.unit);
	world.stage = ALL_CLOSED;
	mu_remote_close_domain(&world.domain);
	free(world.domain.member_table);
	memset(&pages.control, 0, sizeof(pages.control));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };

	if (!mu_node.status)
		join_job();
	world = (struct world){ .domain = { .key = KEY, .lock = PTHREAD_MUTEX_INITIALIZER } };
	world.domain.mapped[0] = row;
	world.domain.member_table =
		calloc(1, sizeof(struct mu_member_table) + sizeof(struct mu_member));
	world.domain.remotes = calloc(NR_TASKS, sizeof(*world.domain.remotes));
	while (input.left)
		step(&input);
	finish();
	return 0;
}
