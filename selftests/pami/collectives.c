// SPDX-License-Identifier: MIT
/* Barrier, broadcast and allreduce on the world, against a serial fold in member order. */
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum { GUARD_BYTES = 32, GUARD_SEED = 9, MAX_IN_FLIGHT = 12 };

#define FOLD(name, type, expression)							\
	static void name(void *target, void *source, size_t bytes, void *cookie)	\
	{										\
		CHECK(cookie == &task && bytes % sizeof(type) == 0);			\
		for (size_t i = 0; i < bytes / sizeof(type); i++) {			\
			type a = ((type *)target)[i], b = ((type *)source)[i];		\
											\
			((type *)target)[i] = (expression);				\
		}									\
	}

FOLD(max_bytes, uint8_t, a > b ? a : b)
FOLD(min_ints, int32_t, a < b ? a : b)
FOLD(xor_longs, uint64_t, a ^ b)
FOLD(add_floats, float, a + b)
FOLD(add_doubles, double, a + b)

/* Composes maps x -> high * x + low: associative, but in no other order the same. */
FOLD(compose, uint64_t, (a >> 32) * (b >> 32) << 32 | (uint32_t)((b >> 32) * a + b))

/* Numbers of very different sizes, whose sum depends on the order of the additions. */
static double uneven_number(uint32_t bits)
{
	return (double)(int32_t)bits / (1U << bits % 31) / 3;
}

static void fill_floats(void *buffer, size_t bytes, uint64_t seed)
{
	pattern_fill(buffer, bytes, seed);
	for (size_t i = 0; i < bytes / sizeof(float); i++)
		((float *)buffer)[i] = (float)uneven_number(((uint32_t *)buffer)[i]);
}

static void fill_doubles(void *buffer, size_t bytes, uint64_t seed)
{
	pattern_fill(buffer, bytes, seed);
	for (size_t i = 0; i < bytes / sizeof(double); i++)
		((double *)buffer)[i] = uneven_number(((uint64_t *)buffer)[i] >> 32);
}

static pami_data_function user_function = compose;

static const struct reduction {
	const pami_type_t *type;
	size_t size;
	const pami_data_function *function;
	pami_data_function reference;
	void (*fill)(void *buffer, size_t bytes, uint64_t seed);
} reductions[] = {
	{ &PAMI_TYPE_UNSIGNED_LONG_LONG, 8, &user_function, compose, pattern_fill },
	{ &PAMI_TYPE_DOUBLE, 8, &PAMI_DATA_SUM, add_doubles, fill_doubles },
	{ &PAMI_TYPE_FLOAT, 4, &PAMI_DATA_SUM, add_floats, fill_floats },
	{ &PAMI_TYPE_UNSIGNED_CHAR, 1, &PAMI_DATA_MAX, max_bytes, pattern_fill },
	{ &PAMI_TYPE_SIGNED_INT, 4, &PAMI_DATA_MIN, min_ints, pattern_fill },
	{ &PAMI_TYPE_UNSIGNED_LONG_LONG, 8, &PAMI_DATA_BXOR, xor_longs, pattern_fill },
};

enum kind { BARRIER, BROADCAST, ALLREDUCE, ALLREDUCE_IN_PLACE, ALLREDUCE_ALIASED, NR_KINDS };

/* One collective. Every task draws the same. */
struct call {
	enum kind kind;
	pami_task_t root;
	const struct reduction *reduction;
	size_t bytes;
	uint64_t seed;
	char *input, *output, *expected;
	uint64_t arrivals_due; /* of a barrier */
	bool done;
};

static struct rng common;
static uint64_t *arrivals; /* by task: how many barriers it has started */
static bool initiating;

static void check_outcome(pami_context_t context, void *cookie, pami_result_t result)
{
	struct call *call = cookie;

	CHECK_OK(result);
	CHECK(context == task.context && !initiating && !call->done);
	for (pami_task_t id = 0; id < task.nr_tasks; id++)
		CHECK(mu_l2_load(&arrivals[id]) >= call->arrivals_due);
	CHECK(memcmp(call->output, call->expected, call->bytes) == 0);
	CHECK(pattern_matches(call->output + call->bytes, GUARD_BYTES, GUARD_SEED));
	if (call->kind == ALLREDUCE) {
		call->reduction->fill(call->expected, call->bytes, call->seed + task.id);
		CHECK(memcmp(call->input, call->expected, call->bytes) == 0);
	}
	/* The buffers are ours again, whatever the other members are still doing. */
	explicit_bzero(call->input, call->bytes);
	explicit_bzero(call->output, call->bytes);
	free(call->input);
	free(call->output);
	free(call->expected);
	call->done = true;
}

static void prepare_broadcast(struct call *call, pami_xfer_t *xfer)
{
	const struct reduction *reduction = call->reduction;

	pattern_fill(call->expected, call->bytes, call->seed);
	if (task.id == call->root)
		memcpy(call->output, call->expected, call->bytes);
	xfer->algorithm = task.broadcast;
	xfer->cmd.xfer_broadcast = (pami_broadcast_t){ call->root, call->output, *reduction->type,
						       call->bytes / reduction->size };
}

static void prepare_allreduce(struct call *call, pami_xfer_t *xfer)
{
	const struct reduction *reduction = call->reduction;
	pami_allreduce_t *allreduce = &xfer->cmd.xfer_allreduce;

	reduction->fill(call->expected, call->bytes, call->seed);
	for (pami_task_t id = 1; id < task.nr_tasks; id++) {
		reduction->fill(call->input, call->bytes, call->seed + id);
		reduction->reference(call->expected, call->input, call->bytes, &task);
	}
	xfer->algorithm = task.allreduce;
	allreduce->rcvbuf = call->output;
	allreduce->sndbuf = call->kind == ALLREDUCE ? call->input : call->output;
	reduction->fill(allreduce->sndbuf, call->bytes, call->seed + task.id);
	allreduce->rtype = *reduction->type;
	allreduce->rtypecount = call->bytes / reduction->size;
	allreduce->op = *reduction->function;
	allreduce->data_cookie = &task;
	if (call->kind == ALLREDUCE_IN_PLACE) {
		allreduce->sndbuf = PAMI_IN_PLACE;
	} else {
		allreduce->stype = allreduce->rtype;
		allreduce->stypecount = allreduce->rtypecount;
	}
}

static void start_call(struct call *call, enum kind kind, size_t bytes, pami_task_t root)
{
	pami_xfer_t xfer;

	*call = (struct call){ .kind = kind, .root = root, .seed = rng_next(&common) };
	call->reduction = &reductions[rng_below(&common, ARRAY_LENGTH(reductions))];
	call->bytes = kind == BARRIER ? 0 : bytes - bytes % call->reduction->size;
	call->input = allocate(call->bytes);
	call->expected = allocate(call->bytes);
	call->output = allocate(call->bytes + GUARD_BYTES);
	pattern_fill(call->output + call->bytes, GUARD_BYTES, GUARD_SEED);

	/* Fields that do not matter hold garbage, as in real programs. */
	pattern_fill(&xfer, sizeof(xfer), call->seed + task.id);
	xfer.cb_done = check_outcome;
	xfer.cookie = call;
	xfer.algorithm = task.barrier;
	if (kind == BARRIER)
		call->arrivals_due = mu_l2_load_increment(&arrivals[task.id]) + 1;
	else if (kind == BROADCAST)
		prepare_broadcast(call, &xfer);
	else
		prepare_allreduce(call, &xfer);
	initiating = true;
	CHECK_OK(PAMI_Collective(task.context, &xfer));
	initiating = false;
	explicit_bzero(&xfer, sizeof(xfer));
}

static void run_alone(enum kind kind, size_t bytes)
{
	struct call call;

	start_call(&call, kind, bytes, rng_below(&common, task.nr_tasks));
	ADVANCE_UNTIL(call.done);
}

/* Tasks advance at different moments, so that some run well ahead of others. */
static void run_several(struct rng *own, size_t max_bytes)
{
	struct call calls[MAX_IN_FLIGHT];
	size_t count = 1 + rng_below(&common, MAX_IN_FLIGHT);

	for (size_t i = 0; i < count; i++) {
		enum kind kind = rng_below(&common, NR_KINDS);
		pami_task_t root = rng_below(&common, task.nr_tasks);

		start_call(&calls[i], kind, random_size(&common, max_bytes), root);
		if (rng_below(own, 2))
			PAMI_Context_advance(task.context, 1);
	}
	for (size_t i = 0; i < count; i++)
		ADVANCE_UNTIL(calls[i].done);
}

JOB_BODY(collectives)
{
	static const size_t sizes[] = { 0, 8, 48, 56, 64, 72, 4 * KIB, 64 * KIB + 8 };
	struct rng own;

	task_start(1);
	common = rng_for(task.nr_tasks);
	own = rng_for(~task.id);
	arrivals = task_shared_words(task.nr_tasks);
	for (enum kind kind = 0; kind < NR_KINDS; kind++) {
		for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++)
			run_alone(kind, sizes[i]);
		run_alone(kind, scaled(6 * MIB) / task.nr_tasks + scaled(MIB) + 8);
	}
	for (size_t i = 0; i < scaled(1000) / task.nr_tasks; i++)
		run_several(&own, i % 8 ? 256 : 256 * KIB);
	task_finish();
}

#define AMONG(name, nr_tasks)						\
	TEST(name)							\
	{								\
		ASSERT_EQ(0, job_run("collectives", nr_tasks, NULL));	\
	}

AMONG(one_task, 1)
AMONG(two_tasks, 2)
AMONG(three_tasks, 3)
AMONG(five_tasks, 5)
AMONG(eight_tasks, 8)

/* A root that never waits for the others must not overwrite what they have yet to read. */
JOB_TEST(a_root_runs_far_ahead, 3)
{
	enum { COUNT = 500 };
	static struct call calls[COUNT];
	uint64_t *ahead;

	task_start(1);
	arrivals = task_shared_words(task.nr_tasks);
	ahead = task_shared_words(1);
	if (task.id != 0)
		COMPUTE_UNTIL(mu_l2_load(ahead));
	for (size_t i = 0; i < COUNT; i++) {
		start_call(&calls[i], BROADCAST, i % 50 ? 8 : 20 * KIB, 0);
		PAMI_Context_advance(task.context, 1);
	}
	mu_l2_store(ahead, 1);
	for (size_t i = 0; i < COUNT; i++)
		ADVANCE_UNTIL(calls[i].done);
	task_finish();
}

TEST(the_world_lists_its_algorithms)
{
	static const pami_xfer_type_t types[] = { PAMI_XFER_BARRIER, PAMI_XFER_BROADCAST,
						  PAMI_XFER_ALLREDUCE };
	pami_geometry_t world;

	task_start(1);
	CHECK_OK(PAMI_Geometry_world(task.client, &world));
	for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
		pami_algorithm_t algorithm;
		pami_metadata_t metadata;
		size_t counts[2];

		CHECK_OK(PAMI_Geometry_algorithms_num(world, types[i], counts));
		EXPECT_GE(counts[0], 1);
		CHECK_OK(PAMI_Geometry_algorithms_query(world, types[i], &algorithm, &metadata, 1,
							NULL, NULL, 0));
		EXPECT_EQ(first_algorithm(task.client, types[i]), algorithm);
		EXPECT_EQ(0, strncmp(metadata.name, "I0:", 3));
	}
	task_finish();
}

JOB_TEST_MAIN
