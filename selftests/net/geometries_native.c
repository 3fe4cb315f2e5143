// SPDX-License-Identifier: MIT
/* Wide geometries whose members are out of step. */
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

#define PAIR_TEST(name)                                \
	TEST(name)                                     \
	{                                              \
		setenv("SELFTEST_NODES", "2", 1);      \
		ASSERT_EQ(0, job_run(#name, 2, NULL)); \
	}                                              \
	JOB_BODY(name)

static pami_geometry_t create(unsigned int id)
{
	pami_geometry_t geometry;
	size_t done = 0;

	CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, &geometry, NULL, id,
					       (pami_task_t[]){ 0, 1 }, 2, task.context,
					       count_event, &done));
	ADVANCE_UNTIL(done);
	return geometry;
}

static void destroy(pami_geometry_t geometry)
{
	size_t done = 0;

	CHECK_OK(PAMI_Geometry_destroy(task.client, &geometry, task.context, count_event, &done));
	ADVANCE_UNTIL(done);
}

static void note_result(pami_context_t context, void *cookie, pami_result_t result)
{
	*(pami_result_t *)cookie = result;
}

static pami_result_t broadcast(pami_geometry_t geometry, int *word)
{
	pami_result_t result = PAMI_EAGAIN;
	pami_xfer_t xfer = { .cb_done = note_result, .cookie = &result };

	xfer.cmd.xfer_broadcast = (pami_broadcast_t){ 0, (char *)word, PAMI_TYPE_SIGNED_INT, 1 };
	CHECK_OK(PAMIX_Geometry_algorithm(geometry, PAMI_XFER_BROADCAST, "", &xfer.algorithm));
	CHECK_OK(PAMI_Collective(task.context, &xfer));
	STEP_UNTIL(step_blocking, result != PAMI_EAGAIN);
	return result;
}

PAIR_TEST(a_wait_ends_however_long_ago_the_geometry_was_destroyed)
{
	pami_geometry_t first;
	int word = 7;

	task_start(1);
	first = create(1);
	if (task.id == 0) {
		CHECK_OK(broadcast(first, &word));
		destroy(first);
	}
	for (unsigned int id = 2; id < 600; id++)
		destroy(create(id));
	if (task.id == 1) {
		CHECK_OK(broadcast(first, &word));
		CHECK_RESULT(broadcast(first, &word), PAMI_ERROR);
		check_error_says("different collectives");
	}
	task_finish();
}

PAIR_TEST(what_was_never_read_is_not_taken_for_a_later_geometrys)
{
	task_start(1);
	for (int round = 0; round < 20; round++) {
		pami_geometry_t geometry = create(1);
		int word = task.id ? -1 : round, surplus = -2;

		CHECK_OK(broadcast(geometry, &word));
		CHECK_EQ(word, round);
		if (task.id == 0)
			CHECK_OK(broadcast(geometry, &surplus));
		destroy(geometry);
	}
	task_finish();
}

/* Task 1 reads enough letters to give credit for them, after their sender's last advance. */
PAIR_TEST(credit_for_letters_does_not_hold_up_a_fence)
{
	static int flag;
	size_t has_sent = 0, fenced = 0;
	pami_put_simple_t put = { .rma.bytes = sizeof(flag), .addr.local = &(int){ 1 } };
	pami_geometry_t geometry;

	task_start(1);
	set_handler(task.context, 0, count_message, &has_sent, NO_HINTS);
	put.addr.remote = task_address_in(0, &flag);
	geometry = create(1);
	ADVANCE_UNTIL(task.id == 0 || has_sent);
	for (int round = 0; round < 300; round++)
		CHECK_OK(broadcast(geometry, &(int){ 0 }));
	if (task.id == 0) {
		CHECK_OK(send_header(task.context, 1, 0, NULL, 0));
		COMPUTE_UNTIL(__atomic_load_n(&flag, __ATOMIC_ACQUIRE));
	} else {
		CHECK_OK(PAMI_Fence_all(task.context, count_event, &fenced));
		ADVANCE_UNTIL(fenced);
		CHECK_OK(PAMI_Put(task.context, &put));
	}
	task_finish();
}

JOB_TEST_MAIN
