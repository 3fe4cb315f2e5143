// SPDX-License-Identifier: MIT
/* A member destroys a client, a context or a geometry while a collective has unfinished business. */
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/team.h"
#include "selftests/support/waiting.h"

#define BLOCK_BYTES (128 * KIB)

static uint64_t *turns;

/* Neither of these advances, so the tasks go through a protocol in just the order of their turns. */
static void await_turn(uint64_t turn)
{
	COMPUTE_UNTIL(mu_l2_load(turns) >= turn);
}

static void end_turn(void)
{
	mu_l2_load_increment(turns);
}

static void start_taking_turns(void)
{
	task_start(1);
	turns = task_shared_words(1);
}

static pami_algorithm_t algorithm_on(pami_geometry_t geometry, pami_xfer_type_t kind)
{
	pami_algorithm_t algorithm;

	CHECK_OK(
		PAMI_Geometry_algorithms_query(geometry, kind, &algorithm, NULL, 1, NULL, NULL, 0));
	return algorithm;
}

static void count_failure(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_RESULT(result, PAMI_ERROR);
	++*(size_t *)cookie;
}

static void *mapped_memory(size_t bytes)
{
	void *memory;

	CHECK_OK(PAMIX_Memory_alloc(task.client, bytes, &memory));
	return memory;
}

/* Leaves both tasks of a gather to task 0 agreed on one copy, which neither has begun. */
static char *agree_on_gather(size_t *failed)
{
	char *source = mapped_memory(BLOCK_BYTES), *target = mapped_memory(2 * BLOCK_BYTES);
	pami_xfer_t xfer = {
		.cb_done = count_failure,
		.cookie = failed,
		.algorithm = first_algorithm(task.client, PAMI_XFER_GATHER),
		.cmd.xfer_gather = { 0, source, PAMI_TYPE_BYTE, BLOCK_BYTES, target, PAMI_TYPE_BYTE,
				     BLOCK_BYTES },
	};

	pattern_fill(source, BLOCK_BYTES, 1);
	CHECK_OK(PAMI_Collective(task.context, &xfer));
	end_turn();
	await_turn(2);
	CHECK_OK(PAMI_Context_advance(task.context, 1));
	end_turn();
	await_turn(4);
	return target;
}

NODE_TEST(nobody_writes_to_a_member_that_has_destroyed_its_client, 2)
{
	size_t failed = 0;
	char *target;

	start_taking_turns();
	target = agree_on_gather(&failed);
	if (task.id == 1) {
		usleep(200000);
		ADVANCE_UNTIL(failed);
		check_error_says("task 0 has destroyed its client");
		end_turn();
		return;
	}
	task_stop();
	pattern_fill(target, 2 * BLOCK_BYTES, 2);
	await_turn(5);
	CHECK(pattern_matches(target, 2 * BLOCK_BYTES, 2));
}

JOB_TEST_WITH(members_that_all_destroy_their_clients_do_not_wait, 2, "SOFTMU_DRAIN_SECONDS=86400")
{
	size_t failed = 0;

	start_taking_turns();
	agree_on_gather(&failed);
	task_stop();
}

JOB_TEST_WITH(a_member_that_computes_delays_destruction_only_so_long, 2, "SOFTMU_DRAIN_SECONDS=1")
{
	size_t failed = 0;

	start_taking_turns();
	agree_on_gather(&failed);
	await_turn(4 + task.id);
	task_stop();
	end_turn();
}

static pami_geometry_t pair;
static size_t created, destroyed;

static void create_pair(void)
{
	static pami_task_t both[] = { 0, 1 };

	CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, &pair, PAMI_GEOMETRY_NULL,
					       5, both, 2, task.context, count_event, &created));
}

static void create_pair_again(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_OK(result);
	create_pair();
}

/* Task 0 must not take task 1's place in the first geometry. */
JOB_TEST(an_id_comes_back_before_a_member_has_used_it, 2)
{
	start_taking_turns();
	await_turn(task.id);
	create_pair();
	CHECK_OK(PAMI_Geometry_destroy(task.client, &pair, task.context, create_pair_again, NULL));
	task_linger();
	end_turn();
	ADVANCE_UNTIL(created == 2);
	task_collective(&(pami_xfer_t){ .algorithm = algorithm_on(pair, PAMI_XFER_BARRIER) });
	task_finish();
}

static void broadcast_on_pair(uint64_t *value)
{
	task_collective(&(pami_xfer_t){
		.algorithm = algorithm_on(pair, PAMI_XFER_BROADCAST),
		.cmd.xfer_broadcast = { 0, (char *)value, PAMI_TYPE_BYTE, sizeof(*value) } });
}

JOB_TEST(a_geometry_gets_nothing_that_was_sent_to_the_last_of_its_id, 2)
{
	uint64_t value = 1;

	task_start(1);
	create_pair();
	ADVANCE_UNTIL(created);
	if (task.id == 0)
		broadcast_on_pair(&value);
	task_barrier();
	CHECK_OK(PAMI_Geometry_destroy(task.client, &pair, task.context, create_pair_again, NULL));
	ADVANCE_UNTIL(created == 2);
	value = task.id ? 0 : 2;
	broadcast_on_pair(&value);
	CHECK_EQ(value, 2);
	task_finish();
}

JOB_TEST(a_wait_ends_when_the_awaited_member_destroys_the_geometry, 2)
{
	size_t failed = 0;
	pami_xfer_t barrier = { .cb_done = count_failure, .cookie = &failed };

	task_start(1);
	create_pair();
	ADVANCE_UNTIL(created);
	if (task.id == 0) {
		barrier.algorithm = algorithm_on(pair, PAMI_XFER_BARRIER);
		CHECK_OK(PAMI_Collective(task.context, &barrier));
		STEP_UNTIL(step_blocking, failed);
		check_error_says("different collectives");
	} else {
		usleep(100000);
	}
	CHECK_OK(PAMI_Geometry_destroy(task.client, &pair, task.context, count_event, &destroyed));
	ADVANCE_UNTIL(destroyed);
	task_finish();
}

/* Each task in turn leaves after one gather: on three nodes, the root's neighbour too. */
JOB_TEST(only_calls_beyond_those_of_a_destroyed_member_fail, 4)
{
	static char blocks[2][4 * 8];
	pami_task_t all[] = { 0, 1, 2, 3 };
	size_t gathered = 0, failed = 0;
	pami_geometry_t geometry;
	pami_xfer_t gather = {
		.cmd.xfer_gather = { 0, blocks[0], PAMI_TYPE_BYTE, 8, blocks[1], PAMI_TYPE_BYTE, 8 },
	};

	task_start(1);
	for (pami_task_t leaver = 1; leaver < 4; leaver++) {
		CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, &geometry,
						       PAMI_GEOMETRY_NULL, 1, all, 4, task.context,
						       count_event, &created));
		ADVANCE_UNTIL(created == leaver);
		gather.algorithm = algorithm_on(geometry, PAMI_XFER_GATHER);
		if (task.id == 0)
			usleep(50000);
		gather.cb_done = count_event;
		gather.cookie = &gathered;
		CHECK_OK(PAMI_Collective(task.context, &gather));
		STEP_UNTIL(step_blocking, gathered == leaver);
		gather.cb_done = task.id ? NULL : count_failure;
		gather.cookie = &failed;
		if (task.id != leaver)
			CHECK_OK(PAMI_Collective(task.context, &gather));
		STEP_UNTIL(step_blocking, task.id || failed == leaver);
		CHECK_OK(PAMI_Geometry_destroy(task.client, &geometry, task.context, count_event,
					       &destroyed));
		STEP_UNTIL(step_blocking, destroyed == leaver);
		task_barrier();
	}
	task_finish();
}

static size_t invited, gathered;

static void give_word(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		      size_t bytes, pami_endpoint_t origin, pami_geometry_t geometry,
		      pami_recv_t *send)
{
	send->addr = &invited;
	send->local_fn = count_event;
	send->cookie = &gathered;
	invited++;
}

JOB_TEST(a_destroyed_context_calls_no_root_back, 2)
{
	static size_t words[2];
	pami_xfer_t xfer = { .cmd.xfer_amgather = { 0, NULL, 0, words, PAMI_TYPE_BYTE,
						    sizeof(words[0]) } };

	start_taking_turns();
	xfer.algorithm = first_algorithm(task.client, PAMI_XFER_AMGATHER);
	await_turn(task.id);
	CHECK_OK(PAMI_AMCollective_dispatch_set(
		task.context, xfer.algorithm, 0,
		(pami_dispatch_callback_function){ .amgather = give_word }, NULL, xfer.options));
	if (task.id == 0) {
		CHECK_OK(PAMI_Collective(task.context, &xfer));
		ADVANCE_UNTIL(words[0]);
		task_linger();
		CHECK_OK(PAMI_Context_destroyv(task.contexts, 1));
		task_create_contexts(1);
		end_turn();
		ADVANCE_UNTIL(words[1]);
		task_linger();
		CHECK_EQ(gathered, 0);
	}
	task_finish();
}

static void count_refusal(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_RESULT(result, PAMI_INVAL);
	gathered++;
}

static void expect_refusal(pami_context_t context, void *cookie, const void *header,
			   size_t header_bytes, size_t bytes, pami_endpoint_t origin,
			   pami_geometry_t geometry, pami_recv_t *send)
{
	send->addr = &invited;
	send->local_fn = count_refusal;
}

/* The root destroys it before its own handler has run, and the member while the invitation waits. */
JOB_TEST(an_active_message_collective_ends_though_its_geometry_is_destroyed, 2)
{
	static size_t words[2];
	pami_xfer_t xfer = { .cmd.xfer_amgather = { 0, NULL, 0, words, PAMI_TYPE_BYTE,
						    sizeof(words[0]) } };
	pami_dispatch_callback_function handler = { .amgather = expect_refusal };
	struct team team;

	start_taking_turns();
	team_create(&team, 1, (pami_task_t[]){ 0, 1 }, 2);
	xfer.algorithm = algorithm_on(team.geometry, PAMI_XFER_AMGATHER);
	await_turn(task.id);
	if (task.id == 0) {
		CHECK_OK(PAMI_AMCollective_dispatch_set(task.context, xfer.algorithm, 0, handler,
							NULL, xfer.options));
		CHECK_OK(PAMI_Collective(task.context, &xfer));
		CHECK_OK(PAMI_Geometry_destroy(task.client, &team.geometry, task.context, NULL,
					       NULL));
		team_close(&team);
		end_turn();
		ADVANCE_UNTIL(gathered);
	} else {
		task_linger();
		team_destroy(&team);
	}
	task_finish();
}

JOB_TEST_MAIN
