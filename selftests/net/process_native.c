// SPDX-License-Identifier: MIT
/* The network leaves the program its threads, its environment and its names. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "selftests/support/job.h"
#include "selftests/support/task.h"

#define PAIR_TEST(name)                                            \
	TEST(name)                                                 \
	{                                                          \
		setenv("SELFTEST_NODES", "2", 1);                  \
		ASSERT_EQ(0, job_run(#name, 2, "SOFTMU_NET=ofi")); \
	}                                                          \
	JOB_BODY(name)

/* ISO C leaves these names to the program. A sanitizer's runtime defines them itself. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
int own_send[4] __asm__("send"), own_recv[4] __asm__("recv");
#endif

PAIR_TEST(a_program_may_have_its_own_send_and_recv)
{
	task_start(1);
	CHECK_EQ(task_sum(1), 2);
	task_finish();
}

/* The request is pending from the start, so any cancellation point in a call would act on it. */
static void *talk_while_cancelled(void *sum)
{
	size_t total = 0;

	CHECK_EQ(pthread_cancel(pthread_self()), 0);
	for (int round = 0; round < 50; round++) {
		total += task_sum(1);
		PAMIX_Context_wait(task.context, 0.001);
	}
	*(size_t *)sum = total;
	pthread_testcancel();
	return NULL;
}

PAIR_TEST(talking_to_another_node_is_no_cancellation_point)
{
	pthread_t thread;
	size_t sum = 0;
	void *result;

	task_start(1);
	CHECK_EQ(pthread_create(&thread, NULL, talk_while_cancelled, &sum), 0);
	CHECK_EQ(pthread_join(thread, &result), 0);
	CHECK(result == PTHREAD_CANCELED);
	CHECK_EQ(sum, 100);
	task_finish();
}

/* Once setenv() has made the array, it reallocates it under a thread that may be in getenv(). */
PAIR_TEST(the_array_of_variables_stays_readable)
{
	size_t count = 0;
	char **array, **copy;

	CHECK_EQ(setenv("SELFTEST_OWN_VARIABLE", "1", 1), 0);
	for (array = environ; array[count++];)
		;
	copy = memcpy(allocate(count * sizeof(*array)), array, count * sizeof(*array));
	task_start(1);
	CHECK(getenv("FI_AV_REMOVE_CLEANUP"));
	CHECK(!array[count - 1]);
	for (size_t i = 0; i + 1 < count; i++)
		CHECK(!strncmp(array[i], copy[i], strcspn(copy[i], "=")));
	free(copy);
	task_finish();
}

JOB_TEST_MAIN
