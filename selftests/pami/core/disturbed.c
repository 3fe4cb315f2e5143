// SPDX-License-Identifier: MIT
/* What programs do to their own process: timer signals, children, and limits on memory. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "selftests/support/job.h"
#include "selftests/support/traffic.h"
#include "selftests/support/waiting.h"

enum { BATCH = 30 };

static volatile sig_atomic_t ticks;

static void tick(int number)
{
	ticks++;
}

/* With no SA_RESTART, so that every system call that can fail with EINTR does. */
static void start_ticking(void)
{
	struct itimerval period = { { 0, 1000 }, { 0, 1000 } };

	CHECK_EQ(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = tick }, NULL), 0);
	CHECK_EQ(setitimer(ITIMER_REAL, &period, NULL), 0);
}

static void exchange(struct traffic *traffic, size_t round, void (*step)(void))
{
	traffic_send(traffic, (task.id + 1) % task.nr_tasks, BATCH);
	STEP_UNTIL(step, traffic->received >= round * BATCH && !traffic->unfinished);
	CHECK_EQ(task_sum(round), round * task.nr_tasks);
}

JOB_TEST(a_fast_timer_changes_nothing_from_start_to_finish, 3)
{
	static void (*const steps[])(void) = { step_polling, step_blocking, step_epoll };
	size_t rounds = soaking() ? scaled(3000) : 3;
	struct traffic *traffic;
	double begun;

	start_ticking();
	task_start(1);
	traffic = traffic_open(0, mixed_messages, NO_HINTS);
	for (size_t round = 1; round <= rounds; round++)
		exchange(traffic, round, steps[round % ARRAY_LENGTH(steps)]);
	traffic_close(traffic, rounds * BATCH);

	/* A signal neither ends a wait nor starts its time afresh. */
	ticks = 0;
	do {
		begun = seconds_now();
	} while (PAMIX_Context_wait(task.context, 0.1) == PAMI_SUCCESS && ticks < 10000);
	CHECK(seconds_now() - begun >= 0.1);
	CHECK(ticks);
	task_finish();
}

static void refuse_death(pami_context_t context, void *cookie, pami_task_t dead)
{
	CHECK(!"a child's end was taken for its parent's");
}

/* It leaves as a program would, with its atexit() handlers and the library's destructor. */
static void run_child(void)
{
	pid_t child = fork();
	pami_client_t client;
	int status;

	CHECK(child >= 0);
	if (!child) {
		CHECK_RESULT(PAMI_Client_create("child", &client, NULL, 0), PAMI_ERROR);
		check_error_says("forked child");
		task_stop();
		exit(0);
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

/* The child has no engine thread, and a leak checker would miss what that points to. */
JOB_TEST_WITH(children_come_and_go_amid_transfers, 2, "LSAN_OPTIONS=detect_leaks=0")
{
	size_t rounds = soaking() ? scaled(400) : 2;
	struct traffic *traffic;

	task_start(1);
	traffic = traffic_open(0, mixed_messages, NO_HINTS);
	CHECK_OK(PAMIX_Context_on_death(task.context, refuse_death, NULL));
	for (size_t round = 1; round <= rounds; round++) {
		traffic_send(traffic, !task.id, BATCH);
		if (round % 2)
			run_child();
		else
			CHECK_EQ(system("exit 3"), W_EXITCODE(3, 0)); /* NOLINT(cert-env33-c) */
		exchange(traffic, 2 * round, step_blocking);
	}
	traffic_close(traffic, 2 * rounds * BATCH);
	task_finish();
}

/* Leaves room for a little private memory, and not for a context's shared pages. */
static void limit_address_space(bool limited)
{
	struct rlimit limit;
	char pages[64];
	FILE *file;

	CHECK_EQ(getrlimit(RLIMIT_AS, &limit), 0);
	limit.rlim_cur = limit.rlim_max;
	if (limited) {
		file = fopen("/proc/self/statm", "r");
		CHECK(file && fgets(pages, sizeof(pages), file));
		fclose(file);
		limit.rlim_cur = strtoul(pages, NULL, 10) * getpagesize() + MIB / 2;
	}
	CHECK_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

NODE_TEST(a_lack_of_address_space_fails_the_call_and_spoils_nothing, 2)
{
	size_t count = 4 * MIB / sizeof(uint64_t), messages = 0;
	uint64_t *words;

	task_start(0);
	limit_address_space(true);
	CHECK_RESULT(PAMI_Context_createv(task.client, NULL, 0, task.contexts, 1), PAMI_ENOMEM);
	check_error_says("shared memory");
	CHECK_RESULT(PAMIX_L2_alloc(task.client, "big", count, &words), PAMI_ENOMEM);
	limit_address_space(false);

	task_create_contexts(1);
	set_handler(task.context, 0, count_message, &messages, NO_HINTS);
	limit_address_space(true);
	CHECK_RESULT(send_header(task.context, !task.id, 0, NULL, 0), PAMI_ENOMEM);
	limit_address_space(false);

	CHECK_OK(send_header(task.context, !task.id, 0, NULL, 0));
	CHECK_OK(PAMIX_L2_alloc(task.client, "big", count, &words));
	mu_l2_store_add(&words[count - 1], 1);
	ADVANCE_UNTIL(messages && mu_l2_load(&words[count - 1]) == 2);
	task_barrier();
	CHECK_EQ(messages, 1);
	task_finish();
}

JOB_TEST_MAIN
