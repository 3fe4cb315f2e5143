// SPDX-License-Identifier: MIT
/* Sizes around the limits of 16-bit and 32-bit counts. */
#include "selftests/support/huge.h"
#include "selftests/support/job.h"
#include "selftests/support/task.h"

enum { SOURCE, TARGET };
enum way { SEND, PUT, GET, BROADCAST };

static char *buffer, *buffers[2];
static size_t bytes, done;

static void receive(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		    const void *data, size_t data_bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	CHECK_EQ(data_bytes, bytes);
	CHECK(recv);
	recv->addr = buffer;
	recv->local_fn = count_event;
	recv->cookie = &done;
}

static void transfer(enum way way)
{
	pami_rma_t rma = { .dest = !task.id, .bytes = bytes, .cookie = &done };
	pami_send_t send = {
		.send = { .data = { buffer, bytes }, .dest = TARGET },
		.events = { .cookie = &done, .remote_fn = count_event },
	};
	pami_put_simple_t put = { rma, { buffer, buffers[TARGET] }, { count_event } };
	pami_get_simple_t get = { rma, { buffer, buffers[SOURCE] } };

	get.rma.done_fn = count_event;
	if (way == BROADCAST)
		task_broadcast(SOURCE, buffer, bytes);
	else if (way == SEND && task.id == SOURCE)
		CHECK_OK(PAMI_Send(task.context, &send));
	else if (way == PUT && task.id == SOURCE)
		CHECK_OK(PAMI_Put(task.context, &put));
	else if (way == GET && task.id == TARGET)
		CHECK_OK(PAMI_Get(task.context, &get));
	if (way == SEND || way == (task.id == SOURCE ? PUT : GET))
		ADVANCE_UNTIL(done);
}

static void try(enum way way, size_t size)
{
	bytes = size;
	done = 0;
	if (task.id == TARGET)
		huge_clear(buffer);
	task_barrier();
	transfer(way);
	task_barrier();
	if (task.id == TARGET)
		huge_check(buffer, 0, bytes);
}

static void try_around(enum way way, size_t edge)
{
	for (size_t size = edge - 1; size <= edge + 1; size++)
		try(way, size);
}

static void try_every_size(enum way way)
{
	task_start(1);
	set_handler(task.context, 0, receive, NULL, NO_HINTS);
	buffer = huge_map();
	if (task.id == SOURCE)
		huge_fill(buffer);
	buffers[SOURCE] = task_address_in(SOURCE, buffer);
	buffers[TARGET] = task_address_in(TARGET, buffer);
	try_around(way, 32 * KIB);
	try_around(way, 64 * KIB);
	try(way, HUGE_BYTES);
	/* Cut to 32 bits, this length would pass for that of an immediate message. */
	if (way == SEND)
		try(way, FOUR_GIB + 8);
	if (soaking()) {
		try_around(way, TWO_GIB);
		try_around(way, FOUR_GIB);
	}
	task_finish();
}

JOB_TEST(a_send_moves_every_byte_and_no_more, 2)
{
	try_every_size(SEND);
}

JOB_TEST(a_put_moves_every_byte_and_no_more, 2)
{
	try_every_size(PUT);
}

JOB_TEST(a_get_moves_every_byte_and_no_more, 2)
{
	try_every_size(GET);
}

JOB_TEST(a_broadcast_moves_every_byte_and_no_more, 2)
{
	try_every_size(BROADCAST);
}

JOB_TEST_MAIN
