// SPDX-License-Identifier: MIT
/* Dispatch ids and their hints. queue_immediate is in congestion.c. */
#include "selftests/support/job.h"
#include "selftests/support/traffic.h"

#define ON PAMI_HINT_ENABLE
#define OFF PAMI_HINT_DISABLE

/* Charm++ takes this much for granted. */
#define LEAST_IMMEDIATE_MAX (8 * KIB)

static const pami_dispatch_hint_t hints_to_honour[] = {
	{ .multicontext = ON },		{ .multicontext = OFF },
	{ .long_header = ON },		{ .long_header = OFF },
	{ .recv_contiguous = ON },	{ .recv_contiguous = OFF },
	{ .recv_copy = ON },		{ .recv_copy = OFF },
	{ .recv_immediate = ON },	{ .recv_immediate = OFF },
	{ .consistency = ON },		{ .consistency = OFF },
	{ .buffer_registered = ON },	{ .buffer_registered = OFF },
	{ .use_shmem = ON },		{ .use_shmem = OFF },
	{ .remote_async_progress = OFF },
	{ .use_rdma = OFF },
	{ .queue_immediate = ON },
	/* GASNet's long messages */
	{ .recv_contiguous = ON, .recv_copy = ON, .recv_immediate = OFF, .use_shmem = OFF },
};

static struct message_sizes immediate_messages(struct rng *rng, size_t sequence)
{
	size_t limit = dispatch_attribute(task.context, 0, PAMI_DISPATCH_RECV_IMMEDIATE_MAX);
	size_t header = random_size(rng, limit);

	return (struct message_sizes){ header, random_size(rng, limit - header) };
}

/* Each round registers the same ids anew. */
JOB_TEST(every_hint_is_honoured, 2)
{
	size_t count = scaled(320);

	task_start(1);
	for (size_t i = 0; i < ARRAY_LENGTH(hints_to_honour); i++) {
		pami_dispatch_hint_t hints = hints_to_honour[i];
		message_sizer sizer = hints.recv_immediate == ON ? immediate_messages :
								   mixed_messages;
		struct traffic *traffic = traffic_open(0, sizer, hints);

		task_barrier();
		traffic_send(traffic, !task.id, count);
		traffic_close(traffic, count);
	}
	task_finish();
}

TEST(hints_that_cannot_be_met_are_refused)
{
	static const pami_dispatch_hint_t refused[] = {
		{ .remote_async_progress = ON },
		{ .buffer_registered = ON, .use_rdma = OFF },
		{ .use_rdma = ON },
	};
	pami_dispatch_callback_function handler = { .p2p = count_message };

	task_start(1);
	for (size_t i = 0; i < ARRAY_LENGTH(refused); i++) {
		EXPECT_NE(PAMI_SUCCESS,
			  PAMI_Dispatch_set(task.context, 0, handler, NULL, refused[i]));
		EXPECT_EQ(PAMI_INVAL, send_header(task.context, 0, 0, NULL, 0));
	}
	task_finish();
}

TEST(every_id_up_to_the_limit_has_its_own_handler)
{
	pami_configuration_t last = { .name = PAMI_CONTEXT_DISPATCH_ID_MAX };
	size_t *received;

	task_start(1);
	CHECK_OK(PAMI_Context_query(task.context, &last, 1));
	ASSERT_GE(last.value.intval, 250);
	received = allocate((last.value.intval + 1) * sizeof(*received));
	for (size_t id = 0; id <= last.value.intval; id++)
		set_handler(task.context, id, count_message, &received[id], NO_HINTS);
	for (size_t id = 0; id <= last.value.intval; id++) {
		CHECK(dispatch_attribute(task.context, id, PAMI_DISPATCH_SEND_IMMEDIATE_MAX) >=
		      LEAST_IMMEDIATE_MAX);
		CHECK(dispatch_attribute(task.context, id, PAMI_DISPATCH_RECV_IMMEDIATE_MAX) >=
		      LEAST_IMMEDIATE_MAX);
		CHECK_EQ(received[id], 0);
		CHECK_OK(send_header(task.context, 0, id, NULL, 0));
		ADVANCE_UNTIL(received[id] == 1);
	}
	free(received);
	task_finish();
}

/*
 * Task 0 polls for a long time before it registers. Meanwhile an id that it has registered, and
 * barriers, must keep working. What is sent afterwards must not overtake what was held.
 */
JOB_TEST(messages_for_an_unregistered_id_wait_in_order, 3)
{
	enum { OTHER_ID = NR_TRAFFIC_DISPATCHES };
	size_t count = scaled(2000), others = 0;
	struct traffic *traffic = NULL;

	task_start(1);
	set_handler(task.context, OTHER_ID, count_message, &others, NO_HINTS);
	if (task.id != 0) {
		traffic = traffic_open(0, mixed_messages, NO_HINTS);
		traffic_send(traffic, 0, count);
		CHECK_OK(send_header(task.context, 0, OTHER_ID, NULL, 0));
	} else {
		ADVANCE_UNTIL(others == 2);
	}
	task_barrier();
	if (task.id != 0)
		traffic_send(traffic, 0, count);
	else
		traffic = traffic_open(0, mixed_messages, NO_HINTS);
	traffic_close(traffic, task.id ? 0 : 4 * count);
	task_finish();
}

JOB_TEST_MAIN
