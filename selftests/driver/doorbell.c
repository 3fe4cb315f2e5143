// SPDX-License-Identifier: MIT
/* The doorbell between two processes. Static variables are at the same addresses in both. */
#include <sched.h>

#include "selftests/driver/pair.h"
#include "selftests/support/random.h"

#define AREA_BYTES (80 * PAGE) /* more than the driver pins at a time */

static __u8 area[AREA_BYTES], reference[AREA_BYTES], peer_reference[AREA_BYTES];
static __s64 sent, received, acked, remote_sent;
static struct rng rng;

static void fill(__u8 *to, __u64 seed)
{
	struct rng bytes = { seed };

	for (size_t i = 0; i < AREA_BYTES; i += sizeof(__u64)) {
		__u64 word = rng_next(&bytes);

		memcpy(to + i, &word, sizeof(word));
	}
}

static long fill_area(long seed)
{
	fill(area, seed);
	return 0;
}

static long hash(long address)
{
	__u64 sum = 0, word;

	for (size_t i = 0; i < AREA_BYTES; i += sizeof(word)) {
		memcpy(&word, (char *)address + i, sizeof(word));
		sum = (sum ^ sum >> 29 ^ word) * 0x100000001b3;
	}
	return sum;
}

static void start_filled_pair(void)
{
	start_pair();
	rng_seed(&rng, test_seed());
	fill_area(1);
	fill(reference, 1);
	peer_call(peer, fill_area, 2);
	fill(peer_reference, 2);
}

static void check_areas(void)
{
	CHECK(!memcmp(area, reference, AREA_BYTES));
	CHECK_EQ(peer_call(peer, hash, ADDRESS(area)), hash(ADDRESS(peer_reference)));
}

/* Small sizes are as likely as large ones. */
static size_t random_size(size_t most)
{
	return rng_below(&rng, (most >> rng_below(&rng, 14)) + 1);
}

static size_t random_place(size_t bytes)
{
	return rng_below(&rng, AREA_BYTES - bytes + 1);
}

static struct mu_descriptor random_packet(__u32 dest)
{
	size_t header = rng_below(&rng, 8) ? rng_below(&rng, 70) : random_size(MU_PACKET_MAX_BYTES);
	size_t data = random_size(MU_PACKET_MAX_BYTES - header);
	struct mu_descriptor descriptor = packet_to(dest, area + random_place(data), data);

	descriptor.packet.header = ADDRESS(area + random_place(header));
	descriptor.packet.header_bytes = header;
	descriptor.packet.dispatch = rng_next(&rng);
	descriptor.packet.packet_kind = MU_PACKET_USER + rng_below(&rng, 256 - MU_PACKET_USER);
	return descriptor;
}

static void check_arrival(struct mu_unit_pages *unit, __u32 origin, const __u8 *source,
			  const struct mu_memory_fifo *wanted)
{
	const struct packet *packet = receive(unit);

	CHECK(packet);
	CHECK_EQ(packet->origin, origin);
	CHECK_EQ(packet->label.kind, wanted->packet_kind);
	CHECK_EQ(packet->label.dispatch, wanted->dispatch);
	CHECK_EQ(packet->label.header_bytes, wanted->header_bytes);
	CHECK_EQ(packet->label.data_bytes, wanted->data_bytes);
	CHECK(!memcmp(packet->header, source + (wanted->header - ADDRESS(area)),
		      wanted->header_bytes));
	CHECK(!memcmp(packet->data, source + (wanted->data - ADDRESS(area)), wanted->data_bytes));
}

TEST(packets_arrive_whole_as_positions_wrap)
{
	enum { BATCH = 3, ROUNDS = 800 }; /* twice round the slots */
	struct mu_descriptor batch[BATCH];
	struct mu_ring *fifo;

	start_filled_pair();
	fifo = &peer_unit->control.rings[MU_FIFO_RECEPTION];
	fifo->head = (union mu_position){ .slot = -1500U, .line = -3001U };
	fifo->tail = fifo->head_seen = fifo->head;
	self.fifo->head = self.fifo->tail = -700U;
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < BATCH; i++) {
			batch[i] = random_packet(1);
			batch[i].sent_counter = ADDRESS(&sent);
			inject(&self, batch[i]);
		}
		CHECK_EQ(ring(&self, 0), 0);
		for (int i = 0; i < BATCH; i++)
			check_arrival(peer_unit, 0, reference, &batch[i].packet);
	}
	CHECK_EQ(sent, -BATCH * ROUNDS);
	CHECK_EQ(self.fifo->executed, BATCH * ROUNDS);
	CHECK_EQ(self.fifo->head, BATCH * ROUNDS - 700);
	CHECK_EQ(fifo->tail.word, fifo->head.word);
	CHECK(fifo->tail.line > MU_RECEPTION_LINES && fifo->tail.line < 1U << 31);
}

TEST(puts_move_their_bytes_and_no_others)
{
	__s64 total = 0;

	start_filled_pair();
	for (int round = 1; round <= 150; round++) {
		size_t bytes = round == 1 ? AREA_BYTES - 3 : random_size(AREA_BYTES / 2);
		size_t from = random_place(bytes), to = random_place(bytes);
		struct mu_descriptor put = put_to(1, area + to, area + from, bytes);

		put.sent_counter = ADDRESS(&sent);
		put.put.reception_counter = ADDRESS(&received);
		put.put.ack_counter = ADDRESS(&acked);
		CHECK_EQ(execute(&self, put), 0);
		memcpy(peer_reference + to, reference + from, bytes);
		total += bytes;
		check_areas();
		CHECK_EQ(sent, -round);
		CHECK_EQ(acked, -round);
	}
	CHECK_EQ(PEER_WORD(received), -total);
	CHECK_EQ(received | PEER_WORD(sent) | PEER_WORD(acked), 0);
	CHECK_EQ(self.unit->control.senders[MU_ROLE_EXECUTOR].copied[MU_PATH_DOORBELL], total);
}

TEST(remote_gets_fetch_bytes_and_packets)
{
	enum { ROUNDS = 150 };
	__s64 total = 0;

	start_filled_pair();
	for (int round = 1; round <= ROUNDS; round++) {
		size_t bytes = round == 1 ? AREA_BYTES - 3 : random_size(AREA_BYTES / 2);
		size_t from = random_place(bytes), to = random_place(bytes);
		struct mu_descriptor list[] = { put_to(0, area + to, area + from, bytes),
						random_packet(0) };
		struct mu_descriptor get = get_from(1, list, 2);

		list[0].put.reception_counter = ADDRESS(&received);
		list[0].put.ack_counter = ADDRESS(&acked);
		list[0].sent_counter = list[1].sent_counter = ADDRESS(&remote_sent);
		get.sent_counter = ADDRESS(&sent);
		CHECK_EQ(execute(&self, get), 0);
		memcpy(reference + to, peer_reference + from, bytes);
		total += bytes;
		CHECK(!memcmp(area, reference, AREA_BYTES));
		check_arrival(self.unit, 1, peer_reference, &list[1].packet);
	}
	check_areas();
	CHECK_EQ(received, -total);
	CHECK_EQ(sent, -ROUNDS);
	CHECK_EQ(PEER_WORD(acked), -ROUNDS);
	CHECK_EQ(PEER_WORD(remote_sent), -2 * ROUNDS);
}

TEST(packets_stay_in_their_domain)
{
	__u32 from = mu_endpoint(0, 5), to = mu_endpoint(1, MU_MAX_UNITS - 1);
	struct mu_unit_pages *target, *namesake;

	start_pair();
	self.unit = use_segment(self.fd, mu_unit_segment(7, from), UNIT_BYTES);
	self.fifo = &self.unit->control.injection;
	target = use_segment(self.fd, mu_unit_segment(7, to), UNIT_BYTES);
	namesake = use_segment(self.fd, mu_unit_segment(0, to), UNIT_BYTES);
	inject(&self, packet_to(to, "seven", 5));
	CHECK_EQ(CALL(self.fd, MU_IOCTL_DOORBELL, mu_doorbell, .segment = mu_unit_segment(7, from)),
		 0);
	expect_packet(target, from, "seven", 5);
	CHECK(!receive(namesake));
}

/* Sends numbered packets until @room of them have filled the peer's FIFO. */
static void overflow(__u16 bytes, int room)
{
	struct mu_descriptor packet = packet_to(1, area, bytes);

	start_pair();
	packet.sent_counter = ADDRESS(&sent);
	for (int i = 0; i <= room; i++) {
		memcpy(area, &i, sizeof(i));
		CHECK_EQ(execute(&self, packet), i < room ? 0 : -EAGAIN);
	}
	CHECK_EQ(ring(&self, 0), -EAGAIN);
	CHECK_EQ(self.fifo->head, room);
	CHECK_EQ(self.fifo->failed, 0);
	CHECK_EQ(sent, -room);
	for (int i = 0; i <= room; i++) {
		memcpy(reference, &i, sizeof(i));
		expect_packet(peer_unit, 0, reference, bytes);
		CHECK_EQ(ring(&self, 0), 0);
	}
	CHECK(!receive(peer_unit));
	CHECK_EQ(sent, -room - 1);
}

TEST(a_packet_waits_for_a_slot)
{
	overflow(8, MU_FIFO_SLOTS);
}

TEST(a_packet_waits_for_spill_lines)
{
	overflow(16384, MU_RECEPTION_LINES * MU_LINE_BYTES / 16384);
}

TEST(a_remote_get_resumes_where_it_stopped)
{
	struct mu_descriptor list[MU_REMOTE_GET_MAX], get = get_from(1, list, COUNT_OF(list));

	start_filled_pair();
	for (size_t i = 0; i < COUNT_OF(list); i++)
		list[i] = packet_to(0, area + i, 16384);
	get.sent_counter = ADDRESS(&sent);
	inject(&self, get);
	/* Eight of these fill the FIFO, and each one taken makes room for one more. */
	for (size_t i = 0; i < COUNT_OF(list); i++) {
		bool done = i + 8 >= COUNT_OF(list);

		CHECK_EQ(ring(&self, 0), done ? 0 : -EAGAIN);
		CHECK_EQ(self.fifo->head, done);
		CHECK_EQ(sent, -done);
		expect_packet(self.unit, 1, peer_reference + i, 16384);
	}
	CHECK(!receive(self.unit));
}

enum { RACED_PACKETS = 3000 };

static long send_numbers(long dest)
{
	for (__u32 numbers[32] = { 0 }; numbers[0] < RACED_PACKETS; numbers[0]++) {
		int err = execute(&self, packet_to(dest, numbers, 4 + numbers[0] % 100));

		for (; err == -EAGAIN; err = ring(&self, 0))
			sched_yield();
		CHECK_EQ(err, 0);
	}
	return 0;
}

TEST(racing_senders_keep_their_order)
{
	__u32 due[3] = { 0 };
	struct peer third;

	start_pair();
	third = start_peer();
	peer_call(third, become_task, 2);
	peer_begin(peer, send_numbers, 0);
	peer_begin(third, send_numbers, 0);
	while (due[1] + due[2] < 2 * RACED_PACKETS) {
		const struct packet *packet = receive(self.unit);

		if (!packet) {
			CHECK_EQ(poll_events(self.fd, -1), POLLIN);
			continue;
		}
		CHECK(packet->origin == 1 || packet->origin == 2);
		CHECK(!memcmp(packet->data, &due[packet->origin], sizeof(due[0])));
		CHECK_EQ(packet->label.data_bytes, 4 + due[packet->origin]++ % 100);
	}
	peer_result(peer);
	peer_result(third);
}

TEST(the_limit_and_the_claim_are_respected)
{
	start_pair();
	for (int i = 0; i < MU_INJECTION_SLOTS; i++)
		inject(&self, packet_to(1, NULL, 0));
	self.fifo->claim = MU_CLAIM_ENGINE;
	CHECK_EQ(ring(&self, 0), -EBUSY);
	CHECK_EQ(self.fifo->claim, MU_CLAIM_ENGINE);
	CHECK_EQ(self.fifo->head, 0);
	self.fifo->claim = MU_CLAIM_FREE;
	CHECK_EQ(ring(&self, 2), 0);
	CHECK_EQ(self.fifo->head, 2);
	CHECK_EQ(ring(&self, UINT32_MAX), 0);
	CHECK_EQ(self.fifo->head, MU_INJECTION_SLOTS);
	self.fifo->tail += MU_INJECTION_SLOTS + 1;
	CHECK_EQ(ring(&self, 0), -EINVAL);
	CHECK_EQ(self.fifo->claim, MU_CLAIM_FREE);
}

static int ring_claimed(__u32 limit)
{
	int err;

	self.fifo->claim = MU_CLAIM_CONTEXT;
	err = CALL(self.fd, MU_IOCTL_DOORBELL, mu_doorbell, .flags = MU_DOORBELL_F_CLAIMED,
		   .segment = UNIT(0), .limit = limit);
	CHECK_EQ(self.fifo->claim, MU_CLAIM_CONTEXT);
	return err;
}

TEST(a_caller_that_holds_the_claim_rings_and_keeps_it)
{
	start_filled_pair();
	inject(&self, put_to(1, area, area, AREA_BYTES));
	inject(&self, packet_to(1, (void *)UNMAPPED, 1));
	inject(&self, packet_to(1, "last", 4));
	CHECK_EQ(ring_claimed(1), 0);
	CHECK_EQ(self.fifo->head, 1);
	memcpy(peer_reference, reference, AREA_BYTES);
	check_areas();
	CHECK_EQ(ring(&self, 0), -EBUSY);
	CHECK_EQ(ring_claimed(0), -EFAULT);
	CHECK_EQ(self.fifo->head, 2);
	CHECK_EQ(ring_claimed(0), 0);
	expect_packet(peer_unit, 0, "last", 4);
	CHECK_EQ(ring_claimed(0), 0);
	CHECK(self.fifo->executed == 2 && self.fifo->failed == 1);
	/* The flag is no key to another task's unit. */
	CHECK_EQ(CALL(self.fd, MU_IOCTL_DOORBELL, mu_doorbell, .flags = MU_DOORBELL_F_CLAIMED,
		      .segment = UNIT(1)),
		 -EPERM);
}

TEST(a_task_rings_only_its_own_units)
{
	start_pair();
	CHECK_EQ(CALL(self.fd, MU_IOCTL_DOORBELL, mu_doorbell, .segment = UNIT(1)), -EPERM);
	CHECK_EQ(CALL(self.fd, MU_IOCTL_DOORBELL, mu_doorbell, .segment = UNIT(0) + 1), -ENOENT);
	CHECK_EQ(CALL(self.fd, MU_IOCTL_DOORBELL, mu_doorbell, .segment = 0), -EINVAL);
}

TEST_HARNESS_MAIN
