// SPDX-License-Identifier: MIT
/* Updating and destroying geometries, having many, and what is refused. */
#include <malloc.h>

#include "selftests/support/collective_model.h"
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

#define REFUSED(call) CHECK_RESULT(call, PAMI_INVAL)

static pami_task_t trio[] = { 1, 2, 0 };
static size_t events;

static pami_result_t create_list(pami_geometry_t *geometry, unsigned int id, pami_task_t *tasks,
				 size_t count)
{
	return PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, geometry, PAMI_GEOMETRY_NULL,
					     id, tasks, count, task.context, count_event, &events);
}

static pami_result_t create_ranges(pami_geometry_t *geometry, pami_geometry_t parent, size_t offset,
				   pami_geometry_range_t *slices, size_t count)
{
	return PAMI_Geometry_create_taskrange(task.client, offset, NULL, 0, geometry, parent, 1,
					      slices, count, task.context, count_event, &events);
}

static pami_result_t create_endpoints(pami_geometry_t *geometry, pami_endpoint_t *endpoints,
				      size_t count)
{
	return PAMI_Geometry_create_endpointlist(task.client, NULL, 0, geometry, 1, endpoints,
						 count, task.context, count_event, &events);
}

static pami_result_t destroy(pami_geometry_t *geometry)
{
	return PAMI_Geometry_destroy(task.client, geometry, task.context, count_event, &events);
}

static void await_events(size_t count)
{
	ADVANCE_UNTIL(events >= count);
	CHECK_EQ(events, count);
	events = 0;
}

static void update(struct team *team, size_t optimize)
{
	pami_configuration_t setting = { PAMI_GEOMETRY_OPTIMIZE, { optimize } };

	CHECK_OK(PAMI_Geometry_update(team->geometry, &setting, 1, task.context, count_event,
				      &events));
	CHECK_EQ(events, 0);
	await_events(1);
	setting.value.intval = !optimize;
	CHECK_OK(PAMI_Geometry_query(team->geometry, &setting, 1));
	CHECK_EQ(setting.value.intval, optimize);
	team_exercise(team, 8, KIB);
}

/* The collectives finish as if nothing had happened, before the callback that frees the id. */
static void destroy_in_flight(void)
{
	static struct call calls[6];
	struct team team;

	team_create(&team, 1, trio, 3);
	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
		call_start(&calls[i], &team, random_plan(&team, 100 * KIB));
	CHECK_OK(destroy(&team.geometry));
	CHECK(team.geometry == PAMI_GEOMETRY_NULL);
	await_events(1);
	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
		CHECK(calls[i].done);
	team_close(&team);
}

static void destroy_from_callback(pami_context_t context, void *geometry, pami_result_t result)
{
	CHECK_OK(result);
	CHECK_OK(destroy(geometry));
}

static void destroy_in_callbacks(void)
{
	pami_geometry_t geometry;
	pami_xfer_t barrier = { .cb_done = destroy_from_callback, .cookie = &geometry };

	CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, &geometry,
					       PAMI_GEOMETRY_NULL, 1, trio, 3, task.context,
					       destroy_from_callback, &geometry));
	await_events(1);
	CHECK_OK(create_list(&geometry, 1, trio, 3));
	await_events(1);
	barrier.algorithm = algorithm_at(geometry, PAMI_XFER_BARRIER, 0);
	CHECK_OK(PAMI_Collective(task.context, &barrier));
	await_events(1);
}

/* The root may have destroyed the geometry, and begun its namesake, before the others read. */
static void reuse_an_id_at_once(void)
{
	for (size_t i = 0; i < scaled(100); i++) {
		struct team team;
		struct plan plan;

		team_create(&team, 1, trio, 3);
		team.common = rng_for(i);
		plan = plan_of(&team, PAMI_XFER_BROADCAST, 8 << i % 12);
		if (team.rank != plan.root && i % 4 == 0)
			usleep(500);
		team_run(&team, plan);
		team_destroy(&team);
	}
}

/* What only task 0 has started can never end, and goes with its client, without a callback. */
static void stop_with_loose_ends(void)
{
	static char bytes[3];
	pami_xfer_t xfer = { .cb_done = count_event, .cookie = &events };
	uint64_t *stopping = task_shared_words(1);
	pami_geometry_t unfinished;
	struct team team;

	team_create(&team, 3, trio, 3);
	if (task.id == 0) {
		xfer.algorithm = algorithm_at(team.geometry, PAMI_XFER_BARRIER, 0);
		CHECK_OK(PAMI_Collective(task.context, &xfer));
		CHECK_OK(PAMI_Collective(task.context, &xfer));
		xfer.algorithm = algorithm_at(team.geometry, PAMI_XFER_AMGATHER, 0);
		xfer.cmd.xfer_amgather = (pami_amgather_t){ 0, NULL, 0, bytes, PAMI_TYPE_BYTE, 1 };
		CHECK_OK(PAMI_Collective(task.context, &xfer));
		CHECK_OK(create_list(&unfinished, 4, trio, 3));
	}
	task_barrier();
	/* Were the others to leave sooner, task 0 would hear of that. */
	mu_l2_store_add(stopping, 1);
	COMPUTE_UNTIL(mu_l2_load(stopping) == task.nr_tasks);
	task_stop();
	CHECK_EQ(events, 0);
}

JOB_TEST(update_and_destroy, 3)
{
	struct team team;

	task_start(1);
	team_create(&team, 2, trio, 3);
	update(&team, 0);
	update(&team, 1);
	team_close(&team);
	CHECK_OK(PAMI_Geometry_destroy(task.client, &team.geometry, task.context, NULL, NULL));
	destroy_in_flight();
	destroy_in_callbacks();
	reuse_an_id_at_once();
	stop_with_loose_ends();
}

JOB_TEST(thousands_live_at_once, 2)
{
	size_t count = scaled(2000);
	pami_geometry_t *geometries = allocate(count * sizeof(*geometries));
	uint64_t *words = allocate(count * sizeof(*words));

	task_start(1);
	for (size_t i = 0; i < count; i++)
		CHECK_OK(create_list(&geometries[i], 1 + i * 65536, (pami_task_t[]){ 1, 0 }, 2));
	await_events(count);
	for (size_t i = 0; i < count; i++) {
		size_t which = task.id ? i : count - 1 - i;
		char *word = (char *)&words[which];
		pami_xfer_t xfer = {
			.cb_done = count_event,
			.cookie = &events,
			.algorithm = algorithm_at(geometries[which], PAMI_XFER_BROADCAST, 0),
			.cmd.xfer_broadcast = { which % 2, word, PAMI_TYPE_BYTE, sizeof(*words) },
		};

		words[which] = which % 2 == task.id ? ~which : 0;
		CHECK_OK(PAMI_Collective(task.context, &xfer));
	}
	await_events(count);
	for (size_t i = 0; i < count; i++) {
		CHECK_EQ(words[i], ~i);
		CHECK_OK(destroy(&geometries[i]));
	}
	await_events(count);
	free(geometries);
	free(words);
	task_finish();
}

/* Of many geometries, so that what malloc() caches does not count. 0 under a sanitizer. */
static size_t heap_for_each(pami_task_t *tasks, size_t count)
{
	pami_geometry_t geometries[32];
	size_t before = mallinfo2().uordblks, after;

	for (size_t i = 0; i < ARRAY_LENGTH(geometries); i++) {
		CHECK_OK(create_list(&geometries[i], 1 + i, tasks, count));
		await_events(1);
	}
	after = mallinfo2().uordblks;
	for (size_t i = 0; i < ARRAY_LENGTH(geometries); i++)
		CHECK_OK(destroy(&geometries[i]));
	await_events(ARRAY_LENGTH(geometries));
	return (after - before) / ARRAY_LENGTH(geometries);
}

/* The guest is spared the start of so many tasks. Across nodes, new connections would count. */
TEST(a_regular_set_takes_constant_memory)
{
	unsetenv("SELFTEST_NODES");
	ASSERT_EQ(0, job_run("regular_sets", 2 + scaled(30), NULL));
}

JOB_BODY(regular_sets)
{
	pami_task_t all[MAX_MEMBERS], strided[MAX_MEMBERS], pair[2];
	size_t least;

	task_start(1);
	for (pami_task_t id = 0; id < task.nr_tasks; id++) {
		all[id] = id;
		strided[id] = task.id % 2 + 2 * id;
	}
	pair[0] = task.id & ~1U;
	pair[1] = task.id | 1;
	/* The first round grows the library's tables. */
	heap_for_each(all, task.nr_tasks);
	least = heap_for_each(pair, 2);
	CHECK(heap_for_each(all, task.nr_tasks) <= least + least / 16);
	CHECK(heap_for_each(strided, task.nr_tasks / 2) <= least + least / 16);
	task_finish();
}

static void refuse_bad_members(void)
{
	pami_geometry_range_t all = { 0, 1 };
	pami_geometry_t geometry;

	REFUSED(create_list(&geometry, 0, (pami_task_t[]){ 0, 1 }, 2));
	REFUSED(create_list(&geometry, 1, (pami_task_t[]){ 0, 1, 0 }, 3));
	REFUSED(create_list(&geometry, 1, (pami_task_t[]){ task.id, task.id }, 2));
	REFUSED(create_list(&geometry, 1, (pami_task_t[]){ 0, 1, 2 }, 3));
	REFUSED(create_list(&geometry, 1, (pami_task_t[]){ task.id, endpoint_of(0, 1) }, 2));
	REFUSED(create_list(&geometry, 1, &task.id, 0));
	REFUSED(create_list(&geometry, 1, NULL, 2));
	REFUSED(create_list(NULL, 1, &task.id, 1));

	REFUSED(create_ranges(&geometry, NULL, 0, (pami_geometry_range_t[]){ { 1, 0 } }, 1));
	REFUSED(create_ranges(&geometry, NULL, 0, (pami_geometry_range_t[]){ { 0, 2 } }, 1));
	REFUSED(create_ranges(&geometry, NULL, 0, (pami_geometry_range_t[]){ { 0, ~0U } }, 1));
	REFUSED(create_ranges(&geometry, NULL, 0, (pami_geometry_range_t[]){ all, { 1, 1 } }, 2));
	REFUSED(create_ranges(&geometry, NULL, 0, NULL, 1));
	REFUSED(create_ranges(&geometry, NULL, MAX_CONTEXTS, &all, 1));

	REFUSED(create_endpoints(&geometry, (pami_endpoint_t[]){ 0, 1, 1 }, 3));
	REFUSED(create_endpoints(&geometry, (pami_endpoint_t[]){ 0, 1, 2 }, 3));
	REFUSED(create_endpoints(&geometry, (pami_endpoint_t[]){ 0, 1, PAMI_ENDPOINT_NULL }, 3));
	REFUSED(create_endpoints(&geometry, NULL, 2));
}

static void refuse_bad_handle(pami_geometry_t geometry)
{
	pami_configuration_t setting = { .name = PAMI_GEOMETRY_OPTIMIZE };
	pami_algorithm_t algorithm;
	size_t lengths[2];

	REFUSED(PAMI_Geometry_query(geometry, &setting, 1));
	REFUSED(PAMI_Geometry_update(geometry, &setting, 1, task.context, count_event, &events));
	REFUSED(PAMI_Geometry_algorithms_num(geometry, PAMI_XFER_BARRIER, lengths));
	REFUSED(PAMI_Geometry_algorithms_query(geometry, PAMI_XFER_BARRIER, &algorithm, NULL, 1,
					       NULL, NULL, 0));
	REFUSED(PAMIX_Geometry_algorithm(geometry, PAMI_XFER_BARRIER, "", &algorithm));
	REFUSED(destroy(&geometry));
}

static void refuse_bad_uses(struct team *alone)
{
	pami_configuration_t foreign = { .name = PAMI_CLIENT_TASK_ID };
	pami_geometry_t geometry = world_geometry();
	pami_xfer_t xfer = {
		.algorithm = algorithm_at(alone->geometry, PAMI_XFER_BROADCAST, 0),
		.cmd.xfer_broadcast = { !task.id, (char *)&foreign, PAMI_TYPE_BYTE, 1 },
	};

	REFUSED(PAMI_Collective(task.context, &xfer)); /* its root is no member */
	REFUSED(destroy(&geometry));
	CHECK(geometry == world_geometry());
	REFUSED(destroy(NULL));
	REFUSED(create_list(&geometry, 1, &task.id, 1)); /* its id is taken */
	REFUSED(PAMI_Geometry_update(alone->geometry, &foreign, 1, task.context, count_event,
				     &events));
	REFUSED(PAMIX_Geometry_algorithm(alone->geometry, PAMI_XFER_COUNT, "", &xfer.algorithm));
	REFUSED(PAMIX_Geometry_algorithm(alone->geometry, 0, NULL, &xfer.algorithm));
	REFUSED(PAMIX_Geometry_algorithm(alone->geometry, 0, "", NULL));
}

/* Where a task has several members, only the context tells which one calls. */
static void refuse_a_context_that_is_no_member(void)
{
	pami_endpoint_t members[] = { endpoint_of(task.id, 2), endpoint_of(task.id, 1) };
	pami_geometry_t geometry;
	pami_xfer_t xfer = { .cmd.xfer_ambroadcast.stype = PAMI_TYPE_BYTE };

	CHECK_OK(create_endpoints(&geometry, members, ARRAY_LENGTH(members)));
	await_events(1);
	xfer.algorithm = algorithm_at(geometry, PAMI_XFER_BARRIER, 0);
	REFUSED(PAMI_Collective(task.context, &xfer));
	xfer.algorithm = algorithm_at(geometry, PAMI_XFER_AMBROADCAST, 0);
	REFUSED(PAMI_Collective(task.context, &xfer));
	CHECK_OK(destroy(&geometry));
	await_events(1);
}

JOB_TEST(bad_arguments_are_refused, 2)
{
	pami_geometry_t stale, geometry;
	pami_xfer_t barrier = { 0 };
	struct team team;

	task_start(3);
	refuse_bad_members();
	refuse_a_context_that_is_no_member();
	team_create(&team, 1, &task.id, 1);
	refuse_bad_uses(&team);
	stale = team.geometry;
	barrier.algorithm = algorithm_at(stale, PAMI_XFER_BARRIER, 0);
	team_destroy(&team);

	refuse_bad_handle(PAMI_GEOMETRY_NULL);
	refuse_bad_handle(stale);
	REFUSED(PAMI_Collective(task.context, &barrier));
	REFUSED(create_ranges(&geometry, stale, 0, (pami_geometry_range_t[]){ { 0, 1 } }, 1));

	/* None of this has run a callback, taken the id, or put the members out of step. */
	task_linger();
	await_events(0);
	team_create(&team, 1, (pami_task_t[]){ 0, 1 }, 2);
	team_exercise(&team, 8, KIB);
	team_destroy(&team);
	task_finish();
}

JOB_TEST_MAIN
