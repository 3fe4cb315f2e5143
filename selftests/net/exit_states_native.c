// SPDX-License-Identifier: MIT
/* How a task has ended, as told to one that never talked to it. Tasks 2 and 3 share a node. */
#include <signal.h>
#include <unistd.h>

#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

enum { NR_TASKS = 4 };

static uint64_t *pids, *finished;
static size_t greeted;

static void start_apart(void)
{
	task_start(0);
	pids = task_shared_words(NR_TASKS);
	finished = task_shared_words(1);
	task_create_contexts(1);
	set_handler(task.context, 0, count_message, &greeted, NO_HINTS);
	mu_l2_store(&pids[task.id], getpid());
}

static void outlast(pami_task_t other)
{
	COMPUTE_UNTIL(mu_l2_load(&pids[other]) && kill((pid_t)mu_l2_load(&pids[other]), 0));
}

static void check_exit_state(pami_task_t other, pami_result_t state, const char *words)
{
	outlast(other);
	ADVANCE_UNTIL(PAMIX_Task_check(task.context, other));
	CHECK_RESULT(PAMIX_Task_check(task.context, other), state);
	check_error_says(words);
}

/* A survivor that has failed a check never says that it has finished. */
static void finish_after_task_0(void)
{
	if (task.id == 0)
		mu_l2_store(finished, 1);
	COMPUTE_UNTIL(mu_l2_load(finished));
}

JOB_BODY(one_exits)
{
	start_apart();
	if (task.id == 3)
		return;
	if (task.id == 0)
		check_exit_state(3, PAMI_SHUTDOWN, "task 3 has exited");
	finish_after_task_0();
}

JOB_BODY(one_is_killed)
{
	start_apart();
	if (task.id == 3)
		raise(SIGKILL);
	if (task.id == 0)
		check_exit_state(3, PAMI_ERROR, "task 3 has died");
	finish_after_task_0();
	job_vouch();
}

TEST(a_neighbour_tells_an_exit_from_a_death)
{
	setenv("SELFTEST_NODES", "2", 1);
	EXPECT_EQ(0, job_run("one_exits", NR_TASKS, NULL));
	EXPECT_TRUE(job_outlives_one("one_is_killed", NR_TASKS, ""));
}

/* Only tasks 1 and 2 have talked. Task 0 vouches for the second victim too. */
JOB_BODY(a_node_is_killed)
{
	start_apart();
	if (task.id == 2) {
		CHECK_OK(send_header(task.context, 1, 0, NULL, 0));
		ADVANCE_UNTIL(greeted);
	} else if (task.id == 1) {
		ADVANCE_UNTIL(greeted);
		CHECK_OK(send_header(task.context, 2, 0, NULL, 0));
		task_linger();
	}
	if (task.id >= 2)
		raise(SIGKILL);
	if (task.id == 0) {
		outlast(2);
		check_exit_state(3, PAMI_ERROR, "task 3 has died");
		job_vouch();
	}
	finish_after_task_0();
	job_vouch();
}

TEST(a_task_that_goes_with_its_whole_node_has_died)
{
	setenv("SELFTEST_NODES", "2", 1);
	EXPECT_TRUE(job_outlives_one("a_node_is_killed", NR_TASKS, ""));
}

JOB_TEST_MAIN
