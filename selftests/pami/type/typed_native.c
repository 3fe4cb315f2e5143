// SPDX-License-Identifier: MIT
/*
 * A typed transfer is packed a piece at a time, so its size does not show in a task's memory.
 * A sender's own data function is left out: it runs within the call, over all the data.
 */
#include <sys/resource.h>

#include "selftests/support/job.h"
#include "selftests/support/layout.h"

enum { BLOCK = 64, STRIDE = 80, NR_RUNS = 256 };

#define PACKED (64 * MIB)
#define SPAN   (PACKED / BLOCK * STRIDE)

static struct layout layouts[2];
static char *mine, *theirs;
static size_t received;

static size_t peak_memory(void)
{
	struct rusage usage;

	CHECK_EQ(getrusage(RUSAGE_SELF, &usage), 0);
	return usage.ru_maxrss * KIB;
}

static void copy(void *target, void *source, size_t bytes, void *cookie)
{
	memcpy(target, source, bytes);
}

struct order {
	size_t layout;
	bool with_function;
};

static void on_message(pami_context_t context, void *cookie, const void *header,
		       size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
		       pami_recv_t *recv)
{
	const struct order *order = header;

	*recv = (pami_recv_t){ &received, count_event, mine, layouts[order->layout].type,
			       .data_fn = order->with_function ? copy : PAMI_DATA_COPY };
}

static void send_all(struct order order)
{
	size_t done = 0;
	pami_send_typed_t send = {
		.send = { { &order, sizeof(order) }, { mine, PACKED }, .dest = 1 },
		.events = { &done, NULL, count_event },
		.typed = { layouts[order.layout].type, .data_fn = PAMI_DATA_COPY },
	};

	CHECK_OK(PAMI_Send_typed(task.context, &send));
	ADVANCE_UNTIL(done);
}

static void put_and_get_all(pami_type_t type)
{
	size_t done = 0;
	pami_rma_t rma = { .dest = 1, .bytes = PACKED, .cookie = &done, .done_fn = count_event };
	pami_put_typed_t put = { rma, { mine, theirs }, { type, type }, { count_event } };
	pami_get_typed_t get = { rma, { mine, theirs }, { type, type } };

	CHECK_OK(PAMI_Put_typed(task.context, &put));
	ADVANCE_UNTIL(done == 2);
	CHECK_OK(PAMI_Get_typed(task.context, &get));
	ADVANCE_UNTIL(done == 3);
}

/* A sanitizer would keep every freed stage for a while. */
JOB_TEST_WITH(no_packing_buffer_has_the_full_size, 2, "ASAN_OPTIONS=quarantine_size_mb=0")
{
	size_t before;

	task_start(1);
	set_handler(task.context, 0, on_message, NULL, NO_HINTS);
	layouts[0] = layout_strided(BLOCK, STRIDE, 1);
	/* As dense, but in runs that cannot be merged: their description is as big as the data. */
	layouts[1] = layout_create();
	for (size_t i = 0; i < NR_RUNS; i++)
		layout_add_simple(&layouts[1], i % 2 ? BLOCK - 8 : BLOCK + 8, 0, 1, STRIDE);
	layout_complete(&layouts[1], 1);
	mine = memset(allocate(SPAN), 1 + task.id, SPAN);
	theirs = task_address_in(1, mine);
	before = peak_memory();
	task_barrier();
	for (size_t i = 0; task.id == 0 && i < ARRAY_LENGTH(layouts); i++) {
		send_all((struct order){ i, false });
		send_all((struct order){ i, true });
		put_and_get_all(layouts[i].type);
	}
	task_barrier();
	CHECK(peak_memory() - before < PACKED / 4);
	CHECK(mine[SPAN - STRIDE] == 1 && mine[SPAN - 1] == (char)(1 + task.id));
	task_finish();
	layout_free(&layouts[0]);
	layout_free(&layouts[1]);
	free(mine);
}

JOB_TEST_MAIN
