// SPDX-License-Identifier: MIT
/*
 * A member dies, or calls something else than the others. Each case has a geometry to itself, so
 * that one death serves them all. A collective that does succeed must have the right data.
 */
#include <signal.h>

#include "selftests/support/collective_model.h"
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

#define OBITUARY "task 1 has died"

enum { VICTIM = 1, NR_TASKS = 3, NR_SURVIVORS = 2, VICTIM_RANK = 1 };
enum { POISED, READY, FINISHED, NR_SIGNALS };

/* Small and long, each with the victim as the root and with a survivor. */
enum { NR_VARIANTS = 4, NR_CASES = NR_CALLED_KINDS * NR_VARIANTS };

static pami_task_t everybody[] = { 2, VICTIM, 0 }, survivors[] = { 0, 2 };
static struct team teams[NR_CASES];
static struct call calls[NR_CASES];
static uint64_t *signals;
static void (*step)(void);
static size_t failures;

static void start(void)
{
	task_start(1);
	signals = task_shared_words(NR_SIGNALS);
	step = task.id ? step_epoll : step_blocking;
}

static void await_signal(int which, uint64_t least)
{
	while (mu_l2_load(&signals[which]) < least)
		usleep(1000);
}

/* The survivors go on once the victim has made its last call, and are asleep when it dies. */
static void doom_the_victim(void)
{
	if (task.id != VICTIM) {
		await_signal(POISED, 1);
		return;
	}
	mu_l2_store(&signals[POISED], 1);
	await_signal(READY, NR_SURVIVORS);
	usleep(20000);
	kill(getpid(), SIGKILL);
	abort();
}

static void let_it_die(void)
{
	mu_l2_store_add(&signals[READY], 1);
}

static void count_failure(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_RESULT(result, PAMI_ERROR);
	check_error_says(OBITUARY);
	failures++;
}

static void count_any_end(pami_context_t context, void *cookie, pami_result_t result)
{
	if (result != PAMI_SUCCESS)
		check_error_says(OBITUARY);
	++*(size_t *)cookie;
}

/* The survivors can still make a geometry of their own, and use it. */
static void survive(void)
{
	struct team team;

	team_create(&team, 1000, survivors, NR_SURVIVORS);
	team_exercise(&team, 20, 4 * KIB);
	team_destroy(&team);
	mu_l2_store_add(&signals[FINISHED], 1);
	ADVANCE_UNTIL(mu_l2_load(&signals[FINISHED]) == NR_SURVIVORS);
	task_stop();
	job_vouch();
}

#define DEATH_TEST(name)				\
	TEST(name)					\
	{						\
		ASSERT_TRUE(job_outlives_one(#name, NR_TASKS, ""));	\
	}						\
	JOB_BODY(name)

static bool needs_victim(const struct plan *plan, size_t rank)
{
	switch (plan->kind) {
	case PAMI_XFER_BROADCAST:
	case PAMI_XFER_SCATTER ... PAMI_XFER_SCATTERV_INT:
		return plan->root == VICTIM_RANK;
	case PAMI_XFER_REDUCE:
	case PAMI_XFER_GATHER ... PAMI_XFER_GATHERV_INT:
		return plan->root == rank;
	case PAMI_XFER_SCAN:
		return rank > VICTIM_RANK;
	default:
		return true;
	}
}

static void create_teams(void)
{
	for (size_t i = 0; i < NR_CASES; i++) {
		team_create(&teams[i], 1 + i, everybody, NR_TASKS);
		teams[i].error = OBITUARY;
	}
	task_barrier();
}

static void start_cases(void)
{
	for (size_t i = 0; i < NR_CASES; i++) {
		size_t bytes = i & 2 ? 66 * KIB + scaled(256 * KIB) : 8;
		struct plan plan = plan_of(&teams[i], i / NR_VARIANTS, bytes);

		plan.root = i & 1 ? VICTIM_RANK : 0;
		plan.even = true;
		if (i & 2 && rng_below(&teams[i].common, 2)) {
			plan.memory = MAPPED_MEMORY;
			plan.plain = true;
		}
		call_start(&calls[i], &teams[i], plan);
	}
}

/* Whatever became of its collective, a geometry fails the next barrier, and can be destroyed. */
static void finish_cases(bool victim_called)
{
	size_t destroyed = 0;

	let_it_die();
	for (size_t i = 0; i < NR_CASES; i++) {
		STEP_UNTIL(step, calls[i].done);
		if (!victim_called && needs_victim(&calls[i].plan, teams[i].rank))
			CHECK_EQ(calls[i].result, PAMI_ERROR);
	}
	for (size_t i = 0; i < NR_CASES; i++)
		call_start(&calls[i], &teams[i], plan_of(&teams[i], PAMI_XFER_BARRIER, 0));
	for (size_t i = 0; i < NR_CASES; i++) {
		STEP_UNTIL(step, calls[i].done);
		CHECK_EQ(calls[i].result, PAMI_ERROR);
		team_close(&teams[i]);
		CHECK_OK(PAMI_Geometry_destroy(task.client, &teams[i].geometry, task.context,
					       count_any_end, &destroyed));
	}
	STEP_UNTIL(step, destroyed == NR_CASES);
	survive();
}

DEATH_TEST(killed_before_each_collective)
{
	start();
	create_teams();
	doom_the_victim();
	start_cases();
	finish_cases(false);
}

/* The victim offers what it can without the others, and never takes what they offer. */
DEATH_TEST(killed_during_each_collective)
{
	start();
	create_teams();
	if (task.id == VICTIM) {
		start_cases();
		task_linger();
	}
	doom_the_victim();
	start_cases();
	finish_cases(true);
}

static void create(pami_geometry_t *geometry, pami_geometry_t parent, unsigned int id,
		   pami_task_t *tasks, size_t count, pami_event_function fn, void *cookie)
{
	CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, geometry, parent, id, tasks,
					       count, task.context, fn, cookie));
}

/* The victim is the first member of some, the last of others, and only in the parent of one. */
DEATH_TEST(killed_around_creation)
{
	pami_task_t victim_first[] = { VICTIM, 0, 2 }, victim_last[] = { 0, 2, VICTIM };
	static pami_geometry_t geometries[7];
	size_t ended = 0;

	start();
	if (task.id == VICTIM) {
		create(&geometries[0], NULL, 1, victim_first, NR_TASKS, NULL, NULL);
		create(&geometries[1], NULL, 2, victim_last, NR_TASKS, NULL, NULL);
	}
	doom_the_victim();
	create(&geometries[0], NULL, 1, victim_first, NR_TASKS, count_any_end, &ended);
	create(&geometries[1], NULL, 2, victim_last, NR_TASKS, count_any_end, &ended);
	create(&geometries[2], NULL, 3, victim_first, NR_TASKS, count_failure, NULL);
	create(&geometries[3], NULL, 4, victim_last, NR_TASKS, count_failure, NULL);
	create(&geometries[4], world_geometry(), 5, everybody, NR_TASKS, count_failure, NULL);
	create(&geometries[5], world_geometry(), 6, survivors, NR_SURVIVORS, count_failure, NULL);
	let_it_die();
	STEP_UNTIL(step, ended == 2 && failures == 4);
	create(&geometries[6], NULL, 7, everybody, NR_TASKS, count_failure, NULL);
	STEP_UNTIL(step, failures == 5);
	survive();
}

static char source[8 * KIB], landed[sizeof(source)], collected[NR_TASKS * sizeof(source)];
static size_t contributions;

static void contribute(pami_context_t context, void *cookie, const void *header,
		       size_t header_bytes, size_t bytes, pami_endpoint_t origin,
		       pami_geometry_t geometry, pami_recv_t *send)
{
	send->addr = source;
	send->type = PAMI_TYPE_BYTE;
	send->local_fn = origin == task.id ? count_failure : count_any_end;
	send->cookie = &contributions;
}

static void contribute_operand(pami_context_t context, void *cookie, const void *header,
			       size_t header_bytes, size_t bytes, pami_endpoint_t origin,
			       pami_geometry_t geometry, pami_data_function *op, pami_recv_t *send)
{
	contribute(context, cookie, header, header_bytes, bytes, origin, geometry, send);
	*op = PAMI_DATA_BOR;
}

static void take_share(pami_context_t context, void *cookie, const void *header,
		       size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
		       pami_geometry_t geometry, pami_recv_t *recv)
{
	recv->addr = landed;
	recv->type = PAMI_TYPE_BYTE;
	recv->local_fn = origin == task.id ? count_failure : count_any_end;
	recv->cookie = &contributions;
}

/* The four commands begin alike, and this writes a reduce's, which is the longest. */
static void start_as_root(pami_xfer_type_t kind, void *buffer, size_t bytes)
{
	pami_xfer_t xfer = { .cb_done = count_failure };

	xfer.algorithm = first_algorithm(task.client, kind);
	xfer.cmd.xfer_amreduce = (pami_amreduce_t){ kind, .rcvbuf = buffer, PAMI_TYPE_BYTE, bytes };
	CHECK_OK(PAMI_Collective(task.context, &xfer));
}

static void set_handlers(void)
{
	static const pami_dispatch_callback_function handlers[] = {
		{ .ambroadcast = take_share },
		{ .amscatter = take_share },
		{ .amgather = contribute },
		{ .amreduce = contribute_operand },
	};

	for (pami_xfer_type_t kind = PAMI_XFER_AMBROADCAST; kind < PAMI_XFER_COUNT; kind++)
		CHECK_OK(PAMI_AMCollective_dispatch_set(task.context,
							first_algorithm(task.client, kind), kind,
							handlers[kind - PAMI_XFER_AMBROADCAST],
							NULL, (pami_collective_hint_t){ 0 }));
}

/* Each survivor is the root of a gather or a reduce; after the death, of one that sends too. */
DEATH_TEST(killed_before_active_message_collectives)
{
	start();
	set_handlers();
	doom_the_victim();
	start_as_root(task.id ? PAMI_XFER_AMGATHER : PAMI_XFER_AMREDUCE, collected, sizeof(source));
	let_it_die();
	STEP_UNTIL(step, failures == 1 && contributions >= 1);
	start_as_root(task.id ? PAMI_XFER_AMBROADCAST : PAMI_XFER_AMSCATTER, collected,
		      sizeof(source));
	STEP_UNTIL(step, failures == 2 && contributions == 2);
	survive();
}

/* Task 0 is the root. A member that only sends may never learn that something is wrong. */
static const struct mismatch {
	pami_xfer_type_t kinds[2];
	size_t bytes[2];
	bool must_fail[2];
} mismatches[] = {
	{ { PAMI_XFER_ALLREDUCE, PAMI_XFER_ALLREDUCE }, { 8, 16 }, { true, true } },
	{ { PAMI_XFER_ALLREDUCE, PAMI_XFER_ALLREDUCE }, { 8, 100 * KIB }, { true, true } },
	{ { PAMI_XFER_ALLREDUCE, PAMI_XFER_ALLREDUCE }, { 100 * KIB, 200 * KIB }, { true, true } },
	{ { PAMI_XFER_ALLREDUCE, PAMI_XFER_ALLGATHER }, { 8, 8 }, { true, true } },
	{ { PAMI_XFER_BARRIER, PAMI_XFER_ALLREDUCE }, { 0, 8 }, { false, true } },
	{ { PAMI_XFER_ALLGATHER, PAMI_XFER_ALLGATHER }, { KIB, 2 * KIB }, { true, true } },
	{ { PAMI_XFER_ALLTOALL, PAMI_XFER_ALLTOALL }, { 8, KIB }, { true, true } },
	{ { PAMI_XFER_ALLTOALLV, PAMI_XFER_ALLTOALLV }, { KIB, 2 * KIB }, { true, true } },
	{ { PAMI_XFER_ALLTOALLV, PAMI_XFER_ALLTOALLV }, { 0, 100 * KIB }, { true, true } },
	{ { PAMI_XFER_ALLGATHERV, PAMI_XFER_ALLGATHERV }, { 8, KIB }, { true, true } },
	{ { PAMI_XFER_SCATTERV, PAMI_XFER_SCATTERV }, { 8, 100 * KIB }, { false, true } },
	{ { PAMI_XFER_GATHERV, PAMI_XFER_GATHERV }, { 100 * KIB, 8 }, { true, false } },
	{ { PAMI_XFER_ALLTOALL, PAMI_XFER_ALLGATHER }, { KIB, KIB }, { true, true } },
	{ { PAMI_XFER_BROADCAST, PAMI_XFER_BROADCAST }, { 16, 8 }, { false, true } },
	{ { PAMI_XFER_BROADCAST, PAMI_XFER_BROADCAST }, { KIB, 100 * KIB }, { false, true } },
	{ { PAMI_XFER_BROADCAST, PAMI_XFER_SCATTER }, { 8, 8 }, { false, true } },
	{ { PAMI_XFER_SCATTERV, PAMI_XFER_SCATTERV }, { 2 * KIB, KIB }, { false, true } },
	{ { PAMI_XFER_GATHER, PAMI_XFER_GATHER }, { 8, 16 }, { true, false } },
	{ { PAMI_XFER_GATHERV, PAMI_XFER_GATHERV }, { KIB, 2 * KIB }, { true, false } },
	{ { PAMI_XFER_REDUCE, PAMI_XFER_GATHER }, { 8, 8 }, { true, false } },
	{ { PAMI_XFER_SCAN, PAMI_XFER_SCAN }, { 8, 16 }, { false, true } },
};

JOB_TEST(members_that_disagree_get_an_error, 2)
{
	struct team *team = &teams[0];

	task_start(1);
	for (size_t i = 0; i < 3 * ARRAY_LENGTH(mismatches); i++) {
		const struct mismatch *mismatch = &mismatches[i / 3];
		struct plan plan = {
			.kind = mismatch->kinds[task.id],
			.algorithm = i,
			.bytes = mismatch->bytes[task.id],
			.even = true,
			.seed = i,
		};

		team_create(team, 1 + i, (pami_task_t[]){ 0, 1 }, 2);
		team->error = "";
		call_start(&calls[0], team, plan);
		STEP_UNTIL(step_blocking, calls[0].done);
		CHECK(!mismatch->must_fail[task.id] || calls[0].result != PAMI_SUCCESS);
		team_close(team);
	}
	task_finish();
}

JOB_TEST_MAIN
