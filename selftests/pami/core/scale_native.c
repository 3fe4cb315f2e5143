// SPDX-License-Identifier: MIT
/* Jobs too large for the guest: 256 tasks, and hundreds of full destinations. */
#include <softmu/layout.h>
#include <sys/mman.h>

#include "selftests/support/job.h"
#include "selftests/support/traffic.h"
#include "selftests/support/usage.h"

#define EMBEDDED "SOFTMU_BACKING=embedded"
#define CONTEXT_BYTES_MAX (2 * MIB)

/* Each task talks to all on its last context. Task 0 then prints the job's size to a given file. */
static void talk_and_measure(size_t nr_contexts)
{
	size_t last = nr_contexts - 1;
	struct traffic *traffic;

	task_start(nr_contexts);
	traffic = traffic_open(last, small_messages, NO_HINTS);
	for (size_t i = 0; i < task.nr_tasks; i++)
		traffic_send(traffic, endpoint_of((task.id + i) % task.nr_tasks, last), 2);
	traffic_close(traffic, 2 * task.nr_tasks);
	task_barrier();
	if (task.id == 0) {
		FILE *report = fopen(getenv("SELFTEST_REPORT") ?: "", "we");

		CHECK(report && fprintf(report, "%zu", memfd_bytes("softmu-job")) > 0 &&
		      !fclose(report));
	}
	task_finish();
}

JOB_BODY(one_context)
{
	talk_and_measure(1);
}

JOB_BODY(two_contexts)
{
	talk_and_measure(2);
}

static size_t bytes_per_task(const char *body, unsigned int nr_tasks)
{
	int report = memfd_create("report", MFD_CLOEXEC);
	char environment[128], figure[32] = "";

	snprintf(environment, sizeof(environment), EMBEDDED " SELFTEST_REPORT=/proc/%d/fd/%d",
		 getpid(), report);
	CHECK_EQ(job_run(body, nr_tasks, environment), 0);
	CHECK(pread(report, figure, sizeof(figure) - 1, 0) > 0);
	close(report);
	return strtoull(figure, NULL, 10) / nr_tasks;
}

TEST(a_context_takes_no_more_memory_among_256_tasks_than_among_16)
{
	size_t among_few = bytes_per_task("one_context", 16);
	size_t among_many = bytes_per_task("one_context", 256);
	size_t added_among_few = bytes_per_task("two_contexts", 16) - among_few;
	size_t added_among_many = bytes_per_task("two_contexts", 256) - among_many;

	printf("# KiB a task: %zu of 16, %zu of 256; for a second context: %zu, %zu\n",
	       among_few / KIB, among_many / KIB, added_among_few / KIB, added_among_many / KIB);
	/* The job's fixed pages weigh more on few tasks. */
	EXPECT_LE(among_many, among_few);
	EXPECT_LE(among_few, CONTEXT_BYTES_MAX);
	EXPECT_EQ(added_among_few, added_among_many);
	EXPECT_LE(added_among_many, CONTEXT_BYTES_MAX);
	EXPECT_GT(added_among_many, 0);
}

enum { PROBE = NR_TRAFFIC_DISPATCHES, NR_PAUSED = 9, PER_DESTINATION = 40 };

_Static_assert(NR_PAUSED *MAX_CONTEXTS > MU_INJECTION_SLOTS, "more than a descriptor each");

static struct message_sizes bulky_messages(struct rng *rng, size_t sequence)
{
	return (struct message_sizes){ 8, 7 * KIB };
}

static void block_destinations(struct traffic *traffic)
{
	for (size_t i = 0; i < NR_PAUSED * MAX_CONTEXTS; i++) {
		pami_endpoint_t dest = endpoint_of(2 + i / MAX_CONTEXTS, i % MAX_CONTEXTS);

		traffic_send(traffic, dest, PER_DESTINATION);
		CHECK_RESULT(send_header(task.context, dest, PROBE, NULL, 0), PAMI_EAGAIN);
	}
}

/* Task 0 fills every context of tasks 2 and up, and must still get through to task 1. */
JOB_TEST(hundreds_of_full_destinations_hold_up_nobody_else, 2 + NR_PAUSED)
{
	pami_dispatch_hint_t no_queue = { .queue_immediate = PAMI_HINT_DISABLE };
	struct traffic *traffic[MAX_CONTEXTS];
	size_t nr_contexts;
	uint64_t *resume;

	task_start(0);
	nr_contexts = task.id < 2 ? 1 : MAX_CONTEXTS;
	task_create_contexts(nr_contexts);
	for (size_t i = 0; i < nr_contexts; i++)
		traffic[i] = traffic_open(i, bulky_messages, NO_HINTS);
	set_handler(task.context, PROBE, count_message, NULL, no_queue);
	resume = task_shared_words(1);
	if (task.id == 0) {
		block_destinations(traffic[0]);
		traffic_send(traffic[0], 1, PER_DESTINATION);
	} else if (task.id == 1) {
		traffic_wait(traffic[0], PER_DESTINATION);
		mu_l2_store(resume, 1);
	} else {
		COMPUTE_UNTIL(mu_l2_load(resume));
	}
	for (size_t i = 0; i < nr_contexts; i++)
		traffic_close(traffic[i], task.id ? PER_DESTINATION : 0);
	task_finish();
}

JOB_TEST_MAIN
