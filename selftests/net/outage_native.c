// SPDX-License-Identifier: MIT
/* The network is away at a task's first call. Each test has a network namespace of its own. */
#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

#define SETTINGS "SOFTMU_NET=ofi SOFTMU_NET_INTERFACE=lo SELFTEST_OWN_NETWORK=1"

static void change_loopback(unsigned long change, struct ifreq request)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	strcpy(request.ifr_name, "lo");
	CHECK(fd >= 0 && !ioctl(fd, change, &request));
	close(fd);
}

/* With no address, a call fails at once for want of a route. */
static void set_address(in_addr_t address)
{
	struct sockaddr_in internet = { .sin_family = AF_INET, .sin_addr = { htonl(address) } };
	struct ifreq request = { 0 };

	CHECK(getenv("SELFTEST_OWN_NETWORK"));
	memcpy(&request.ifr_addr, &internet, sizeof(internet));
	change_loopback(SIOCSIFADDR, request);
}

/* As its root, so that the tasks may change it too. */
static bool enter_own_network(void)
{
	char map[32];
	int length = snprintf(map, sizeof(map), "0 %u 1", geteuid()), fd;

	if (unshare(CLONE_NEWUSER | CLONE_NEWNET))
		return false;
	fd = open("/proc/self/uid_map", O_WRONLY);
	CHECK_EQ(write(fd, map, length), length);
	close(fd);
	change_loopback(SIOCSIFFLAGS, (struct ifreq){ .ifr_flags = IFF_UP });
	return true;
}

#define OUTAGE_TEST(name, timeout)                                                       \
	TEST(name)                                                                       \
	{                                                                                \
		if (!enter_own_network())                                                \
			SKIP(return, "no network namespace");                            \
		setenv("SELFTEST_NODES", "2", 1);                                        \
		ASSERT_EQ(0, job_run(#name, 2, SETTINGS " SOFTMU_NET_TIMEOUT=" timeout)); \
	}                                                                                \
	JOB_BODY(name)

static pami_result_t outcome = PAMI_EAGAIN;
static uint64_t *finished;

static void note_outcome(pami_context_t context, void *cookie, pami_result_t result)
{
	outcome = result;
}

/* Task 1 serves until task 0 has finished, and exits. */
static void send_into_an_outage(void)
{
	pami_send_t send = { .send.dest = 1, .events.remote_fn = note_outcome };
	static size_t received;

	task_start(0);
	finished = task_shared_words(1);
	task_create_contexts(1);
	set_handler(task.context, 0, count_message, &received, NO_HINTS);
	if (task.id == 1) {
		while (!mu_l2_load(finished))
			PAMIX_Context_wait(task.context, 0.05);
		exit(0);
	}
	set_address(INADDR_ANY);
	CHECK_OK(PAMI_Send(task.context, &send));
}

OUTAGE_TEST(a_first_call_outlasts_a_brief_outage, "30")
{
	send_into_an_outage();
	for (double end = seconds_now() + 0.5; seconds_now() < end;)
		PAMIX_Context_wait(task.context, 0.1);
	CHECK_RESULT(outcome, PAMI_EAGAIN);
	set_address(INADDR_LOOPBACK);
	STEP_UNTIL(step_blocking, outcome != PAMI_EAGAIN);
	CHECK_OK(outcome);
	mu_l2_store(finished, 1);
}

OUTAGE_TEST(but_not_the_time_limit, "2")
{
	send_into_an_outage();
	STEP_UNTIL(step_blocking, outcome != PAMI_EAGAIN);
	CHECK_RESULT(outcome, PAMI_ERROR);
	mu_l2_store(finished, 1);
}

JOB_TEST_MAIN
