// SPDX-License-Identifier: MIT
/* Messages arrive although their sender never advances again: it computes, or it exits. */
#include <poll.h>
#include <sys/syscall.h>

#include "selftests/support/job.h"
#include "selftests/support/traffic.h"

enum { QUEUED, ARRIVED, SENDER_PID, NR_SIGNALS };

/* Far more than the FIFOs hold, in number and in bytes. */
enum { COUNT = 5000 };

static struct message_sizes mostly_small(struct rng *rng, size_t sequence)
{
	if (sequence % 1000 == 0)
		return (struct message_sizes){ 8, MIB + sequence };
	if (sequence % 1000 == 500)
		return (struct message_sizes){ 100 * KIB, sequence };
	return sequence % 50 ? small_messages(rng, sequence) : mixed_messages(rng, sequence);
}

/* Static, so that a task that exits abruptly leaks nothing. */
static struct traffic *traffic;
static uint64_t *signals;

/* Task 0 sends, and task 1 has not looked at any of it when this returns. */
static void queue_messages(message_sizer sizer, size_t count)
{
	task_start(1);
	traffic = traffic_open(0, sizer, NO_HINTS);
	signals = task_shared_words(NR_SIGNALS);
	if (task.id == 0) {
		traffic_send(traffic, 1, count);
		mu_l2_store(&signals[SENDER_PID], getpid());
		mu_l2_store(&signals[QUEUED], 1);
	}
	COMPUTE_UNTIL(mu_l2_load(&signals[QUEUED]));
}

JOB_TEST(queued_sends_arrive_while_the_sender_computes, 2)
{
	queue_messages(mostly_small, COUNT);
	if (task.id == 1) {
		/* Long enough for the sender's engine to give up and sleep. */
		usleep(50000);
		traffic_wait(traffic, COUNT);
		mu_l2_store(&signals[ARRIVED], 1);
	}
	COMPUTE_UNTIL(mu_l2_load(&signals[ARRIVED]));
	traffic_close(traffic, task.id ? COUNT : 0);
	task_finish();
}

JOB_TEST_WITH(queued_sends_arrive_while_the_sender_exits, 2, "SOFTMU_DRAIN_SECONDS=60")
{
	queue_messages(mostly_small, COUNT);
	if (task.id == 0)
		return;
	usleep(50000);
	traffic_close(traffic, COUNT);
	task_stop();
}

static bool has_ended(pid_t pid)
{
	struct pollfd process = { .fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
	bool ended;

	if (process.fd < 0) {
		CHECK_EQ(errno, ESRCH);
		return true;
	}
	ended = poll(&process, 1, 10) > 0;
	close(process.fd);
	return ended;
}

/* Few enough to fit the FIFOs, so the sender has nothing to wait for. */
JOB_TEST_WITH(messages_outlive_their_sender, 2, "SOFTMU_DRAIN_SECONDS=1")
{
	queue_messages(small_messages, 300);
	if (task.id == 0)
		return;
	COMPUTE_UNTIL(has_ended((pid_t)mu_l2_load(&signals[SENDER_PID])));
	traffic_close(traffic, 300);
	task_stop();
}

JOB_TEST_MAIN
