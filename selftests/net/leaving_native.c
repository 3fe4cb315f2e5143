// SPDX-License-Identifier: MIT
/*
 * A task exits while its receiver is stopped for longer than SOFTMU_DRAIN_SECONDS' default. Rather
 * than wait that long, the sender has a clock that gains a second whenever it is read.
 */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/net/sockets.h"
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

/* They fit a flow's window and a connection's credits, so the link takes them all at once. */
enum { COUNT = 15, BYTES = 8000, LATE_SECONDS = 100 };

static struct shared {
	uint64_t sender, is_stopped, seconds_gained;
} * shared;
static _Thread_local bool clock_gains;

int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = (int)syscall(SYS_clock_gettime, clock, time);

	if (clock_gains && clock == CLOCK_MONOTONIC)
		time->tv_sec += (time_t)mu_l2_load_increment(&shared->seconds_gained);
	return result;
}

/* What the kernels hold would outlive the sender. */
static void shrink_buffers(int fd)
{
	CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ 4096 }, sizeof(int)), 0);
}

static void stop_until_late(void)
{
	pid_t receiver = getpid(), child = fork();

	CHECK(child >= 0);
	if (child) {
		CHECK_EQ(waitpid(child, NULL, 0), child);
		return;
	}
	CHECK_EQ(kill(receiver, SIGSTOP), 0);
	usleep(100000);
	mu_l2_store(&shared->is_stopped, 1);
	COMPUTE_UNTIL(mu_l2_load(&shared->seconds_gained) > LATE_SECONDS ||
		      kill((pid_t)shared->sender, 0));
	_exit(kill(receiver, SIGCONT));
}

JOB_BODY(send_and_exit)
{
	static char data[BYTES];
	static size_t received;
	pami_send_t send = { .send = { .data = { data, sizeof(data) }, .dest = 1 } };

	task_start(1);
	set_handler(task.context, 0, count_message, &received, NO_HINTS);
	shared = (struct shared *)task_shared_words(sizeof(*shared) / sizeof(uint64_t));
	if (task.id == 0)
		shared->sender = getpid();
	task_barrier();
	if (task.id == 1) {
		stop_until_late();
		ADVANCE_UNTIL(PAMIX_Task_check(task.context, 0));
		CHECK_EQ(received, COUNT);
		return;
	}
	CHECK(each_socket(DATA_CONNECTIONS, shrink_buffers) > 0);
	ADVANCE_UNTIL(mu_l2_load(&shared->is_stopped));
	for (int i = 0; i < COUNT; i++)
		CHECK_OK(PAMI_Send(task.context, &send));
	clock_gains = true;
}

TEST(an_exit_waits_for_a_stopped_receiver)
{
	setenv("SELFTEST_NODES", "2", 1);
	ASSERT_EQ(0, job_run("send_and_exit", 2, "SOFTMU_NET=ofi"));
}

JOB_TEST_MAIN
