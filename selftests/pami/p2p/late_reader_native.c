// SPDX-License-Identifier: MIT
/*
 * A task leaves while its receiver computes for longer than SOFTMU_DRAIN_SECONDS' default. Rather
 * than wait that long, the sender has a clock that gains a second whenever it is read.
 */
#include <sys/syscall.h>

#include "selftests/support/job.h"
#include "selftests/support/traffic.h"

enum { NR_SHORT = 20000, LATE_SECONDS = 100 };

static uint64_t *seconds_gained;
static _Thread_local bool clock_gains;
static struct traffic *traffic;

int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = (int)syscall(SYS_clock_gettime, clock, time);

	if (clock_gains && clock == CLOCK_MONOTONIC)
		time->tv_sec += (time_t)mu_l2_load_increment(seconds_gained);
	return result;
}

static struct message_sizes long_messages(struct rng *rng, size_t sequence)
{
	return (struct message_sizes){ 8, MIB };
}

static void send_unread(message_sizer sizer, size_t count)
{
	task_start(1);
	traffic = traffic_open(0, sizer, NO_HINTS);
	seconds_gained = task_shared_words(1);
	if (task.id == 0) {
		COMPUTE_UNTIL(mu_l2_load(seconds_gained));
		traffic_send(traffic, 1, count);
		clock_gains = true;
	} else {
		mu_l2_store(seconds_gained, 1);
	}
}

static void read_late(size_t count)
{
	COMPUTE_UNTIL(mu_l2_load(seconds_gained) > LATE_SECONDS);
	traffic_close(traffic, count);
}

/* They are more than the FIFO holds. */
NODE_TEST(destroying_a_client_waits_for_room, 2)
{
	send_unread(small_messages, NR_SHORT);
	if (task.id == 1)
		read_late(NR_SHORT);
	task_stop();
}

NODE_TEST(an_exit_waits_until_a_long_message_is_read, 2)
{
	send_unread(long_messages, 1);
	if (task.id == 1)
		read_late(1);
}

JOB_BODY(fail_with_messages_queued)
{
	send_unread(small_messages, NR_SHORT);
	if (task.id == 0)
		exit(3);
	COMPUTE_UNTIL(false);
}

TEST(a_task_that_fails_still_ends_the_job)
{
	ASSERT_EQ(3, job_run("fail_with_messages_queued", 2, NULL));
}

static bool has_left(pami_task_t id)
{
	return PAMIX_Task_check(task.context, id) != PAMI_SUCCESS;
}

/* Task 1 has no handler for it, and waits for task 0 to go. */
NODE_TEST(a_message_that_is_held_does_not_keep_its_sender, 2)
{
	static char data[MIB];
	pami_send_t send = { .send = { .data = { data, sizeof(data) }, .dest = 1 } };

	task_start(1);
	seconds_gained = task_shared_words(1);
	if (task.id == 1) {
		ADVANCE_UNTIL(has_left(0));
		return;
	}
	set_handler(task.context, 0, count_message, NULL, NO_HINTS);
	CHECK_OK(PAMI_Send(task.context, &send));
	clock_gains = true;
}

JOB_TEST_MAIN
