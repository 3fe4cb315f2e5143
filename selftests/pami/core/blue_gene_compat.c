// SPDX-License-Identifier: MIT
/* What programs written for Blue Gene/Q do, beside the interface or against it, and get away with. */
#include "selftests/support/job.h"
#include "selftests/support/task.h"

/* The program's own, under names that libc has too. The library must not end up in them. */
#define OWN_FUNCTION(name) \
	void own_##name(void) __asm__(#name); \
	void own_##name(void) \
	{ \
		abort(); \
	}

OWN_FUNCTION(send)
OWN_FUNCTION(recv)

NODE_TEST(a_program_may_have_its_own_send_and_recv, 3)
{
	task_start(1);
	CHECK_EQ(task_sum(1), 3);
	task_finish();
}

JOB_TEST(a_context_may_stand_for_its_address_when_it_is_destroyed, 1)
{
	task_start(1);
	CHECK_OK(PAMI_Context_destroyv(task.context, 1));
	CHECK_RESULT(PAMI_Context_advance(task.context, 1), PAMI_INVAL);
	task_create_contexts(1);
	task_finish();
}

enum { LIMIT = 512 };

static char buffer[LIMIT + 1];
static size_t immediate, deferred;

static void note_delivery(pami_context_t context, void *cookie, const void *header,
			  size_t header_bytes, const void *data, size_t data_bytes,
			  pami_endpoint_t origin, pami_recv_t *recv)
{
	CHECK_EQ(!recv, header_bytes + data_bytes <= LIMIT);
	if (recv)
		*recv = (pami_recv_t){ .addr = cookie,
				       .local_fn = count_event,
				       .cookie = &deferred };
	else
		immediate++;
}

JOB_TEST_WITH(the_immediate_limit_can_be_that_of_blue_gene, 1, "SOFTMU_IMMEDIATE_MAX=512")
{
	static char landing[LIMIT + 1];
	pami_dispatch_hint_t no_long_header = { .long_header = PAMI_HINT_DISABLE };
	pami_send_t message = { .send.data = { buffer, LIMIT }, .send.dispatch = 1 };

	task_start(1);
	set_handler(task.context, 1, note_delivery, landing, no_long_header);
	CHECK_EQ(dispatch_attribute(task.context, 1, PAMI_DISPATCH_SEND_IMMEDIATE_MAX), LIMIT);
	CHECK_EQ(dispatch_attribute(task.context, 1, PAMI_DISPATCH_RECV_IMMEDIATE_MAX), LIMIT);
	CHECK_OK(PAMI_Send_immediate(task.context, &message.send));
	message.send.data.iov_len++;
	CHECK_RESULT(PAMI_Send_immediate(task.context, &message.send), PAMI_INVAL);
	CHECK_OK(PAMI_Send(task.context, &message));
	message.send.header = message.send.data;
	CHECK_RESULT(PAMI_Send(task.context, &message), PAMI_INVAL);
	ADVANCE_UNTIL(immediate == 1 && deferred == 1);
	task_finish();
}

static pami_result_t count_round(pami_context_t context, void *rounds)
{
	++*(size_t *)rounds;
	return PAMI_EAGAIN;
}

/* Each of them gives away a time slice. */
JOB_TEST_WITH(an_oversubscribed_poll_of_many_rounds_yields_seldom, 1, "SOFTMU_YIELD=on")
{
	static pami_work_t work;
	static size_t rounds;

	task_start(1);
	CHECK_OK(PAMI_Context_post(task.context, &work, count_round, &rounds));
	CHECK_RESULT(PAMI_Context_advance(task.context, 1000), PAMI_EAGAIN);
	CHECK_RESULT(PAMI_Context_advancev(task.contexts, 1, 1000), PAMI_EAGAIN);
	CHECK(rounds >= 2 && rounds <= 16);
	task_stop();
}

JOB_TEST_MAIN
