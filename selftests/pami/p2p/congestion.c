// SPDX-License-Identifier: MIT
/* More traffic than the FIFOs hold, and more senders than there are lanes. */
#include <softmu/layout.h>

#include "selftests/support/job.h"
#include "selftests/support/traffic.h"

/* Enough to fill a reception FIFO and a lane, however small the messages. */
#define OVERFLOW (3 * MU_FIFO_SLOTS)

/* Task 1 does not advance until task 2 has had everything, and has answered. */
static void flood_a_paused_task(message_sizer sizer, size_t count)
{
	struct traffic *traffic = traffic_open(0, sizer, NO_HINTS);
	uint64_t *resume = task_shared_words(1);

	if (task.id == 0) {
		for (size_t i = 0; i < count; i++) {
			traffic_send(traffic, 1, 1);
			traffic_send(traffic, 2, 1);
		}
		ADVANCE_UNTIL(traffic->received);
		mu_l2_store(resume, 1);
		/* These must not overtake the queue while it drains. */
		for (size_t i = 0; i < count; i++) {
			traffic_send(traffic, 1, 1);
			PAMI_Context_advance(task.context, 1);
		}
		traffic_close(traffic, 1);
	} else if (task.id == 1) {
		COMPUTE_UNTIL(mu_l2_load(resume));
		traffic_close(traffic, 2 * count);
	} else {
		traffic_wait(traffic, count);
		traffic_send(traffic, 0, 1);
		traffic_close(traffic, count);
	}
}

JOB_TEST(a_flood_keeps_its_order_and_holds_up_nobody_else, 3)
{
	task_start(1);
	flood_a_paused_task(small_messages, OVERFLOW + scaled(60000));
	flood_a_paused_task(mixed_messages, 100 + scaled(3000));
	task_finish();
}

static void expect_next_number(pami_context_t context, void *cookie, const void *header,
			       size_t header_bytes, const void *data, size_t data_bytes,
			       pami_endpoint_t origin, pami_recv_t *recv)
{
	size_t *received = cookie;

	CHECK_EQ(*(const size_t *)header, (*received)++);
}

/* Returns how many were accepted before the first refusal. */
static size_t send_until_refused(void)
{
	for (size_t number = 0;; number++) {
		pami_result_t result = send_header(task.context, 1, 0, &number, sizeof(number));

		if (result == PAMI_EAGAIN)
			return number;
		CHECK_OK(result);
		CHECK(number < OVERFLOW);
	}
}

JOB_TEST(without_queue_immediate_a_full_fifo_refuses, 2)
{
	pami_dispatch_hint_t no_queue = { .queue_immediate = PAMI_HINT_DISABLE };
	size_t received = 0, total = 2 * OVERFLOW;
	uint64_t *accepted;

	task_start(1);
	set_handler(task.context, 0, expect_next_number, &received, no_queue);
	accepted = task_shared_words(1);
	if (task.id == 0) {
		size_t number = send_until_refused();

		CHECK(number > 0);
		mu_l2_store(accepted, number);
		for (; number < total; number++)
			ADVANCE_UNTIL(!send_header(task.context, 1, 0, &number, sizeof(number)));
	} else {
		COMPUTE_UNTIL(mu_l2_load(accepted));
		ADVANCE_UNTIL(received == total);
	}
	task_finish();
}

enum { SENDERS_PER_TASK = MU_NR_LANES, BURST = 200 };

/* Bursts from a random half of the task's contexts; the rest fall idle. Returns the total. */
static size_t send_bursts(struct traffic *senders[], struct rng *rng)
{
	uint64_t busy = rng_next(rng);
	size_t sent = 0;

	for (size_t i = 0; i < BURST * SENDERS_PER_TASK; i++) {
		size_t sender = i % SENDERS_PER_TASK;

		if (busy >> sender & 1) {
			traffic_send(senders[sender], 0, 1);
			sent++;
		}
		if (!rng_below(rng, 32))
			PAMI_Context_advancev(task.contexts, task.nr_contexts, 1);
	}
	return sent;
}

JOB_TEST(more_busy_senders_than_lanes_keep_their_order, 4)
{
	struct traffic *traffic[SENDERS_PER_TASK];
	size_t total = 0;
	struct rng rng;

	task_start(SENDERS_PER_TASK);
	rng = rng_for(task.id);
	for (size_t i = 0; i < SENDERS_PER_TASK; i++)
		traffic[i] = traffic_open(i, small_messages, NO_HINTS);
	for (size_t round = 0; round < scaled(64); round++) {
		total += task_sum(task.id ? send_bursts(traffic, &rng) : 0);
		if (round % 2)
			task_linger();
	}
	for (size_t i = 0; i < SENDERS_PER_TASK; i++)
		traffic_close(traffic[i], task.id == 0 && i == 0 ? total : 0);
	task_finish();
}

JOB_TEST_MAIN
