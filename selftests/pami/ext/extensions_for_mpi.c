// SPDX-License-Identifier: MIT
/* What MPI's tests cannot reach of the extensions that it stands on: refusals, and odd parts. */
#include <string.h>

#include "selftests/support/job.h"
#include "selftests/support/layout.h"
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

static void refuse_typed_routes(void)
{
	pamix_route_t route;

	CHECK_OK(PAMIX_Route_find(task.context, !task.id, &route));
	CHECK_RESULT(PAMIX_Route_send_typed(route, 0, 0, 0, &route, NULL, 0, 1), PAMI_INVAL);
	CHECK_RESULT(PAMIX_Route_send_typed(route, 0, 0, 0, NULL, PAMI_TYPE_BYTE, 0, 1),
		     PAMI_INVAL);
	check_error_says("NULL");
}

/* The last size looks like 8 to a packet's label, which has 16 bits for it. */
static void refuse_oversized_sends(void)
{
	static const size_t sizes[] = { PAMIX_ROUTE_MAX_BYTES + 1, 60000, SIZE_MAX, 65536 + 8 };
	static char data[PAMIX_ROUTE_MAX_BYTES];
	size_t received = 0;
	pamix_route_t route;

	set_handler(task.context, 9, count_message, &received, NO_HINTS);
	CHECK_OK(PAMIX_Route_find(task.context, task.id, &route));
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		CHECK_RESULT(PAMIX_Route_send(route, 9, 0, 0, data, sizes[i]), PAMI_INVAL);
		check_error_says("limit of 16368");
		CHECK_RESULT(PAMIX_Route_queue(route, 9, 0, 0, data, sizes[i]), PAMI_INVAL);
		CHECK_RESULT(PAMIX_Route_send_typed(route, 9, 0, 0, data, PAMI_TYPE_BYTE, 0,
						    sizes[i]),
			     PAMI_INVAL);
		CHECK_RESULT(PAMIX_Route_post(route, 9, 0, 0, data, sizes[i]), PAMI_INVAL);
	}
	CHECK_RESULT(PAMIX_Route_post(route, 9, 0, 0, data, PAMIX_ROUTE_SHORT_BYTES + 1),
		     PAMI_INVAL);
	check_error_says("limit of 32");
	CHECK_OK(PAMIX_Route_queue(route, 9, 0, 0, data, sizeof(data)));
	ADVANCE_UNTIL(received);
	task_linger();
	CHECK_EQ(received, 1);
}

JOB_TEST(mistakes_are_refused, 2)
{
	pamix_route_t route;

	task_start(2);
	keep_and_take_half();
	refuse_accumulates();
	refuse_typed_routes();
	refuse_oversized_sends();
	CHECK_RESULT(PAMIX_Route_find(task.context, 2, &route), PAMI_INVAL);
	CHECK_RESULT(PAMIX_Task_check(task.context, 2), PAMI_INVAL);
	CHECK_OK(PAMIX_Task_check(task.context, !task.id));
	CHECK(!PAMIX_Memory_map(task.client, !task.id, &route, 1));
	task_finish();
}

enum { OFFSET_MAX = 1000, BLOCK = 12, STRIDE = 20 };

static struct layout strided;
static char spread[(OFFSET_MAX + PAMIX_ROUTE_MAX_BYTES) / BLOCK * STRIDE + STRIDE];

static void check_gathered(pami_context_t context, void *cookie, const void *header,
			   size_t header_bytes, const void *data, size_t data_bytes,
			   pami_endpoint_t origin, pami_recv_t *recv)
{
	static char expected[PAMIX_ROUTE_MAX_BYTES];
	const uint64_t *offset_and_bytes = header;

	CHECK_EQ(data_bytes, offset_and_bytes[1]);
	layout_gather(&strided, spread, offset_and_bytes[0], data_bytes, expected);
	CHECK(!memcmp(data, expected, data_bytes));
	done++;
}

JOB_TEST(a_route_gathers_any_part_of_a_type, 2)
{
	size_t count = scaled(2000);
	struct rng rng;
	pamix_route_t route;

	task_start(1);
	rng = rng_for(task.id);
	strided = layout_strided(BLOCK, STRIDE, 1);
	pattern_fill(spread, sizeof(spread), test_seed());
	set_handler(task.context, 0, check_gathered, NULL, NO_HINTS);
	CHECK_OK(PAMIX_Route_find(task.context, !task.id, &route));
	for (size_t i = 0; i < count; i++) {
		size_t offset = rng_below(&rng, OFFSET_MAX);
		size_t bytes = random_size(&rng, PAMIX_ROUTE_MAX_BYTES);

		ADVANCE_UNTIL(PAMIX_Route_send_typed(route, 0, offset, bytes, spread, strided.type,
						     offset, bytes) == PAMI_SUCCESS);
	}
	ADVANCE_UNTIL(done == count);
	layout_free(&strided);
	task_finish();
}

JOB_TEST_MAIN
