// SPDX-License-Identifier: MIT
#include "selftests/support/waiting.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

double seconds_on(clockid_t clock)
{
	struct timespec now;

	CHECK_EQ(clock_gettime(clock, &now), 0);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double seconds_now(void)
{
	return seconds_on(CLOCK_MONOTONIC);
}

void check_error_says(const char *words)
{
	char text[512];

	PAMI_Error_text(text, sizeof(text));
	if (strstr(text, words))
		return;
	fprintf(stderr, "failed in task %u: the error \"%s\" lacks \"%s\"\n", task.id, text, words);
	exit(1);
}

void step_polling(void)
{
	pami_result_t result = PAMI_Context_advance(task.context, 1);

	if (result != PAMI_EAGAIN)
		CHECK_OK(result);
}

/* A wait that was never woken still finds its work when it times out, so the clock must tell. */
void step_blocking(void)
{
	double start = seconds_now();

	CHECK_OK(PAMIX_Context_wait(task.context, LOST_SECONDS));
	CHECK(seconds_now() - start < LOST_SECONDS);
}

static int epoll_set(void)
{
	static int set = -1;
	int fd;

	if (set >= 0)
		return set;
	set = epoll_create1(EPOLL_CLOEXEC);
	CHECK(set >= 0);
	CHECK_OK(PAMIX_Context_fd(task.context, &fd));
	CHECK_EQ(epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }), 0);
	return set;
}

bool descriptor_fires(int milliseconds)
{
	struct epoll_event event;

	return TEMP_FAILURE_RETRY(epoll_wait(epoll_set(), &event, 1, milliseconds)) == 1;
}

void step_epoll(void)
{
	pami_result_t result;

	epoll_set();
	result = PAMIX_Context_arm(task.context);
	if (result == PAMI_EAGAIN)
		return;
	CHECK_OK(result);
	CHECK(descriptor_fires(LOST_SECONDS * 1000));
}

struct usage usage_now(void)
{
	struct rusage usage;

	CHECK_EQ(getrusage(RUSAGE_SELF, &usage), 0);
	return (struct usage){ seconds_now(), seconds_on(CLOCK_PROCESS_CPUTIME_ID),
			       usage.ru_nvcsw };
}

/*
 * A wait naps briefly at first, and MPI's then looks around ten times in a second. A busy machine
 * can only make wake-ups rarer. A thread that spins is never woken: cost/waits counts its
 * instructions on one node, and the share of a CPU catches it elsewhere.
 */
void check_slept_since(struct usage start)
{
	const double at_first = 100, per_second = 60;
	struct usage now = usage_now();
	double seconds = now.seconds - start.seconds;
	uint64_t wake_ups = now.wake_ups - start.wake_ups;

	printf("%llu wake-ups in %.1f s\n", (unsigned long long)wake_ups, seconds);
	CHECK((double)wake_ups <= at_first + per_second * seconds);
	CHECK(now.cpu_seconds - start.cpu_seconds < 0.3 * seconds);
}

static struct {
	pthread_t thread;
	atomic_uint count;
	atomic_bool stopping;
} naps;

static void *count_naps(void *trigger)
{
	while (!naps.stopping) {
		usleep(10000);
		naps.count += !trigger || mu_l2_load(trigger);
	}
	return NULL;
}

void naps_start(const uint64_t *trigger)
{
	naps.count = 0;
	naps.stopping = false;
	CHECK_EQ(pthread_create(&naps.thread, NULL, count_naps, (void *)trigger), 0);
}

void naps_stop(void)
{
	naps.stopping = true;
	CHECK_EQ(pthread_join(naps.thread, NULL), 0);
}

/* An emulator slows the library and not the naps. The promise is for one node. */
void check_prompt(void)
{
	bool lenient = getenv("MU_VM_MODULE") || test_emulator() || test_nodes();

	CHECK(naps.count < (lenient ? 2000 : 100));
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

/* Neither figure is wall time, so other load on the machine does not count. */
void check_oversubscribed_cost(const char *name, void (*run_rounds)(size_t rounds))
{
	const uint64_t max_us_per_switch = 700; /* a time slice is at least twice as long */
	size_t rounds = soaking() ? 20000 : 50;
	uint64_t switched, used;

	run_rounds(2);
	switched = switches();
	used = cpu_us();
	run_rounds(rounds);
	switched = switches() - switched;
	used = task_sum(cpu_us() - used);
	switched = task_sum(switched);
	if (!task.id)
		printf("%s: %.1f switches a task and round, %.1f us each\n", name,
		       (double)switched / (double)task.nr_tasks / (double)rounds,
		       (double)used / (double)switched);
	CHECK(used < switched * max_us_per_switch);
	if (soaking_natively())
		CHECK(switched < 20 * task.nr_tasks * rounds);
}
