// SPDX-License-Identifier: MIT
/* All 22 collectives, with each algorithm, against the models in selftests/support. */
#include "selftests/support/am_collective_model.h"
#include "selftests/support/collective_model.h"
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

enum { POST_BYTES = 48, NR_TEAMS = 3 };

static struct team world;

/* Whether to run a case, of which one in @natively is run natively and fewer in the guest. */
static bool is_drawn(size_t natively)
{
	return soaking() || rng_below(&world.common, 256 * natively) < scaled(256);
}

/* Just below @edge, at it or just above it, in steps that suit one element or another. */
static size_t near(size_t edge)
{
	size_t unit = (size_t[]){ 1, 4, 8, 8, 8, 24 }[rng_below(&world.common, 6)];
	size_t units = edge / unit + rng_below(&world.common, 3);

	return (units ? units - 1 : 0) * unit;
}

static void run_with(pami_xfer_type_t kind, size_t algorithm, size_t bytes)
{
	struct plan plan = plan_of(&world, kind, bytes);

	plan.algorithm = algorithm;
	team_run(&world, plan);
}

/* A case costs about its bytes times the square of the members, so large teams run a sample. */
static void cross_the_edges(pami_xfer_type_t kind, size_t algorithm)
{
	size_t size = world.size;
	const size_t edges[] = {
		0, POST_BYTES / size, POST_BYTES, 8 * KIB / size, 16 * KIB / size,
		64 * KIB / size, 8 * KIB, 16 * KIB, 32 * KIB, 64 * KIB, 128 * KIB,
	};

	run_with(kind, algorithm, near(POST_BYTES));
	for (size_t i = 0; i < ARRAY_LENGTH(edges); i++) {
		for (int round = 0; round < 2; round++) {
			if (is_drawn(1 + size / 8 + edges[i] * size * size / (256 * KIB)))
				run_with(kind, algorithm, near(edges[i]));
		}
	}
}

/* One copy takes plain types and memory that peers map, in all members or in some. */
static void use_mapped_memory(pami_xfer_type_t kind, size_t algorithm)
{
	static const enum memory_kind memories[] = { MAPPED_MEMORY, KEPT_MEMORY, ANY_MEMORY };
	size_t size = world.size;

	for (size_t i = 0; i < 2 * ARRAY_LENGTH(memories); i++) {
		size_t bytes = near(i % 2 ? 65 * KIB : 4 * KIB);
		struct plan plan = plan_of(&world, kind, bytes);

		plan.algorithm = algorithm;
		plan.memory = memories[i / 2];
		plan.plain = true;
		if (!is_drawn(1 + bytes * size * size / (512 * KIB)))
			continue;
		/* The driver maps a buffer only once it has been used a few times. */
		for (int round = plan.memory == KEPT_MEMORY ? 3 : 1; round; round--, plan.seed++)
			team_run(&world, plan);
	}
}

/* Each member goes through the geometries in an order of its own, and waits only at the end. */
static void use_several_geometries(size_t rounds)
{
	static struct call calls[NR_TEAMS][4];
	static struct team teams[NR_TEAMS];
	pami_task_t tasks[MAX_MEMBERS];

	for (size_t i = 0; i < NR_TEAMS; i++) {
		shuffle_tasks(tasks, &world.common);
		team_create(&teams[i], 1 + i, tasks, task.nr_tasks);
	}
	while (rounds--) {
		size_t started[NR_TEAMS] = { 0 }, depth = ARRAY_LENGTH(calls[0]);

		for (size_t left = NR_TEAMS * depth; left;) {
			size_t i = rng_below(&world.own, NR_TEAMS);

			if (started[i] == depth)
				continue;
			call_start(&calls[i][started[i]++], &teams[i],
				   random_plan(&teams[i], scaled(128 * KIB) / world.size));
			left--;
			if (rng_below(&world.own, 2))
				PAMI_Context_advance(task.context, 1);
		}
		for (size_t i = 0; i < NR_TEAMS * depth; i++)
			call_wait(&calls[i / depth][i % depth]);
	}
	for (size_t i = 0; i < NR_TEAMS; i++)
		team_destroy(&teams[i]);
}

JOB_BODY(every_kind)
{
	size_t effort;

	task_start(1);
	team_open_world(&world);
	for (pami_xfer_type_t kind = 0; kind < NR_CALLED_KINDS; kind++) {
		for (size_t i = 0; i < nr_algorithms(world.geometry, kind); i++) {
			cross_the_edges(kind, i);
			use_mapped_memory(kind, i);
		}
		if (is_drawn(world.size * world.size / 2 + 1))
			team_run(&world, plan_of(&world, kind, near(2 * MIB / world.size)));
	}
	effort = scaled(soaking() ? 20000 : 800) / world.size + 1;
	team_exercise(&world, 2 * effort, 256);
	team_exercise(&world, effort / 2, scaled(256 * KIB) / world.size);
	use_several_geometries(effort / 32 + 1);
	for (size_t i = 0; i <= effort / 32; i++)
		am_run_round(&world, 0, false, step_polling);
	team_close(&world);
	task_finish();
}

#define AMONG(name, nr_tasks)						\
	TEST(name)							\
	{								\
		ASSERT_EQ(0, job_run("every_kind", nr_tasks, NULL));	\
	}

AMONG(one_task, 1)
AMONG(two_tasks, 2)
AMONG(three_tasks, 3)
AMONG(five_tasks, 5)
AMONG(eight_tasks, 8)
AMONG(seventeen_tasks, 17)

/* Task 0 is the root, and the tasks that receive wait until the others have started everything. */
static void run_ahead(pami_xfer_type_t kind, bool root_leads)
{
	size_t count = 16 + scaled(160);
	struct call *calls = allocate(count * sizeof(*calls));
	uint64_t *ahead = task_shared_words(1);
	bool leads = root_leads == (task.id == 0);

	if (!leads)
		COMPUTE_UNTIL(mu_l2_load(ahead) == (root_leads ? 1 : world.size - 1));
	for (size_t i = 0; i < count; i++) {
		struct plan plan = plan_of(&world, kind, i % 16 == 15 ? 20 * KIB : 8UL << i % 5);

		plan.root = 0;
		call_start(&calls[i], &world, plan);
		PAMI_Context_advance(task.context, 1);
	}
	if (leads)
		mu_l2_store_add(ahead, 1);
	for (size_t i = 0; i < count; i++)
		call_wait(&calls[i]);
	free(calls);
}

/* A broadcast takes shares of the stages and a scatter all of one, in each order of six calls. */
static void run_ahead_mixed(void)
{
	uint64_t *ahead = task_shared_words(1);
	struct call calls[6];

	for (uint64_t scatters = 0; scatters < 1 << ARRAY_SIZE(calls); scatters++) {
		task_barrier();
		if (task.id)
			COMPUTE_UNTIL(mu_l2_load(ahead) > scatters);
		for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
			struct plan plan = scatters >> i & 1 ?
						   plan_of(&world, PAMI_XFER_SCATTER, 20 * KIB) :
						   plan_of(&world, PAMI_XFER_BROADCAST, 6 * KIB);

			plan.root = 0;
			call_start(&calls[i], &world, plan);
			PAMI_Context_advance(task.context, 1);
		}
		if (!task.id)
			mu_l2_store_add(ahead, 1);
		for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
			call_wait(&calls[i]);
	}
}

/* A member that never waits for the others must not overwrite what they have yet to read. */
JOB_TEST(senders_run_far_ahead, 3)
{
	task_start(1);
	team_open_world(&world);
	run_ahead(PAMI_XFER_BROADCAST, true);
	run_ahead(PAMI_XFER_SCATTERV, true);
	run_ahead(PAMI_XFER_GATHER, false);
	run_ahead(PAMI_XFER_REDUCE, false);
	run_ahead_mixed();
	team_close(&world);
	task_finish();
}

/* The late member's delay outlasts the others' spinning. A burst makes senders wait for room. */
static void sleep_through(struct team *team, struct plan plan, size_t burst)
{
	static struct call calls[24];
	void (*step)(void) = rng_below(&world.own, 2) ? step_blocking : step_epoll;

	if (rng_below(&world.common, world.size) == world.rank)
		usleep(2000);
	for (size_t i = 0; i < burst; i++, plan.seed++)
		call_start(&calls[i], team, plan);
	for (size_t i = 0; i < burst; i++)
		STEP_UNTIL(step, calls[i].done);
}

JOB_TEST(sleepers_are_woken, 3)
{
	static const size_t sizes[] = { 8, 2 * KIB, 150 * KIB };
	struct team other;

	task_start(1);
	team_open_world(&world);
	team_create(&other, 1, (pami_task_t[]){ 2, 0, 1 }, 3);
	for (pami_xfer_type_t kind = 0; kind < NR_CALLED_KINDS; kind++) {
		sleep_through(&world, plan_of(&world, kind, 8), 1);
		for (size_t i = 0; i < 4 * ARRAY_LENGTH(sizes); i++) {
			struct team *team = i % 2 ? &world : &other;
			struct plan plan = plan_of(team, kind, sizes[i / 4]);

			if (i % 4 == 3) {
				plan.memory = MAPPED_MEMORY;
				plan.plain = true;
			}
			if (is_drawn(1))
				sleep_through(team, plan, i % 4 == 0 && i < 8 ? 24 : 1);
		}
	}
	team_destroy(&other);
	team_close(&world);
	task_finish();
}

static void check_metadata(const pami_metadata_t *metadata, bool has_buffers)
{
	pami_metadata_t demands = *metadata;

	/* The model gives every algorithm any type, size, alignment, aliasing and order. */
	demands.check_correct.values.alldtop = 0;
	demands.check_correct.values.inplace = 0;
	CHECK_EQ(demands.check_correct.bitmask_correct, 0);
	CHECK(!has_buffers || metadata->check_correct.values.inplace);
	CHECK(!has_buffers || metadata->check_correct.values.alldtop);
	CHECK(metadata->range_lo == 0 && metadata->range_hi == SIZE_MAX);
	CHECK(metadata->send_min_align <= 1 && metadata->recv_min_align <= 1);
	CHECK(strncmp(metadata->name, "I0:", 3) == 0);
}

static void check_list(pami_geometry_t geometry, pami_xfer_type_t kind)
{
	static const char *const names[] = { "I0:Adaptive:SHMEM:-", "I0:Staged:SHMEM:-",
					     "I0:Direct:SHMEM:-" };
	bool has_buffers = kind < NR_CALLED_KINDS && kind != PAMI_XFER_BARRIER;
	pami_algorithm_t algorithms[MAX_ALGORITHMS] = { 0 }, found;
	pami_metadata_t *metadata = allocate(MAX_ALGORITHMS * sizeof(*metadata));
	size_t lengths[2];

	CHECK_OK(PAMI_Geometry_algorithms_num(geometry, kind, lengths));
	CHECK_EQ(lengths[0], has_buffers ? ARRAY_LENGTH(names) : 1);
	CHECK_EQ(lengths[1], 0);
	CHECK_OK(PAMI_Geometry_algorithms_query(geometry, kind, NULL, NULL, 0, NULL, NULL, 0));
	for (size_t i = 0; i < lengths[0]; i++) {
		CHECK_OK(PAMI_Geometry_algorithms_query(geometry, kind, algorithms, metadata, i + 1,
							NULL, NULL, 0));
		CHECK(algorithms[i] != PAMI_ALGORITHM_NULL && !algorithms[i + 1]);
		check_metadata(&metadata[i], has_buffers);
		CHECK(!has_buffers || strcmp(metadata[i].name, names[i]) == 0);
		CHECK_OK(PAMIX_Geometry_algorithm(geometry, kind, metadata[i].name, &found));
		CHECK_EQ(found, algorithms[i]);
	}
	CHECK_OK(PAMIX_Geometry_algorithm(geometry, kind, "I0:", &found));
	CHECK_EQ(found, algorithms[0]);
	CHECK_RESULT(PAMIX_Geometry_algorithm(geometry, kind, "SHMEM", &found), PAMI_INVAL);
	CHECK_RESULT(PAMIX_Geometry_algorithm(geometry, kind, "I0:Ring:", &found), PAMI_INVAL);
	free(metadata);
}

TEST(geometries_list_their_algorithms)
{
	struct team alone;

	task_start(1);
	team_create(&alone, 1, &task.id, 1);
	for (pami_xfer_type_t kind = 0; kind < PAMI_XFER_COUNT; kind++) {
		check_list(world_geometry(), kind);
		check_list(alone.geometry, kind);
		EXPECT_NE(first_algorithm(task.client, kind),
			  algorithm_at(alone.geometry, kind, 0));
	}
	team_destroy(&alone);
	task_finish();
}

#define NR_GATHERERS 3

/* Each member's block starts its rcvbuf, where a short block and then a long one are to land. */
static void gather_over_source(pami_xfer_type_t kind, size_t algorithm, size_t root)
{
	size_t counts[] = { 1000, 300 * KIB, 200 * KIB }, places[] = { 0, 1000, 1000 + 300 * KIB };
	pami_xfer_t xfer = { .algorithm = algorithm_at(world_geometry(), kind, algorithm) };
	pami_type_t byte = PAMI_TYPE_BYTE;
	char *all = allocate(places[2] + counts[2]);
	size_t own = counts[task.id];

	pattern_fill(all, own, task.id);
	if (kind == PAMI_XFER_GATHERV)
		xfer.cmd.xfer_gatherv = (pami_gatherv_t){ root, all,  byte,   own,
							  all,	byte, counts, places };
	else
		xfer.cmd.xfer_allgatherv = (pami_allgatherv_t){ all,  byte,   own,   all,
								byte, counts, places };
	task_collective(&xfer);
	for (size_t i = 0; i < NR_GATHERERS && (kind != PAMI_XFER_GATHERV || root == task.id); i++)
		CHECK(pattern_matches(all + places[i], counts[i], i));
	free(all);
}

JOB_TEST(a_gather_may_overwrite_its_source, NR_GATHERERS)
{
	task_start(1);
	for (size_t i = 0; i < nr_algorithms(world_geometry(), PAMI_XFER_GATHERV); i++) {
		gather_over_source(PAMI_XFER_ALLGATHERV, i, 0);
		for (size_t root = 0; root < NR_GATHERERS; root++)
			gather_over_source(PAMI_XFER_GATHERV, i, root);
	}
	task_finish();
}

JOB_TEST_MAIN
