// SPDX-License-Identifier: MIT
/* Eight tasks on two CPUs: a round costs a few context switches, and a switch no time slice. */
#include <sched.h>
#include <sys/resource.h>

#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

enum { NR_TASKS = 8, NR_CPUS = 2 };

/* A time slice is at least twice as long. */
#define MAX_US_PER_SWITCH 700

static size_t messages;

static void keep_to_two_cpus(void)
{
	cpu_set_t cpus;
	int kept = 0;

	CHECK_EQ(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && ++kept > NR_CPUS)
			CPU_CLR(cpu, &cpus);
	CHECK_EQ(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
}

static uint64_t switches(void)
{
	struct rusage usage;

	CHECK_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static uint64_t cpu_us(void)
{
	return (uint64_t)(seconds_on(CLOCK_THREAD_CPUTIME_ID) * 1e6);
}

/* A message to the neighbour, then a barrier. Only the library gives the CPU away here. */
static void run_rounds(void (*step)(void), size_t rounds)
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

/* Neither figure is wall time, so other load on the machine does not count. */
static void check_cost(const char *name, void (*step)(void))
{
	size_t rounds = soaking() ? 20000 : 50;
	uint64_t switched, used;

	run_rounds(step, 2);
	switched = switches();
	used = cpu_us();
	run_rounds(step, rounds);
	switched = switches() - switched;
	used = task_sum(cpu_us() - used);
	switched = task_sum(switched);
	if (!task.id)
		printf("%s: %.1f switches a task and round, %.1f us each\n", name,
		       (double)switched / NR_TASKS / (double)rounds,
		       (double)used / (double)switched);
	CHECK(used < switched * MAX_US_PER_SWITCH);
	if (timing_is_strict())
		CHECK(switched < 20 * NR_TASKS * rounds);
}

JOB_BODY(rounds)
{
	task_start(1);
	set_handler(task.context, 0, count_message, &messages, NO_HINTS);
	check_cost("polling", step_polling);
	check_cost("blocking", step_blocking);
	task_finish();
}

TEST(waiters_give_way_with_no_tuning)
{
	keep_to_two_cpus();
	ASSERT_EQ(0, job_run("rounds", NR_TASKS, NULL));
}

JOB_TEST_MAIN
