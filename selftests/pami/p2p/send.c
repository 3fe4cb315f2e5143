// SPDX-License-Identifier: MIT
/* PAMI_Send() and PAMI_Send_immediate(). support/traffic.c checks each message and callback. */
#include "selftests/support/job.h"
#include "selftests/support/traffic.h"

/* Every task sends @count messages to every task, itself too, and advances at random moments. */
static void all_to_all(message_sizer sizer, size_t count)
{
	struct traffic *traffic = traffic_open(0, sizer, NO_HINTS);
	struct rng rng = rng_for(task.id);

	task_barrier();
	for (size_t i = 0; i < count * task.nr_tasks; i++) {
		traffic_send(traffic, i % task.nr_tasks, 1);
		if (!rng_below(&rng, 8))
			PAMI_Context_advance(task.context, 1);
	}
	traffic_close(traffic, count * task.nr_tasks);
}

JOB_TEST(random_messages_arrive_whole_and_in_order, 3)
{
	task_start(1);
	all_to_all(small_messages, scaled(30000));
	all_to_all(mixed_messages, scaled(3000));
	task_finish();
}

enum { TINY_SIZES = 72, SIZES_AT_LIMIT = 19 };

static struct message_sizes every_tiny_size(struct rng *rng, size_t sequence)
{
	return (struct message_sizes){ sequence / TINY_SIZES, sequence % TINY_SIZES };
}

/* Sums just below and above the limit, split in every lopsided way and in random ones. */
static struct message_sizes around_the_limit(struct rng *rng, size_t sequence)
{
	size_t limit = dispatch_attribute(task.context, 0, PAMI_DISPATCH_RECV_IMMEDIATE_MAX);
	size_t sum = limit - SIZES_AT_LIMIT / 2 + sequence % SIZES_AT_LIMIT;
	size_t part = random_size(rng, sum);

	if (rng_below(rng, 2))
		part = sum - part;
	return (struct message_sizes){ part, sum - part };
}

JOB_TEST(sizes_at_the_edges, 2)
{
	task_start(1);
	all_to_all(every_tiny_size, TINY_SIZES * TINY_SIZES);
	all_to_all(around_the_limit, SIZES_AT_LIMIT * scaled(64));
	task_finish();
}

/* Small messages in between show that nothing overtakes a long one. */
static struct message_sizes huge_data(struct rng *rng, size_t sequence)
{
	struct message_sizes sizes = small_messages(rng, sequence);

	if (sequence % 2 == 0)
		sizes.data = sequence ? random_size(rng, 4 * MIB) : MIB + scaled(32 * MIB) + 1;
	return sizes;
}

static struct message_sizes long_headers(struct rng *rng, size_t sequence)
{
	struct message_sizes sizes = mixed_messages(rng, sequence);

	if (sequence % 2 == 0)
		sizes.header = sequence ? 8 * KIB + random_size(rng, MIB) : MIB;
	return sizes;
}

JOB_TEST(huge_data_and_long_headers, 2)
{
	task_start(1);
	all_to_all(huge_data, scaled(320));
	all_to_all(long_headers, scaled(320));
	task_finish();
}

static size_t replies_left[2];

/* Two replies to each message, so that the handlers soon find the FIFOs full. */
static void reply(struct traffic *traffic, pami_endpoint_t origin)
{
	for (int i = 0; i < 2 && replies_left[origin]; i++) {
		replies_left[origin]--;
		traffic_send(traffic, origin, 1);
	}
}

static void send_from_handlers(message_sizer sizer, size_t count)
{
	struct traffic *traffic = traffic_open(0, sizer, NO_HINTS);

	traffic->on_message = reply;
	replies_left[0] = replies_left[1] = count - 1;
	task_barrier();
	traffic_send(traffic, 0, 1);
	traffic_send(traffic, 1, 1);
	traffic_close(traffic, 2 * count);
}

JOB_TEST(handlers_send_without_limit, 2)
{
	task_start(1);
	send_from_handlers(small_messages, scaled(50000));
	send_from_handlers(mixed_messages, scaled(2000));
	task_finish();
}

static uint64_t *handled;

static void note_handled(pami_context_t context, void *cookie, const void *header,
			 size_t header_bytes, const void *data, size_t data_bytes,
			 pami_endpoint_t origin, pami_recv_t *recv)
{
	if (recv)
		recv->addr = cookie;
	mu_l2_store_add(handled, 1);
}

/* The target lets each message lie for a while. */
JOB_TEST(remote_fn_waits_for_the_target, 2)
{
	static const size_t sizes[] = { 0, 8, 4 * KIB, 20 * KIB, MIB };
	static char buffer[MIB];
	size_t done = 0;
	pami_send_t send = {
		.send = { .data.iov_base = buffer, .dest = 1 },
		.events = { .cookie = &done, .remote_fn = count_event },
	};
	uint64_t *released;

	task_start(1);
	handled = task_shared_words(1);
	released = task_shared_words(1);
	set_handler(task.context, 0, note_handled, buffer, NO_HINTS);
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		if (task.id == 0) {
			send.send.data.iov_len = sizes[i];
			CHECK_OK(PAMI_Send(task.context, &send));
			task_linger();
			CHECK(done == i || mu_l2_load(handled) > i);
			mu_l2_store(released, i + 1);
			ADVANCE_UNTIL(done > i);
			CHECK_EQ(mu_l2_load(handled), i + 1);
		} else {
			COMPUTE_UNTIL(mu_l2_load(released) > i);
			ADVANCE_UNTIL(mu_l2_load(handled) > i);
		}
	}
	task_finish();
}

JOB_TEST_MAIN
