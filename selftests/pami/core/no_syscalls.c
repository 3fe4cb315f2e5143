// SPDX-License-Identifier: MIT
/* Once warm, messages, atomics and barriers make no system call. A seccomp filter counts. */
#include <sched.h>
#include <sys/syscall.h>

#include "selftests/support/job.h"
#include "selftests/support/syscall_counter.h"
#include "selftests/support/task.h"

/* A sanitizer's allocator maps memory whenever it likes. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { OPERATIONS = 100000, RUNTIME_CALLS = 200 };
#else
enum { OPERATIONS = 1000000, RUNTIME_CALLS = 0 };
#endif

/* Windows are small enough that nothing ever queues. */
enum { WINDOW = 100, WARM_UP_SHARE = 20, ONE_CPU_OPERATIONS = 2000 };

/* Unlike ADVANCE_UNTIL(), this never yields. */
static void spin_until(const size_t *counter, size_t goal)
{
	while (*counter < goal)
		PAMI_Context_advance(task.context, 1);
}

static void run_barriers(size_t count)
{
	size_t done = 0;
	pami_xfer_t barrier = { count_event, &done, .algorithm = task.barrier };

	for (size_t i = 1; i <= count; i++) {
		CHECK_OK(PAMI_Collective(task.context, &barrier));
		spin_until(&done, i);
	}
}

static size_t sent, received;

/* Both tasks send a window and wait for the other's, by turns with either call. */
static void run_messages(size_t count)
{
	static size_t started, finished;
	static char data[200];
	pami_send_t send = {
		.send = { .header = { data, 8 }, .data.iov_base = data, .dest = !task.id },
		.events = { &finished, count_event, NULL },
	};

	for (size_t i = 1; i <= count; i++) {
		send.send.data.iov_len = i % 16 ? 0 : sizeof(data);
		if (i / WINDOW % 2) {
			CHECK_OK(PAMI_Send_immediate(task.context, &send.send));
		} else {
			CHECK_OK(PAMI_Send(task.context, &send));
			started++;
		}
		if (++sent % WINDOW == 0) {
			spin_until(&received, sent);
			spin_until(&finished, started);
		}
	}
}

static uint64_t *shared_word;

static void run_l2_atomics(size_t count)
{
	static size_t total;

	for (size_t i = 0; i < count; i++)
		mu_l2_load_increment(shared_word);
	total += count * task.nr_tasks;
	run_barriers(1);
	CHECK(mu_l2_load(shared_word) >= total);
}

static uint64_t *remote_word;

/* Task 1 polls in the barrier that follows. */
static void run_remote_atomics(size_t count)
{
	static uint64_t total;
	uint64_t one = 1, old;
	size_t done = 0;
	pami_rmw_t add = { 1,
			   .cookie = &done,
			   .done_fn = count_event,
			   .local = &old,
			   .remote = remote_word,
			   .value = &one,
			   .operation = PAMI_ATOMIC_FETCH_ADD,
			   .type = PAMI_TYPE_UNSIGNED_LONG_LONG };

	for (size_t i = 1; task.id == 0 && i <= count; i++) {
		CHECK_OK(PAMI_Rmw(task.context, &add));
		spin_until(&done, i);
		CHECK_EQ(old, total++);
	}
	run_barriers(1);
}

static size_t engine_rings(void)
{
	return task_attribute(PAMIX_CLIENT_ENGINE_RINGS).intval;
}

enum allowance { NO_CALLS, ONE_CALL_PER_RING };

static void measure(const char *what, void (*run)(size_t count), enum allowance allowance)
{
	size_t count = getenv("SELFTEST_ONE_CPU") ? ONE_CPU_OPERATIONS : OPERATIONS;
	size_t calls, rings;
	int last;

	run(count / WARM_UP_SHARE);
	rings = engine_rings();
	calls = syscalls_made();
	run(count);
	calls = syscalls_made() - calls;
	last = last_syscall();
	rings = engine_rings() - rings;
	if (calls)
		printf("task %u: %zu %s made %zu system calls (the last was %d) and %zu rings\n",
		       task.id, count, what, calls, last, rings);
	CHECK(calls <= RUNTIME_CALLS + (allowance == ONE_CALL_PER_RING ? rings : 0));
}

static void run_in_task(void (*measurements)(void))
{
	static uint64_t own_word;

	task_start(1);
	set_handler(task.context, 0, count_message, &received, NO_HINTS);
	shared_word = task_shared_words(1);
	remote_word = task_address_in(1, &own_word);
	run_counting_syscalls(measurements);
	task_finish();
}

static void measure_with_engine(void)
{
	measure("messages", run_messages, NO_CALLS);
	measure("L2 atomics", run_l2_atomics, NO_CALLS);
	measure("barriers", run_barriers, NO_CALLS);
	measure("remote atomics", run_remote_atomics, ONE_CALL_PER_RING);
}

static void measure_without_engine(void)
{
	measure("remote atomics", run_remote_atomics, NO_CALLS);
}

JOB_BODY(with_engine)
{
	run_in_task(measure_with_engine);
}

JOB_BODY(without_engine)
{
	run_in_task(measure_without_engine);
}

/* On one CPU the default is to yield. Without that, every round trip takes a time slice. */
static int run_pair(const char *body, const char *environment)
{
	cpu_set_t cpus;

	CHECK_EQ(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
	unsetenv("SOFTMU_YIELD");
	unsetenv("SOFTMU_ENGINE");
	if (CPU_COUNT(&cpus) < 2) {
		setenv("SOFTMU_YIELD", "off", 1);
		setenv("SELFTEST_ONE_CPU", "1", 1);
	}
	return job_run(body, 2, environment);
}

TEST(messages_atomics_and_barriers_stay_in_user_space)
{
	ASSERT_EQ(0, run_pair("with_engine", NULL));
}

TEST(remote_atomics_stay_in_user_space_without_the_engine)
{
	ASSERT_EQ(0, run_pair("without_engine", "SOFTMU_ENGINE=off"));
}

static void make_three_calls(void)
{
	size_t before = syscalls_made();

	for (int i = 0; i < 3; i++)
		syscall(SYS_getppid);
	CHECK_EQ(syscalls_made() - before, 3);
	CHECK_EQ(last_syscall(), SYS_getppid);
}

TEST(the_counter_sees_system_calls)
{
	run_counting_syscalls(make_three_calls);
}

JOB_TEST_MAIN
