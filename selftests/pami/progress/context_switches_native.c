// SPDX-License-Identifier: MIT
/* Eight tasks on two CPUs: a round costs a few context switches, and a switch no time slice. */
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

enum { NR_TASKS = 8, NR_CPUS = 2 };

static size_t messages;
static void (*step)(void);

/* A message to the neighbour, then a barrier. Only the library gives the CPU away here. */
static void run_rounds(size_t rounds)
{
	static size_t done;
	pami_xfer_t barrier = { .cb_done = count_event,
				.cookie = &done,
				.algorithm = task.barrier };

	for (size_t round = done, end = done + rounds; round < end; round++) {
		CHECK_OK(send_header(task.context, (task.id + 1) % NR_TASKS, 0, NULL, 0));
		while (messages <= round)
			step();
		CHECK_OK(PAMI_Collective(task.context, &barrier));
		while (done <= round)
			step();
	}
}

JOB_BODY(rounds)
{
	task_start(1);
	set_handler(task.context, 0, count_message, &messages, NO_HINTS);
	step = step_polling;
	check_oversubscribed_cost("polling", run_rounds);
	step = step_blocking;
	check_oversubscribed_cost("blocking", run_rounds);
	task_finish();
}

TEST(waiters_give_way_with_no_tuning)
{
	job_keep_to_cpus(NR_CPUS);
	ASSERT_EQ(0, job_run("rounds", NR_TASKS, NULL));
}

JOB_TEST_MAIN
