// SPDX-License-Identifier: MIT
/* The ways to create a geometry. Collectives on each show that it has its members, in order. */
#include <pthread.h>

#include "selftests/support/collective_model.h"
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

enum { NR_CONTEXTS = 3, INVITATION = 1 };

struct creation {
	pami_geometry_t geometry;
	pami_context_t context;
	bool member, done;
};

static struct rng common;

/* The handle is there, and good for queries, by the time of the callback. */
static void created(pami_context_t context, void *cookie, pami_result_t result)
{
	pami_configuration_t query = { .name = PAMI_GEOMETRY_OPTIMIZE };
	struct creation *creation = cookie;

	CHECK_OK(result);
	CHECK(context == creation->context && !creation->done);
	CHECK_EQ(creation->geometry != PAMI_GEOMETRY_NULL, creation->member);
	if (creation->member) {
		CHECK_OK(PAMI_Geometry_query(creation->geometry, &query, 1));
		for (pami_xfer_type_t kind = 0; kind < PAMI_XFER_COUNT; kind++)
			CHECK(algorithm_at(creation->geometry, kind, 0) != PAMI_ALGORITHM_NULL);
	}
	creation->done = true;
}

static struct creation creation_on(pami_context_t context, const pami_task_t *tasks, size_t count)
{
	struct creation creation = { .geometry = &common, .context = context };

	for (size_t i = 0; i < count; i++)
		creation.member |= tasks[i] == task.id;
	return creation;
}

static void await_creation(struct creation *creation)
{
	CHECK(!creation->done);
	ADVANCEV_UNTIL(&creation->context, 1, creation->done);
}

/* An allgather shows the order, and a broadcast that the root is an endpoint. */
static void exercise(struct team *team)
{
	team_run(team, plan_of(team, PAMI_XFER_ALLGATHER, 8));
	team_run(team, plan_of(team, PAMI_XFER_BROADCAST, 8));
	team_exercise(team, scaled(16), scaled(32 * KIB));
}

static void use_and_destroy(struct creation *creation, size_t offset, const pami_task_t *tasks,
			    size_t count)
{
	pami_endpoint_t members[MAX_MEMBERS];
	uint64_t seed = 0;
	struct team team;

	for (size_t i = 0; i < count; i++) {
		members[i] = endpoint_of(tasks[i], offset);
		seed = 31 * seed + members[i];
	}
	if (!team_open(&team, creation->geometry, offset, members, count, seed))
		return;
	exercise(&team);
	team_destroy(&team);
}

/* The library gets a copy of the list, which does not outlast the call. */
static void start_list(struct creation *creation, pami_geometry_t parent, unsigned int id,
		       size_t offset, const pami_task_t *tasks, size_t count)
{
	pami_configuration_t advice[] = { { PAMI_GEOMETRY_NONCONTIG, { 1 } },
					  { PAMI_CLIENT_CONST_CONTEXTS, { 1 } } };
	bool with_handle = creation->member || task.id % 2;
	pami_task_t copy[MAX_MEMBERS];

	if (!with_handle)
		creation->geometry = PAMI_GEOMETRY_NULL;
	memcpy(copy, tasks, count * sizeof(*tasks));
	CHECK_OK(PAMI_Geometry_create_tasklist(task.client, offset, advice, ARRAY_LENGTH(advice),
					       with_handle ? &creation->geometry : NULL, parent, id,
					       copy, count, creation->context, created, creation));
	explicit_bzero(copy, sizeof(copy));
}

static void try_list(pami_geometry_t parent, unsigned int id, size_t offset,
		     const pami_task_t *tasks, size_t count)
{
	struct creation creation = creation_on(task.context, tasks, count);

	if (!creation.member && !parent)
		return;
	start_list(&creation, parent, id, offset, tasks, count);
	await_creation(&creation);
	use_and_destroy(&creation, offset, tasks, count);
}

static void try_ranges(pami_geometry_t parent, unsigned int id, size_t offset,
		       pami_geometry_range_t *slices, size_t nr_slices)
{
	pami_task_t tasks[MAX_MEMBERS];
	struct creation creation;
	size_t count = 0;

	for (size_t i = 0; i < nr_slices; i++) {
		for (pami_task_t member = slices[i].lo; member <= slices[i].hi; member++)
			tasks[count++] = member;
	}
	creation = creation_on(task.context, tasks, count);
	if (!creation.member && !parent)
		return;
	CHECK_OK(PAMI_Geometry_create_taskrange(task.client, offset, NULL, 0, &creation.geometry,
						parent, id, slices, nr_slices, task.context,
						created, &creation));
	await_creation(&creation);
	use_and_destroy(&creation, offset, tasks, count);
}

/* All use one id, and no barrier parts them, so some tasks are a geometry ahead of others. */
static void try_sets_of_seven(pami_geometry_t parent, size_t offset)
{
	pami_task_t tasks[MAX_MEMBERS];

	try_ranges(parent, 1, offset, (pami_geometry_range_t[]){ { 0, 6 } }, 1);
	try_ranges(parent, 1, offset, (pami_geometry_range_t[]){ { 3, 3 } }, 1);
	try_ranges(parent, 1, offset, (pami_geometry_range_t[]){ { 4, 6 }, { 0, 1 }, { 2, 2 } }, 3);
	try_list(parent, 1, offset, (pami_task_t[]){ 0, 2, 4, 6 }, 4);
	try_list(parent, 1, offset, (pami_task_t[]){ 6, 3, 0 }, 3);
	try_list(parent, 1, offset, (pami_task_t[]){ 1, 3, 5, 6 }, 4);
	for (size_t i = 0; i < scaled(12); i++) {
		shuffle_tasks(tasks, &common);
		try_list(parent, 1, offset, tasks, 1 + rng_below(&common, task.nr_tasks));
	}
}

/* As MPI_Comm_split() does it: each task names its own group, and all give the same id. */
static void split(pami_geometry_t parent)
{
	pami_task_t tasks[MAX_MEMBERS];
	size_t count = 0;

	for (pami_task_t id = task.id % 3; id < task.nr_tasks; id += 3)
		tasks[count++] = id;
	try_list(parent, UINT32_MAX, 0, tasks, count);
}

static void use_a_parent_other_than_the_world(void)
{
	pami_task_t tasks[] = { 5, 1, 4, 2 };
	struct team parent;

	if (!creation_on(NULL, tasks, ARRAY_LENGTH(tasks)).member)
		return;
	team_create(&parent, 2, tasks, ARRAY_LENGTH(tasks));
	try_list(parent.geometry, 3, 0, (pami_task_t[]){ 2, 5 }, 2);
	exercise(&parent);
	team_destroy(&parent);
}

/* A task that is left out need not even ask for a callback. */
static void leave_out_silently(void)
{
	pami_task_t tasks[] = { 1, 0 };

	if (task.id < 2)
		try_list(world_geometry(), 4, 0, tasks, 2);
	else
		CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, NULL,
						       world_geometry(), 4, tasks, 2, task.context,
						       NULL, NULL));
	task_barrier();
}

/* Nobody's callback runs before the last task has called, member or not. */
static void wait_for_the_last(pami_geometry_t parent, pami_task_t last)
{
	pami_task_t tasks[] = { 2, 0, 1 };
	struct creation creation = creation_on(task.context, tasks, 3);
	uint64_t *called = task_shared_words(1);

	if (!creation.member && !parent)
		return;
	if (task.id == last) {
		usleep(5000);
		task_linger();
		mu_l2_store(called, 1);
	}
	start_list(&creation, parent, 5, 0, tasks, 3);
	STEP_UNTIL(task.id % 2 ? step_blocking : step_epoll, creation.done);
	CHECK(mu_l2_load(called));
	use_and_destroy(&creation, 0, tasks, 3);
}

/* Only context 0 is advanced during a creation, and only the member context afterwards. */
JOB_TEST(ranges_and_lists, 7)
{
	task_start(2);
	common = rng_for(0);
	try_sets_of_seven(PAMI_GEOMETRY_NULL, 0);
	try_sets_of_seven(world_geometry(), 0);
	try_sets_of_seven(PAMI_GEOMETRY_NULL, 1);
	try_list(world_geometry(), 1, 1, (pami_task_t[]){ 3, 1, 2 }, 3);
	split(PAMI_GEOMETRY_NULL);
	split(world_geometry());
	use_a_parent_other_than_the_world();
	leave_out_silently();
	wait_for_the_last(PAMI_GEOMETRY_NULL, 1);
	wait_for_the_last(world_geometry(), 6);
	task_finish();
}

static pami_task_t invited[] = { 2, 0, 1 };

static void accept_invitation(pami_context_t context, void *cookie, const void *header,
			      size_t header_bytes, const void *data, size_t data_bytes,
			      pami_endpoint_t origin, pami_recv_t *recv)
{
	start_list(cookie, PAMI_GEOMETRY_NULL, 6, 0, invited, ARRAY_LENGTH(invited));
}

static void create_in_a_handler(void)
{
	struct creation creation = creation_on(task.context, invited, ARRAY_LENGTH(invited));

	set_handler(task.context, INVITATION, accept_invitation, &creation, NO_HINTS);
	for (pami_task_t id = 0; task.id == 0 && id < task.nr_tasks; id++)
		CHECK_OK(send_header(task.context, id, INVITATION, NULL, 0));
	await_creation(&creation);
	use_and_destroy(&creation, 0, invited, ARRAY_LENGTH(invited));
}

/* Creations with no parent have no order among themselves. */
static void create_in_different_orders(void)
{
	struct creation creations[3];

	for (size_t i = 0; i < ARRAY_LENGTH(creations); i++) {
		size_t which = (i + task.id) % ARRAY_LENGTH(creations);

		creations[which] = creation_on(task.context, invited, ARRAY_LENGTH(invited));
		start_list(&creations[which], PAMI_GEOMETRY_NULL, 10 + which, 0, invited,
			   ARRAY_LENGTH(invited));
	}
	for (size_t i = 0; i < ARRAY_LENGTH(creations); i++) {
		ADVANCE_UNTIL(creations[i].done);
		use_and_destroy(&creations[i], 0, invited, ARRAY_LENGTH(invited));
	}
}

static void *exercise_in_thread(void *team)
{
	exercise(team);
	team_close(team);
	return NULL;
}

/* A thread for each of this task's members. One call destroys the geometry for all of them. */
static void use_with_threads(struct creation *creation, const pami_endpoint_t *members, size_t size)
{
	struct team teams[NR_CONTEXTS];
	pthread_t threads[NR_CONTEXTS];
	size_t count = 0;

	await_creation(creation);
	for (size_t offset = 0; offset < NR_CONTEXTS; offset++)
		count += team_open(&teams[count], creation->geometry, offset, members, size, size);
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, exercise_in_thread, &teams[i]), 0);
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
	team_destroy(&teams[0]);
}

/* The members are each task's contexts in turn. */
static void use_all_contexts(void)
{
	struct creation creation = creation_on(task.contexts[1], invited, ARRAY_LENGTH(invited));
	pami_endpoint_t members[ARRAY_LENGTH(invited) * NR_CONTEXTS];

	for (size_t i = 0; i < ARRAY_LENGTH(members); i++)
		members[i] = endpoint_of(invited[i / NR_CONTEXTS], i % NR_CONTEXTS);
	start_list(&creation, PAMI_GEOMETRY_NULL, 7, PAMI_ALL_CONTEXTS, invited,
		   ARRAY_LENGTH(invited));
	use_with_threads(&creation, members, ARRAY_LENGTH(members));
}

static void use_random_endpoints(void)
{
	size_t total = task.nr_tasks * NR_CONTEXTS, size = 1 + rng_below(&common, total);
	struct creation creation = { .context = task.context };
	pami_endpoint_t members[MAX_MEMBERS] = { 0 };

	for (size_t i = 0; i < total; i++) {
		size_t other = rng_below(&common, i + 1);

		members[i] = members[other];
		members[other] = endpoint_of(i / NR_CONTEXTS, i % NR_CONTEXTS);
	}
	for (size_t i = 0; i < size; i++) {
		pami_task_t owner;
		size_t offset;

		CHECK_OK(PAMI_Endpoint_query(members[i], &owner, &offset));
		creation.member |= owner == task.id;
	}
	if (!creation.member)
		return;
	CHECK_OK(PAMI_Geometry_create_endpointlist(task.client, NULL, 0, &creation.geometry, 8,
						   members, size, task.context, created,
						   &creation));
	use_with_threads(&creation, members, size);
}

JOB_TEST(handlers_threads_and_endpoints, 3)
{
	task_start(NR_CONTEXTS);
	common = rng_for(0);
	create_in_a_handler();
	create_in_different_orders();
	use_all_contexts();
	for (size_t i = 0; i < 2 + scaled(10); i++)
		use_random_endpoints();
	task_finish();
}

JOB_TEST_MAIN
