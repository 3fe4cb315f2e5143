// SPDX-License-Identifier: MIT
/* Sizes around the limits of 16-bit counts and, in a soak, of 32-bit ones. That takes 4 GiB. */
#include <sys/mman.h>

#include "selftests/support/job.h"
#include "selftests/support/task.h"

enum { SOURCE, TARGET };
enum { STALE = 0xff, STRIDE = 64 * 1021 };
enum way { SEND, PUT, GET, BROADCAST, NR_WAYS };

static uint8_t *buffer, *buffers[2];
static size_t bytes, done;

/* The source is zeros but for a sparse series of marks, so it takes little memory. */
static uint8_t mark_at(size_t offset)
{
	return 1 + offset / STRIDE % 251;
}

static void check_arrival(void)
{
	static const uint8_t zeros[STRIDE];

	for (size_t at = 0; at < bytes; at += STRIDE) {
		size_t run = bytes - at < STRIDE ? bytes - at : STRIDE;

		CHECK_EQ(buffer[at], mark_at(at));
		CHECK(!memcmp(buffer + at + 1, zeros, run - 1));
	}
	CHECK_EQ(buffer[bytes], STALE);
}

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

static void try_every_way(void)
{
	for (enum way way = 0; way < NR_WAYS; way++) {
		done = 0;
		if (task.id == TARGET)
			memset(buffer, STALE, bytes + 1);
		task_barrier();
		transfer(way);
		task_barrier();
		if (task.id == TARGET)
			check_arrival();
	}
}

JOB_TEST(every_byte_arrives_and_no_more, 2)
{
	size_t limit = (size_t)1 << (soaking() ? 32 : 16), room = limit + 2;

	task_start(1);
	set_handler(task.context, 0, receive, NULL, NO_HINTS);
	buffer = mmap(NULL, room, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	CHECK(buffer != MAP_FAILED);
	if (task.id == SOURCE) {
		madvise(buffer, room, MADV_NOHUGEPAGE);
		for (size_t at = 0; at < room; at += STRIDE)
			buffer[at] = mark_at(at);
	}
	buffers[SOURCE] = task_address_in(SOURCE, buffer);
	buffers[TARGET] = task_address_in(TARGET, buffer);
	for (size_t edge = limit / 2; edge <= limit; edge *= 2)
		for (bytes = edge - 1; bytes <= edge + 1; bytes++)
			try_every_way();
	task_finish();
}

JOB_TEST_MAIN
