// SPDX-License-Identifier: MIT
/* Wide geometries whose members are out of step. */
#include <unistd.h>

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

/* Task @stray calls on its second context, and the others have only one. None advances another. */
static void call_with_a_stray(pami_task_t stray, pami_xfer_type_t kind, size_t bytes)
{
	pami_result_t result = PAMI_EAGAIN;
	pami_xfer_t xfer = { .cb_done = note_result, .cookie = &result };
	char *buffer = allocate(8 * bytes + 1);
	pami_geometry_t geometry;

	if (kind == PAMI_XFER_BROADCAST)
		xfer.cmd.xfer_broadcast = (pami_broadcast_t){ 0, buffer, PAMI_TYPE_BYTE, bytes };
	else
		xfer.cmd.xfer_alltoall = (pami_alltoall_t){ buffer,	    PAMI_TYPE_BYTE,
							    bytes,	    buffer + 4 * bytes,
							    PAMI_TYPE_BYTE, bytes };
	CHECK_OK(PAMI_Geometry_world(task.client, &geometry));
	CHECK_OK(PAMIX_Geometry_algorithm(geometry, kind, "", &xfer.algorithm));
	task.context = task.contexts[task.id == stray];
	CHECK_OK(PAMI_Collective(task.context, &xfer));
	STEP_UNTIL(step_blocking, result != PAMI_EAGAIN);
	CHECK_RESULT(result, PAMI_ERROR);
	check_error_says("which spans nodes, have used contexts of different offsets");
	free(buffer);
}

static void check_stray(pami_task_t stray, pami_xfer_type_t kind, size_t bytes)
{
	pami_xfer_t xfer = { .cb_done = count_event };
	pami_client_t witness;
	pami_context_t context;
	size_t done = 0;

	task_start(0);
	task_create_contexts(1 + (task.id == stray));
	call_with_a_stray(stray, kind, bytes);

	/* A departure would end the others' waits too. */
	CHECK_OK(PAMI_Client_create("witness", &witness, NULL, 0));
	CHECK_OK(PAMI_Context_createv(witness, NULL, 0, &context, 1));
	xfer.algorithm = first_algorithm(witness, PAMI_XFER_BARRIER);
	xfer.cookie = &done;
	CHECK_OK(PAMI_Collective(context, &xfer));
	ADVANCEV_UNTIL(&context, 1, done);
	CHECK_OK(PAMI_Client_destroy(&witness));
	task_stop();
}

PAIR_TEST(a_barrier_on_different_contexts_fails)
{
	check_stray(1, PAMI_XFER_BARRIER, 0);
}

PAIR_TEST(a_long_broadcast_to_another_context_fails)
{
	check_stray(1, PAMI_XFER_BROADCAST, MIB);
}

PAIR_TEST(a_long_broadcast_from_another_context_fails)
{
	check_stray(0, PAMI_XFER_BROADCAST, MIB);
}

/* The root's letters pile up, since the context that they go to does not exist. */
PAIR_TEST(a_root_that_runs_ahead_on_another_context_fails)
{
	pami_result_t result = PAMI_SUCCESS;
	pami_geometry_t geometry;

	task_start(0);
	task_create_contexts(2 - task.id);
	geometry = create(1);
	task.context = task.contexts[!task.id];
	while (result == PAMI_SUCCESS)
		result = broadcast(geometry, &(int){ 0 });
	CHECK_RESULT(result, PAMI_ERROR);
	check_error_says("contexts of different offsets");
	task.context = task.contexts[0];
	task_barrier();
	destroy(geometry);
	task_finish();
}

#define QUARTET_TEST(name)                             \
	TEST(name)                                     \
	{                                              \
		setenv("SELFTEST_NODES", "2", 1);      \
		ASSERT_EQ(0, job_run(#name, 4, NULL)); \
	}                                              \
	JOB_BODY(name)

QUARTET_TEST(a_short_alltoall_on_different_contexts_fails)
{
	check_stray(1, PAMI_XFER_ALLTOALL, 8);
}

QUARTET_TEST(a_long_alltoall_on_different_contexts_fails)
{
	check_stray(2, PAMI_XFER_ALLTOALL, 256 * KIB);
}

static pami_result_t scatter_on(size_t offset, int value, int *word)
{
	int words[] = { value, value, value, value };
	pami_result_t result = PAMI_EAGAIN;
	pami_xfer_t xfer = { .cb_done = note_result,
			     .cookie = &result,
			     .algorithm = first_algorithm(task.client, PAMI_XFER_SCATTER) };

	xfer.cmd.xfer_scatter = (pami_scatter_t){ 0, (char *)words, PAMI_TYPE_SIGNED_INT,
						  1, (char *)word,  PAMI_TYPE_SIGNED_INT,
						  1 };
	task.context = task.contexts[offset];
	CHECK_OK(PAMI_Collective(task.context, &xfer));
	STEP_UNTIL(step_blocking, result != PAMI_EAGAIN);
	return result;
}

QUARTET_TEST(members_may_change_contexts_together)
{
	int word;

	task_start(3);
	for (int round = 0; round < 300; round++) {
		if (round % 50 == (int)task.id)
			usleep(20000);
		CHECK_OK(scatter_on(round % 3, round, &word));
		CHECK_EQ(word, round);
	}
	task.context = task.contexts[0];
	task_finish();
}

/* The root runs ahead. Its second letters reach task 2, and none reach tasks 1 and 3. */
QUARTET_TEST(a_root_has_moved_on_from_another_context)
{
	pami_geometry_t others;
	size_t done = 0;
	int word;

	task_start(3);
	if (task.id == 0) {
		CHECK_OK(scatter_on(0, 1, &word));
		CHECK_OK(scatter_on(1, 2, &word));
	}
	/* A creation waits for every member, and needs no letters. */
	for (unsigned int id = 1; id <= 2; id++) {
		CHECK_OK(PAMI_Geometry_create_taskrange(task.client, 0, NULL, 0, &others, NULL, id,
							&(pami_geometry_range_t){ 0, 3 }, 1,
							task.context, count_event, &done));
		ADVANCE_UNTIL(done == id);
		if (id == 1 && task.id) {
			CHECK_RESULT(scatter_on(task.id == 2 ? 1 : 2, 0, &word), PAMI_ERROR);
			check_error_says("contexts of different offsets");
		}
	}
	task_stop();
}

JOB_TEST_MAIN
