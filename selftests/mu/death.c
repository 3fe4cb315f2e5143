// SPDX-License-Identifier: MIT
/*
 * Task 1 of three is killed at the worst moments. What waits for it fails and names it, and the
 * others talk on. A fault on its source buffer stops it between reserving and publishing a slot.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "lib/mu/shm/node_lock.h"
#include "lib/pami/core/context.h"
#include "selftests/support/job.h"
#include "selftests/support/traffic.h"
#include "selftests/support/waiting.h"

enum { VICTIM = 1, NR_TASKS = 3, NR_SURVIVORS = 2 };
enum { NOTE = NR_TRAFFIC_DISPATCHES, BULK };
enum { POISED, READY, DIED, CHILD, SERVED, FINISHED, NR_SIGNALS };

#define BULK_BYTES (4 * MIB)
#define HOLE	   (3 * MIB) /* the victim cannot read its buffer from here on */

static char buffer[BULK_BYTES] __attribute__((aligned(65536)));
static char *buffers[NR_TASKS];
static uint64_t *signals;
static struct traffic *traffic;
static void (*step)(void);
static size_t notes, deaths, failures;
static int torn_fifo = -1; /* of task 0 */

static void await_signal(int which, uint64_t least)
{
	while (mu_l2_load(&signals[which]) < least)
		usleep(1000);
}

static _Noreturn void die(void)
{
	mu_l2_store(&signals[DIED], 1);
	kill(getpid(), SIGKILL);
	abort();
}

/* Makes sure that the test is of what it claims to be. */
static void die_of_fault(int number)
{
	struct context *context = task.context;
	struct mu_fifo fifo;
	union mu_label label;

	CHECK(torn_fifo >= 0);
	fifo = mu_fifo_at(mu_peer_find(&context->unit, 0)->pages, torn_fifo);
	CHECK(mu_ring_occupied(fifo.ring));
	CHECK(!mu_fifo_peek(&fifo, mu_position_of(&fifo.ring->tail).slot - 1, &label));
	die();
}

static void check_promptness(void)
{
	CHECK(mu_l2_load(&signals[DIED]));
	check_prompt();
}

static void count_death(pami_context_t context, void *cookie, pami_task_t dead)
{
	CHECK(context == task.context);
	CHECK_EQ(dead, VICTIM);
	check_promptness();
	++*(size_t *)cookie;
}

static void count_failure(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_RESULT(result, PAMI_ERROR);
	check_error_says("task 1 has died");
	check_promptness();
	failures++;
}

static void receive_bulk(pami_context_t context, void *cookie, const void *header,
			 size_t header_bytes, const void *data, size_t data_bytes,
			 pami_endpoint_t origin, pami_recv_t *recv)
{
	CHECK(recv);
	recv->addr = buffer;
	recv->local_fn = count_failure;
}

/* The child has all of the victim's files and mappings, and stays until mu-run ends it. */
static void leave_a_child(void)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (!child) {
		sleep(JOB_SECONDS);
		_exit(0);
	}
	mu_l2_store(&signals[CHILD], child);
}

/* The victim has made its last advance when this returns, unless its test makes more. */
static void start(void)
{
	struct sigaction on_fault = { .sa_handler = die_of_fault };

	task_start(1);
	signals = task_shared_words(NR_SIGNALS);
	traffic = traffic_open(0, mixed_messages, NO_HINTS);
	set_handler(task.context, NOTE, count_message, &notes, NO_HINTS);
	set_handler(task.context, BULK, receive_bulk, NULL, NO_HINTS);
	for (pami_task_t id = 0; id < NR_TASKS; id++)
		buffers[id] = task_address_in(id, buffer);
	CHECK_OK(PAMIX_Context_on_death(task.context, count_death, &deaths));
	task_barrier();
	if (getenv("WITH_CHILD"))
		step = task.id ? step_blocking : step_polling;
	else
		step = task.id ? step_epoll : step_blocking;
	if (task.id == VICTIM) {
		if (getenv("WITH_CHILD"))
			leave_a_child();
		CHECK_EQ(mprotect(buffer + HOLE, BULK_BYTES - HOLE, PROT_NONE), 0);
		CHECK_EQ(sigaction(SIGSEGV, &on_fault, NULL), 0);
		mu_l2_store(&signals[POISED], 1);
	}
	await_signal(POISED, 1);
	naps_start(&signals[DIED]);
}

/* The delay lets the survivors fall asleep. */
static void die_when_awaited(void)
{
	await_signal(READY, NR_SURVIVORS);
	usleep(20000);
	die();
}

static void survive(size_t due_failures)
{
	size_t count = 40, fenced = 0, late = 0;
	pami_task_t partner = 2 - task.id;

	mu_l2_store_add(&signals[READY], 1);
	STEP_UNTIL(step, deaths && failures >= due_failures);
	if (getenv("WITH_CHILD"))
		CHECK_EQ(kill((pid_t)mu_l2_load(&signals[CHILD]), 0), 0);
	CHECK_RESULT(send_header(task.context, VICTIM, NOTE, NULL, 0), PAMI_ERROR);
	check_error_says("task 1 has died");

	traffic_send(traffic, partner, count);
	CHECK_OK(PAMI_Fence_endpoint(task.context, count_event, &fenced, partner));
	STEP_UNTIL(step, fenced && traffic->received == count);
	traffic_close(traffic, count);
	mu_l2_store_add(&signals[FINISHED], 1);
	ADVANCE_UNTIL(mu_l2_load(&signals[FINISHED]) == NR_SURVIVORS);

	/* The death has been reported once, and that is all. */
	CHECK_OK(PAMIX_Context_on_death(task.context, count_death, &late));
	task_linger();
	CHECK_EQ(deaths + late, 1);
	CHECK_EQ(failures, due_failures);
	naps_stop();
	task_stop();
	job_vouch();
}

#define DEATH_TEST(name, settings)				\
	TEST(name)						\
	{							\
		ASSERT_TRUE(job_outlives_one(#name, NR_TASKS, settings));	\
	}							\
	TEST(name##_leaving_a_child)				\
	{							\
		ASSERT_TRUE(job_outlives_one(#name, NR_TASKS, settings " WITH_CHILD=1"));	\
	}							\
	JOB_BODY(name)

static void send_from(char *data, size_t bytes, pami_task_t dest, size_t dispatch,
		      pami_send_event_t events)
{
	pami_send_t send = {
		.send = { .data = { data, bytes }, .dispatch = dispatch, .dest = dest },
		.events = events,
	};

	CHECK_OK(PAMI_Send(task.context, &send));
}

static void get_from(pami_task_t dest, size_t bytes, pami_event_function done_fn, void *cookie)
{
	pami_get_simple_t get = {
		.rma = { .dest = dest, .bytes = bytes, .cookie = cookie, .done_fn = done_fn },
		.addr = { buffer, buffers[dest] },
	};

	CHECK_OK(PAMI_Get(task.context, &get));
}

static void put_from(char *data, size_t bytes, pami_task_t dest)
{
	pami_put_simple_t put = {
		.rma = { .dest = dest, .bytes = bytes },
		.addr = { data, buffers[dest] },
		.put.rdone_fn = count_failure,
	};

	CHECK_OK(PAMI_Put(task.context, &put));
}

static void start_barrier(pami_event_function done_fn, void *cookie)
{
	pami_xfer_t barrier = { .cb_done = done_fn, .cookie = cookie, .algorithm = task.barrier };

	CHECK_OK(PAMI_Collective(task.context, &barrier));
}

static void tear_message(int fifo, size_t whole_messages)
{
	start();
	if (task.id == VICTIM) {
		for (size_t i = 0; i < whole_messages; i++)
			CHECK_OK(send_header(task.context, 0, NOTE, &i, sizeof(i)));
		torn_fifo = fifo;
		send_from(buffer + HOLE - 500, 1000, 0, NOTE, (pami_send_event_t){ 0 });
		abort();
	}
	survive(0);
	CHECK_EQ(notes, task.id ? 0 : whole_messages);
}

DEATH_TEST(killed_with_a_reception_slot_unpublished, "")
{
	tear_message(MU_FIFO_RECEPTION, 3);
}

DEATH_TEST(killed_with_a_lane_slot_unpublished, "")
{
	tear_message(MU_FIFO_LANE, 100);
}

/* Task 0 does not advance until task 2 has been served, so its engine must step over the slot. */
DEATH_TEST(killed_with_a_service_slot_unpublished, "")
{
	size_t got = 0;

	start();
	if (task.id == VICTIM) {
		torn_fifo = MU_FIFO_SERVICE;
		put_from(buffer + HOLE - 500, 1000, 0);
		abort();
	}
	await_signal(DIED, 1);
	if (task.id) {
		get_from(0, 8, count_event, &got);
		STEP_UNTIL(step, got);
		check_promptness();
		mu_l2_store(&signals[SERVED], 1);
	}
	COMPUTE_UNTIL(mu_l2_load(&signals[SERVED]));
	survive(0);
}

/* Without an engine, since that thread blocks the fault's signal. */
DEATH_TEST(killed_in_mid_stream, "SOFTMU_ENGINE=off")
{
	start();
	if (task.id == VICTIM) {
		torn_fifo = MU_FIFO_SERVICE;
		pattern_fill(buffer, MIB, 7);
		send_from(buffer, BULK_BYTES, 0, BULK, (pami_send_event_t){ 0 });
		ADVANCE_UNTIL(false);
	}
	survive(task.id ? 0 : 1);
	CHECK(task.id || pattern_matches(buffer, MIB, 7));
}

DEATH_TEST(killed_holding_the_nodes_lock, "")
{
	uint64_t *words;

	start();
	if (task.id == VICTIM) {
		mu_node_lock();
		mu_l2_store(&signals[POISED], 2);
		die_when_awaited();
	}
	await_signal(POISED, 2);
	mu_l2_store_add(&signals[READY], 1);
	CHECK_OK(PAMIX_L2_alloc(task.client, "after the death", 1, &words));
	check_promptness();
	CHECK_OK(PAMIX_L2_free(task.client, words));
	survive(0);
}

/* The barrier that it has entered completes, and no later one does. */
DEATH_TEST(killed_in_a_barrier, "")
{
	size_t passed = 0;

	start();
	start_barrier(count_event, &passed);
	if (task.id == VICTIM)
		die_when_awaited();
	start_barrier(count_failure, NULL);
	start_barrier(count_failure, NULL);
	survive(2);
	CHECK_EQ(passed, 1);
}

/* Tasks that yield would move long transfers by the doorbell, and those would not wait. */
DEATH_TEST(killed_while_every_kind_of_operation_waits, "SOFTMU_ENGINE=off SOFTMU_YIELD=off")
{
	uint64_t one = 1, old;
	pami_rmw_t rmw = {
		.dest = VICTIM,
		.done_fn = count_failure,
		.local = &old,
		.value = &one,
		.operation = PAMI_ATOMIC_FETCH_ADD,
		.type = PAMI_TYPE_UNSIGNED_LONG,
	};

	start();
	if (task.id == VICTIM)
		die_when_awaited();
	rmw.remote = buffers[VICTIM];
	CHECK_OK(PAMI_Rmw(task.context, &rmw));
	get_from(VICTIM, 8, count_failure, NULL);
	put_from(buffer, 8, VICTIM);
	/* More than the FIFO holds, so it waits for room. */
	put_from(buffer, MIB, VICTIM);
	send_from(buffer, 8, VICTIM, NOTE, (pami_send_event_t){ .remote_fn = count_failure });
	send_from(buffer, MIB, VICTIM, BULK, (pami_send_event_t){ .local_fn = count_failure });
	CHECK_OK(PAMI_Fence_endpoint(task.context, count_failure, NULL, VICTIM));
	CHECK_OK(PAMI_Fence_all(task.context, count_failure, NULL));
	survive(8);
}

static void send_again(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_OK(result);
	if (!failures)
		send_from(buffer, 8, task.id, NOTE, (pami_send_event_t){ .local_fn = send_again });
}

/* A callback is due in every round, so the context is never at rest as a whole. */
TEST(a_busy_context_still_fails_what_waits_for_the_dead)
{
	ASSERT_TRUE(job_outlives_one("busy", NR_TASKS, "SOFTMU_ENGINE=off"));
}

JOB_BODY(busy)
{
	start();
	if (task.id == VICTIM)
		die_when_awaited();
	get_from(VICTIM, 8, count_failure, NULL);
	send_again(task.context, NULL, PAMI_SUCCESS);
	survive(1);
}

static bool is_stopped(pid_t pid)
{
	char path[64], text[256] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "r");
	CHECK(file && fgets(text, sizeof(text), file));
	fclose(file);
	return strstr(text, ") T ");
}

/* It stays stopped for longer than its peers take to find a death. */
JOB_TEST(a_stopped_task_is_not_dead, NR_TASKS)
{
	size_t done = 0;

	start();
	if (task.id == VICTIM) {
		CHECK_EQ(mprotect(buffer, BULK_BYTES, PROT_READ | PROT_WRITE), 0);
		CHECK_EQ(raise(SIGSTOP), 0);
	} else {
		pid_t victim = (pid_t)mu_node.status->tasks[VICTIM].pid;
		double end;

		COMPUTE_UNTIL(is_stopped(victim));
		send_from(buffer, 8, VICTIM, NOTE, (pami_send_event_t){ &done, NULL, count_event });
		for (end = seconds_now() + (soaking() ? 5 : 0.6); seconds_now() < end;)
			PAMIX_Context_wait(task.context, 0.1);
		CHECK_EQ(done, 0);
		if (mu_l2_load_increment(&signals[READY]))
			CHECK_EQ(kill(victim, SIGCONT), 0);
		STEP_UNTIL(step, done);
	}
	traffic_close(traffic, 0);
	naps_stop();
	task_finish();
	CHECK_EQ(deaths, 0);
}

JOB_TEST_MAIN
