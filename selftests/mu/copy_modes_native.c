// SPDX-License-Identifier: MIT
/* In every copy mode, a packet arrives whole and spoils none that waits in the FIFO. */
#include "lib/mu/fifo/fifo.h"
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"

enum { NR_PACKETS = 50000, HEADER_MAX = 200, DATA_MAX = 16000, BLOCK = 24 };

/* A packet follows from its number, so the reader needs no copy of it. */
static union mu_label label_of(uint64_t number)
{
	struct rng rng = rng_for(number);
	size_t header_bytes = random_size(&rng, HEADER_MAX);

	return mu_label(MU_PACKET_MESSAGE, 0, header_bytes, random_size(&rng, DATA_MAX));
}

/* @shape has one BLOCK in every two. */
static bool write_packet(const struct mu_fifo *fifo, uint64_t number, const struct mu_shape *shape,
			 struct rng *rng)
{
	static char header[HEADER_MAX], data[DATA_MAX], spread[2 * (DATA_MAX + BLOCK)];
	struct mu_packet packet = { .label = label_of(number), .header = header, .data = data };
	struct mu_iter view = { .base = address_of(spread), .shape = shape };
	size_t bytes = packet.label.data_bytes;
	union mu_intent intent;
	uint32_t position;

	pattern_fill(header, packet.label.header_bytes, ~number);
	pattern_fill(data, bytes, number);
	if (bytes >= MU_TUNED_BYTES)
		packet.mode = rng_below(rng, MU_NR_COPY_MODES);
	if (rng_below(rng, 2)) {
		for (size_t i = 0; i < bytes; i++)
			spread[i / BLOCK * 2 * BLOCK + i % BLOCK] = data[i];
		packet.data = NULL;
		packet.gather = &view;
	}
	if (fifo->number == MU_FIFO_LANE)
		return mu_fifo_write_lane(fifo, &packet, 0);
	return mu_fifo_write_shared(fifo, &packet, 0, &intent, 0, &position);
}

static bool reads_intact(const struct mu_fifo *fifo, uint64_t number)
{
	union mu_position head = mu_position_of(&fifo->ring->head), next;
	union mu_label due = label_of(number);
	struct mu_packet packet;
	bool intact;

	if (!mu_fifo_peek(fifo, head.slot, &packet.label))
		return false;
	next = mu_fifo_open(fifo, head, &packet);
	intact = packet.label.header_bytes == due.header_bytes &&
		 packet.label.data_bytes == due.data_bytes &&
		 pattern_matches(packet.header, due.header_bytes, ~number) &&
		 pattern_matches(packet.data, due.data_bytes, number);
	mu_fifo_close(fifo, head.slot, &packet);
	mu_fifo_release(fifo, next, 1, due.data_bytes);
	return intact;
}

TEST(every_mode_keeps_every_byte)
{
	static const uint32_t numbers[] = { MU_FIFO_LANE, MU_FIFO_RECEPTION, MU_FIFO_SERVICE };
	static struct mu_unit_pages pages;
	struct mu_builder draft;
	struct rng rng = rng_for(0);
	struct mu_shape *shape;

	mu_builder_init(&draft);
	ASSERT_EQ(0, mu_builder_add_blocks(&draft, 0, 1, 0, BLOCK));
	ASSERT_EQ(0, mu_builder_compile(&draft, (int64_t)2 * BLOCK, &shape));
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct mu_fifo fifo = mu_fifo_at(&pages, numbers[i]);
		uint64_t written = 0, read = 0, times_full = 0;

		while (read < NR_PACKETS) {
			size_t burst = random_size(&rng, (size_t)2 * MU_FIFO_SLOTS);

			for (; burst && write_packet(&fifo, written, shape, &rng); burst--)
				written++;
			times_full += burst > 0;
			for (burst = random_size(&rng, written - read); burst; burst--)
				ASSERT_TRUE(reads_intact(&fifo, read++));
		}
		EXPECT_LT(0, times_full);
	}
	mu_builder_free(&draft);
	free(shape);
}

TEST_HARNESS_MAIN
