// SPDX-License-Identifier: MIT
/* An idle advance yields when tasks outnumber their CPUs, and only then. */
#include <sched.h>
#include <sys/syscall.h>

#include "selftests/support/job.h"
#include "selftests/support/syscall_counter.h"
#include "selftests/support/task.h"

enum { IDLE_POLLS = 1000 };

/* The jobs that this test starts inherit the one CPU. */
static void keep_to_one_cpu(void)
{
	int cpu = sched_getcpu();
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	CHECK_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
}

static void poll_idly(void)
{
	bool oversubscribed = task_attribute(PAMIX_CLIENT_CROWDED).intval;
	size_t before = syscalls_made(), yields = 0;

	for (size_t i = 0; i < IDLE_POLLS && !yields; i++) {
		PAMI_Context_advance(task.context, 1);
		yields += syscalls_made() > before && last_syscall() == SYS_sched_yield;
	}
	CHECK_EQ(yields, oversubscribed);
}

static void check_yielding(bool expected)
{
	task_start(1);
	CHECK_EQ(task_attribute(PAMIX_CLIENT_CROWDED).intval != 0, expected);
	run_counting_syscalls(poll_idly);
}

JOB_BODY(never_yields)
{
	check_yielding(false);
	task_finish();
}

JOB_BODY(yields)
{
	check_yielding(true);
	task_finish();
}

/* The waits do not yield by themselves. Were the library not to, each would take a time slice. */
JOB_BODY(barriers)
{
	size_t done = 0;
	pami_xfer_t barrier = { .cb_done = count_event, .cookie = &done };

	check_yielding(true);
	barrier.algorithm = task.barrier;
	for (size_t i = 0; i < scaled(16000); i++) {
		CHECK_OK(PAMI_Collective(task.context, &barrier));
		while (done == i)
			PAMI_Context_advance(task.context, 1);
	}
	task_finish();
}

TEST(eight_tasks_on_one_cpu_yield_and_finish_many_barriers)
{
	keep_to_one_cpu();
	ASSERT_EQ(0, job_run("barriers", 8, "SOFTMU_YIELD=auto"));
}

TEST(a_task_with_a_cpu_to_itself_does_not_yield)
{
	keep_to_one_cpu();
	ASSERT_EQ(0, job_run("never_yields", 1, "SOFTMU_YIELD=auto"));
}

TEST(the_setting_overrules_the_count)
{
	keep_to_one_cpu();
	EXPECT_EQ(0, job_run("never_yields", 2, "SOFTMU_YIELD=off"));
	EXPECT_EQ(0, job_run("yields", 1, "SOFTMU_YIELD=on"));
}

JOB_TEST_MAIN
