// SPDX-License-Identifier: MIT
/* Long transfers between two nodes, and the memory that they register. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

#define BULK_BYTES MIB

JOB_TEST(long_transfers_between_allocator_buffers_are_not_copied, 2)
{
	/* Over TCP the link does not read, and so a put is streamed. */
	size_t nr_streamed = getenv("MU_VM_SHARED") ? 0 : 1, done = 0, before;
	pami_put_simple_t put = { .rma = { .dest = 1, .bytes = BULK_BYTES, .cookie = &done },
				  .put.rdone_fn = count_event };
	pami_get_simple_t get = { .rma = put.rma };
	char *memory;

	task_start(1);
	CHECK_OK(PAMIX_Memory_alloc(task.client, 2 * BULK_BYTES, (void **)&memory));
	pattern_fill(memory, BULK_BYTES, task.id);
	put.addr = (pami_rma_addr_t){ memory, (char *)task_address_in(1, memory) + BULK_BYTES };
	get.addr = (pami_rma_addr_t){ memory + BULK_BYTES, task_address_in(1, memory) };
	get.rma.done_fn = count_event;
	before = task_attribute(PAMIX_CLIENT_LINK_COPIED_BYTES).intval;
	task_barrier();
	if (task.id == 0) {
		CHECK_OK(PAMI_Put(task.context, &put));
		CHECK_OK(PAMI_Get(task.context, &get));
		STEP_UNTIL(step_blocking, done == 2);
	}
	task_barrier();
	CHECK(pattern_matches(memory + BULK_BYTES, BULK_BYTES, !task.id));
	CHECK(task_attribute(PAMIX_CLIENT_LINK_COPIED_BYTES).intval - before <
	      nr_streamed * (BULK_BYTES + BULK_BYTES / 16) + 4 * KIB);
	CHECK_EQ(task_sum(task_attribute(PAMIX_CLIENT_LINK_RDMA_BYTES).intval),
		 (2 - nr_streamed) * BULK_BYTES);
	task_finish();
}

#define AREA_BYTES (128 * KIB) /* too few to be pinned for one transfer */

enum way { MUNMAP, MAP_OVER, MREMAP, DISCARD, FORK, NR_WAYS };

static char *map_area(char *where)
{
	char *area = mmap(where, AREA_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | (where ? MAP_FIXED : 0), -1, 0);

	CHECK(area != MAP_FAILED);
	return area;
}

static void replace_pages(char *area, enum way way)
{
	if (way == MUNMAP)
		CHECK_EQ(munmap(area, AREA_BYTES), 0);
	if (way == MUNMAP || way == MAP_OVER)
		map_area(area);
	if (way == MREMAP)
		CHECK(mremap(map_area(NULL), AREA_BYTES, AREA_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
			     area) == area);
	if (way == DISCARD)
		CHECK_EQ(madvise(area, AREA_BYTES, MADV_DONTNEED), 0);
	if (way == FORK && !fork())
		_exit(0);
	if (way == FORK)
		CHECK(wait(NULL) > 0);
}

/* Task 0 gets new data from task 1. Returns whether it went by RDMA. */
static bool get_afresh(pami_rma_addr_t areas)
{
	static uint64_t seed;
	size_t done = 0, before = task_attribute(PAMIX_CLIENT_LINK_RDMA_BYTES).intval;
	pami_get_simple_t get = { .rma = { 1, .bytes = AREA_BYTES, &done, count_event },
				  .addr = areas };

	seed++;
	if (task.id == 1)
		pattern_fill(areas.local, AREA_BYTES, seed);
	task_barrier();
	if (task.id == 0) {
		CHECK_OK(PAMI_Get(task.context, &get));
		STEP_UNTIL(step_blocking, done);
		CHECK(pattern_matches(areas.local, AREA_BYTES, seed));
	}
	task_barrier();
	return task_sum(task_attribute(PAMIX_CLIENT_LINK_RDMA_BYTES).intval - before);
}

JOB_TEST(memory_that_comes_back_stays_registered_until_it_is_replaced, 2)
{
	pami_rma_addr_t areas = { .local = map_area(NULL) };

	task_start(1);
	areas.remote = task_address_in(1, areas.local);
	for (unsigned int round = 0; round < 2 * NR_WAYS; round++) {
		for (int tries = 0; !get_afresh(areas); tries++)
			CHECK(tries < 4);
		CHECK(get_afresh(areas));
		if (task.id == round % 2)
			replace_pages(areas.local, round / 2);
		get_afresh(areas);
	}
	task_finish();
}

/* With too little for the buffers of the verbs link, the job takes libfabric. */
TEST(a_message_arrives_whatever_the_limit_on_locked_memory)
{
	if (soak_is_asked_for() || !getenv("MU_VM_MODULE"))
		ASSERT_EQ(0, job_run("limited", 2, "SOFTMU_NET=auto LIMIT=0"));
	ASSERT_EQ(0, job_run("limited", 2, "SOFTMU_NET=auto LIMIT=65536"));
	ASSERT_EQ(0, job_run("limited", 2, "LIMIT=8388608"));
}

static size_t received;

static void receive_into(pami_context_t context, void *buffer, const void *header,
			 size_t header_bytes, const void *data, size_t bytes,
			 pami_endpoint_t origin, pami_recv_t *recv)
{
	*recv = (pami_recv_t){ &received, count_event, buffer, PAMI_TYPE_BYTE,
			       .data_fn = PAMI_DATA_COPY };
}

/* From the allocator, which would have the link register all of it. */
JOB_BODY(limited)
{
	size_t bytes = soak_is_asked_for() && !getenv("MU_VM_MODULE") ? KIB * MIB : 9 * MIB,
	       sent = 0;
	pami_send_t send = { .send.dest = 1, .events = { &sent, count_event, NULL } };
	void *buffer;

	limit_locked_memory(strtoul(getenv("LIMIT") ?: "", NULL, 10));
	task_start(1);
	CHECK_OK(PAMIX_Memory_alloc(task.client, bytes, &buffer));
	set_handler(task.context, 0, receive_into, buffer, NO_HINTS);
	if (task.id == 0) {
		pattern_fill(buffer, bytes, 1);
		send.send.data = (struct iovec){ buffer, bytes };
		CHECK_OK(PAMI_Send(task.context, &send));
	}
	/* In a guest a soak outlasts the usual waits, so only the job's time limit holds. */
	while (!sent && !received)
		PAMIX_Context_wait(task.context, 1);
	CHECK(pattern_matches(buffer, bytes, 1));
	task_finish();
}

JOB_TEST_MAIN
