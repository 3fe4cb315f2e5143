// SPDX-License-Identifier: MIT
/* A task runs out of descriptors before its first message. Over TCP, where a peer takes two. */
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

enum { CALLER, CALLED };

static pami_result_t outcome = PAMI_EAGAIN;
static size_t received, losses;

static unsigned int parameter(const char *name)
{
	return (unsigned int)strtoul(getenv(name) ?: "0", NULL, 10);
}

static void leave_free(unsigned int count, bool is_hard)
{
	struct rlimit files;
	int fd = 0;

	CHECK_EQ(getrlimit(RLIMIT_NOFILE, &files), 0);
	files.rlim_cur = 100;
	files.rlim_max = is_hard ? files.rlim_cur : files.rlim_max;
	CHECK_EQ(setrlimit(RLIMIT_NOFILE, &files), 0);
	while (fd >= 0)
		fd = open("/dev/null", O_RDONLY);
	for (unsigned int i = 1; i <= count; i++)
		CHECK_EQ(close((int)(files.rlim_cur - i)), 0);
}

static void check_cause(void)
{
	check_error_says(parameter("POOR") == CALLER ?
				 "task 0 is at its hard limit of 100 open files" :
				 "task 1 is at its hard limit of 100 open files");
}

static void note_loss(pami_context_t context, void *count, pami_task_t lost)
{
	check_cause();
	++*(size_t *)count;
}

static void note_outcome(pami_context_t context, void *cookie, pami_result_t result)
{
	if (result != PAMI_SUCCESS)
		check_cause();
	outcome = result;
}

JOB_BODY(first_message)
{
	pami_send_t send = { .send.dest = CALLED, .events.remote_fn = note_outcome };
	uint64_t *ready, *finished;

	task_start(0);
	ready = task_shared_words(1);
	finished = task_shared_words(1);
	task_create_contexts(1);
	set_handler(task.context, 0, count_message, &received, NO_HINTS);
	if (task.id == parameter("POOR"))
		leave_free(parameter("FREE"), parameter("HARD"));
	mu_l2_store_add(ready, 1);
	COMPUTE_UNTIL(mu_l2_load(ready) == 2);
	if (task.id == CALLER) {
		CHECK_OK(PAMI_Send(task.context, &send));
		STEP_UNTIL(step_blocking, outcome != PAMI_EAGAIN);
		CHECK_RESULT(outcome, parameter("HARD") ? PAMI_ERROR : PAMI_SUCCESS);
		CHECK_OK(PAMIX_Context_on_death(task.context, note_loss, &losses));
		ADVANCE_UNTIL(losses == parameter("HARD"));
		CHECK_OK(PAMIX_Context_on_death(task.context, NULL, NULL));
		mu_l2_store(finished, 1);
	}
	while (!mu_l2_load(finished))
		PAMIX_Context_wait(task.context, 0.05);
}

/* With one descriptor free the connection opens, and it is libfabric that finds none. */
static int run_each_shortage(bool is_hard)
{
	char environment[128];
	int failures = 0;

	setenv("SELFTEST_NODES", "2", 1);
	for (int poor = CALLER; poor <= CALLED; poor++) {
		for (int nr_free = 0; nr_free < 2; nr_free++) {
			/* The leak checker needs descriptors too. */
			snprintf(
				environment, sizeof(environment),
				"SOFTMU_NET=ofi LSAN_OPTIONS=detect_leaks=0 POOR=%d FREE=%d HARD=%d",
				poor, nr_free, is_hard);
			failures += !!job_run("first_message", 2, environment);
		}
	}
	return failures;
}

TEST(the_soft_limit_is_raised)
{
	ASSERT_EQ(0, run_each_shortage(false));
}

TEST(the_hard_limit_is_named)
{
	ASSERT_EQ(0, run_each_shortage(true));
}

JOB_TEST_MAIN
