// SPDX-License-Identifier: MIT
/* What MPI's tests cannot reach of the extensions that it stands on: their refusals. */
#include <string.h>

#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

static pamix_message_t kept;
static size_t done;

static void keep(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		 const void *data, size_t data_bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	pami_recv_t copy = *recv;

	CHECK_RESULT(PAMIX_Message_keep(&copy, &kept), PAMI_INVAL);
	CHECK_OK(PAMIX_Message_keep(recv, &kept));
	CHECK_RESULT(PAMIX_Message_keep(recv, &kept), PAMI_INVAL);
}

static void keep_and_take_half(void)
{
	char out[] = "abcdef", in[] = "......";
	size_t received = 0;
	pami_recv_t recv = { .cookie = &received, .local_fn = count_event, .addr = in };
	pami_send_typed_t send = {
		.send = { .data = { out, 6 }, .dest = !task.id },
		.events = { .cookie = &done, .local_fn = count_event },
		.typed.type = PAMI_TYPE_BYTE,
	};

	set_handler(task.context, 0, keep, NULL, NO_HINTS);
	CHECK_OK(PAMIX_Send_envelope(task.context, &send));
	ADVANCE_UNTIL(kept);
	task_linger();
	CHECK_EQ(done, 0);
	task_barrier();
	CHECK_RESULT(PAMIX_Message_receive(task.context, kept, &recv, 7), PAMI_INVAL);
	CHECK_RESULT(PAMIX_Message_receive(task.contexts[1], kept, &recv, 3), PAMI_INVAL);
	CHECK_OK(PAMIX_Message_receive(task.context, kept, &recv, 3));
	ADVANCE_UNTIL(done && received);
	CHECK(!strcmp(in, "abc..."));
}

static void refuse_accumulate(pamix_accumulate_t accumulate, const char *words)
{
	CHECK_RESULT(PAMIX_Accumulate(task.context, &accumulate), PAMI_INVAL);
	check_error_says(words);
}

static void refuse_accumulates(void)
{
	static uint64_t words[2];
	const pamix_accumulate_t good = {
		.rma = { .dest = task.id, .bytes = sizeof(words) },
		.addr = { words, words },
		.type = { PAMI_TYPE_BYTE, PAMI_TYPE_BYTE },
		.element = PAMI_TYPE_DOUBLE,
		.function = PAMI_DATA_SUM,
		.lock = words,
	};
	pamix_accumulate_t bad[] = { good, good, good, good, good };

	bad[0].lock = NULL;
	refuse_accumulate(bad[0], "lock");
	bad[1].function = PAMI_DATA_BOR;
	refuse_accumulate(bad[1], "does not apply");
	bad[2].test = words;
	refuse_accumulate(bad[2], "one element");
	bad[3].rma.bytes = 12;
	refuse_accumulate(bad[3], "12 bytes");
	bad[4].addr.remote = NULL;
	refuse_accumulate(bad[4], "NULL");
}

JOB_TEST(mistakes_are_refused, 2)
{
	pamix_route_t route;

	task_start(2);
	keep_and_take_half();
	refuse_accumulates();
	CHECK_RESULT(PAMIX_Route_find(task.context, 2, &route), PAMI_INVAL);
	CHECK_RESULT(PAMIX_Task_check(task.context, 2), PAMI_INVAL);
	CHECK_OK(PAMIX_Task_check(task.context, !task.id));
	CHECK(!PAMIX_Memory_map(task.client, !task.id, &route, 1));
	task_finish();
}

JOB_TEST_MAIN
