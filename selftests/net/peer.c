// SPDX-License-Identifier: MIT
/* A task on another node stops, or is killed. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

static size_t arrived;

static size_t copied_bytes(void)
{
	return task_attribute(PAMIX_CLIENT_LINK_COPIED_BYTES).intval;
}

/* How often the guest's Soft-RoCE has been told that a receiver was not ready. */
static long nr_not_ready(void)
{
	char line[32] = "0";
	FILE *file;

	if (!getenv("MU_VM_SHARED"))
		return 0;
	file = fopen("/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_rnr_err", "r");
	CHECK(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtol(line, NULL, 10);
}

static void check_order(pami_context_t context, void *cookie, const void *header,
			size_t header_bytes, const void *data, size_t data_bytes,
			pami_endpoint_t origin, pami_recv_t *recv)
{
	CHECK(pattern_matches(header, header_bytes, arrived));
	arrived++;
}

enum { RUNNING, STOPPED, FLOODED };

/* A child does it, since the other task may be on another machine. */
static void stop_until_flooded(uint64_t *stage)
{
	pid_t receiver = getpid(), child = fork();

	CHECK(child >= 0);
	if (child) {
		CHECK_EQ(waitpid(child, NULL, 0), child);
		return;
	}
	CHECK_EQ(kill(receiver, SIGSTOP), 0);
	usleep(100000);
	mu_l2_store(stage, STOPPED);
	COMPUTE_UNTIL(mu_l2_load(stage) == FLOODED);
	_exit(kill(receiver, SIGCONT));
}

/* A stopped task is not dead, and takes no more than its buffers hold. */
JOB_TEST(credits_stop_the_flood_of_a_stopped_receiver, 2)
{
	enum { COUNT = 3000, BYTES = 256, CREDITS = 256 };
	long not_ready = nr_not_ready();
	size_t before, fenced = 0;
	char message[BYTES];
	uint64_t *stage;

	task_start(1);
	set_handler(task.context, 0, check_order, NULL, NO_HINTS);
	stage = task_shared_words(1);
	if (task.id == 1) {
		stop_until_flooded(stage);
		ADVANCE_UNTIL(arrived == COUNT);
	} else {
		ADVANCE_UNTIL(mu_l2_load(stage) == STOPPED);
		before = copied_bytes();
		for (size_t i = 0; i < COUNT; i++) {
			pattern_fill(message, BYTES, i);
			CHECK_OK(send_header(task.context, 1, 0, message, BYTES));
		}
		CHECK_OK(PAMI_Fence_all(task.context, count_event, &fenced));
		task_linger();
		CHECK(copied_bytes() - before < (size_t)CREDITS * BYTES && !fenced);
		mu_l2_store(stage, FLOODED);
		STEP_UNTIL(step_blocking, fenced);
	}
	task_finish();
	CHECK_EQ(nr_not_ready(), not_ready);
}

static size_t failures, deaths;

static void count_loss(pami_context_t context, void *cookie, pami_result_t result)
{
	if (result == PAMI_SUCCESS && cookie) {
		++*(size_t *)cookie;
		return;
	}
	CHECK_RESULT(result, PAMI_ERROR);
	check_error_says("task 1 has died");
	failures++;
}

static void count_death(pami_context_t context, void *cookie, pami_task_t dead)
{
	CHECK_EQ(dead, 1);
	deaths++;
}

/* Hydra would end the job. So task 1 goes on in a child, and its parent says that all is well. */
static void hide_the_kill_from_the_launcher(void)
{
	static const char finalize[] = "cmd=finalize\n";
	int launcher = (int)strtol(getenv("PMI_FD") ?: "-1", NULL, 10), status;
	pid_t child = strcmp(getenv("PMI_RANK") ?: "", "1") ? 0 : fork();
	char answer[64];

	if (!child)
		return;
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	CHECK_EQ(write(launcher, finalize, strlen(finalize)), strlen(finalize));
	CHECK(read(launcher, answer, sizeof(answer)) > 0);
	exit(0);
}

/* Its child would keep the sockets open, if the library did not close them there. */
JOB_TEST(a_peer_killed_in_mid_transfer_is_named, 3)
{
	static char buffer[8 * MIB];
	size_t done = 0, started = 0, greeted = 0;
	pami_get_simple_t get = { .rma = { 1, .bytes = sizeof(buffer), &done, count_loss } };
	pami_xfer_t barrier = { .cb_done = count_loss };
	uint64_t *words;

	hide_the_kill_from_the_launcher();
	task_start(1);
	set_handler(task.context, 0, count_message, &greeted, NO_HINTS);
	CHECK_OK(PAMIX_Context_on_death(task.context, count_death, NULL));
	words = task_shared_words(2);
	get.addr = (pami_rma_addr_t){ buffer, task_address_in(1, buffer) };
	task_barrier();
	if (task.id == 1) {
		if (!fork()) {
			COMPUTE_UNTIL(mu_l2_load(&words[1]) == 2);
			_exit(0);
		}
		ADVANCE_UNTIL(mu_l2_load(&words[0]) >= 4);
		raise(SIGKILL);
	}
	while (!failures && !deaths) {
		if (PAMI_Get(task.context, &get) != PAMI_SUCCESS)
			break;
		started++;
		mu_l2_store_add(&words[0], 1);
		STEP_UNTIL(step_blocking, done + failures == started);
	}
	STEP_UNTIL(step_blocking, deaths);
	failures = 0;
	barrier.algorithm = task.barrier;
	CHECK_OK(PAMI_Collective(task.context, &barrier));
	CHECK_OK(send_header(task.context, 2 - task.id, 0, NULL, 0));
	STEP_UNTIL(step_blocking, failures && greeted);
	mu_l2_store_add(&words[1], 1);
}

JOB_TEST_MAIN
