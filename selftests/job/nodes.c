// SPDX-License-Identifier: MIT
/* job.h across nodes: here mu-run's fake ones, and in the scripts those of other launchers. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/job/job.h"
#include "lib/util/cpus.h"
#include "lib/util/error.h"
#include "lib/util/plugin.h"
#include "selftests/job/share_file.h"
#include "selftests/support/job.h"

static struct job job;

static unsigned int node_of(unsigned int task)
{
	return job.node_of ? job.node_of[task] : 0;
}

/* EXPECT_NODES, if set, has a digit for each task. */
static void start(void)
{
	const char *expected = getenv("EXPECT_NODES");

	CHECK_EQ(atexit(job_finish), 0);
	if (job_start(&job))
		fprintf(stderr, "%s\n", error_text());
	CHECK(job.nr_tasks);
	CHECK(!expected || strlen(expected) == job.nr_tasks);
	for (unsigned int task = 0; expected && task < job.nr_tasks; task++)
		CHECK_EQ(node_of(task), expected[task] - '0');
	CHECK_EQ(job.node, node_of(job.task));
	CHECK_EQ(job_task_at(&job, job.local_rank), job.task);
}

static int new_file_at_place_0(size_t size)
{
	int fd;

	if (job.local_rank != 0)
		return -1;
	fd = memfd_create("shared", MFD_CLOEXEC);
	CHECK(fd >= 0 && ftruncate(fd, (off_t)size) == 0);
	return fd;
}

/* Every task marks its node's file, and sees the marks of its neighbours and of no one else. */
static void share_and_check(void)
{
	int fd = new_file_at_place_0(job.nr_tasks);
	char mark = 1;

	CHECK_EQ(share_file(&fd), 0);
	CHECK_EQ(pwrite(fd, &mark, 1, job.task), 1);
	CHECK_EQ(job_agree(0), 0);
	for (unsigned int task = 0; task < job.nr_tasks; task++) {
		CHECK_EQ(pread(fd, &mark, 1, task), 1);
		CHECK_EQ(mark, job_is_local(&job, task));
	}
	close(fd);
}

static void each_node_fails_in_turn(void)
{
	for (unsigned int node = 0; node < job.nr_nodes; node++) {
		bool fails = job.node == node && job.local_rank == 0;
		int fd = fails ? fail(-ENODEV, "no device on %u", node) : new_file_at_place_0(1);
		char text[32];

		snprintf(text, sizeof(text), "no device on %u", node);
		CHECK_EQ(share_file(&fd), -ENODEV);
		CHECK(strstr(error_text(), text));
		if (fd >= 0)
			close(fd);
	}
	/* Several nodes write one key. */
	CHECK_EQ(job_agree(job.local_rank == 0 ? fail(-EIO, "all nodes") : 0), -EIO);
	CHECK(strstr(error_text(), "all nodes"));
}

static void make_card(unsigned char *card, unsigned int task)
{
	for (unsigned int i = 0; i < JOB_CARD_BYTES; i++)
		card[i] = task * 131 + i * 2;
}

static void publish(void)
{
	unsigned char card[JOB_CARD_BYTES];

	CHECK_EQ(job_look_up_card(0, card), -ENOENT);
	make_card(card, job.task);
	CHECK_EQ(job_publish_card(card), 0);
	CHECK_EQ(job_publish_card(card), -EEXIST);
	CHECK_EQ(job_look_up_card(job.nr_tasks, card), -EINVAL);
}

static int look_up_all(void)
{
	unsigned char card[JOB_CARD_BYTES], expected[JOB_CARD_BYTES];

	for (unsigned int task = 0; task < job.nr_tasks; task++) {
		int err = job_look_up_card(task, card);

		if (err)
			return err;
		make_card(expected, task);
		CHECK_EQ(memcmp(card, expected, sizeof(card)), 0);
	}
	return 0;
}

JOB_BODY(everything)
{
	start();
	share_and_check();
	each_node_fails_in_turn();
	publish();
	share_and_check();
	CHECK_EQ(look_up_all(), 0);
	job_finish();
	CHECK_EQ(look_up_all(), -ESHUTDOWN);
}

TEST(blocks)
{
	EXPECT_EQ(0, job_run_with("--fake-nodes=2", "everything", 4, "EXPECT_NODES=0011"));
	EXPECT_EQ(0, job_run_with("--fake-nodes=3", "everything", 8, "EXPECT_NODES=00011122"));
	EXPECT_EQ(0, job_run_with("--fake-nodes=2", "everything", 3, "EXPECT_NODES=001"));
	EXPECT_EQ(0, job_run_with("--fake-nodes=9", "everything", 3, "EXPECT_NODES=012"));
}

TEST(round_robin)
{
	EXPECT_EQ(0,
		  job_run_with("--fake-nodes=3:cyclic", "everything", 7, "EXPECT_NODES=0120120"));
}

TEST(one_node)
{
	EXPECT_EQ(0, job_run("everything", 3, "EXPECT_NODES=000"));
	EXPECT_EQ(0, job_run_with("--fake-nodes=2", "everything", 1, "EXPECT_NODES=0"));
}

static atomic_uint nr_rounds;

static void *look_up_until_the_end(void *unused)
{
	int err;

	while (!(err = look_up_all()))
		nr_rounds++;
	CHECK_EQ(err, -ESHUTDOWN);
	return NULL;
}

JOB_BODY(look_ups_race_with_the_exit)
{
	pthread_t thread;

	start();
	publish();
	CHECK_EQ(pthread_create(&thread, NULL, look_up_until_the_end, NULL), 0);
	CHECK_EQ(pthread_detach(thread), 0);
	while (nr_rounds < 3)
		usleep(1000);
	share_and_check();
}

JOB_BODY(a_card_outlives_its_task)
{
	start();
	publish();
	if (job.task != 0)
		return;
	usleep(200 * 1000);
	CHECK_EQ(look_up_all(), 0);
}

TEST(late_look_ups)
{
	EXPECT_EQ(0, job_run_with("--fake-nodes=2", "look_ups_race_with_the_exit", 4, NULL));
	EXPECT_EQ(0, job_run_with("--fake-nodes=2", "a_card_outlives_its_task", 4, NULL));
}

static void *start_while_cancelled(void *reached)
{
	int fd = memfd_create("shared", MFD_CLOEXEC);
	unsigned char card[JOB_CARD_BYTES] = { 0 };

	CHECK_EQ(pthread_cancel(pthread_self()), 0);
	CHECK(!job_start(&job) && !share_file(&fd) && !job_agree(0));
	CHECK(!job_publish_card(card) && !job_look_up_card(0, card));
	CHECK(cpus_quota() && cpus_mhz() && !plugin_open("absent", "nothing"));
	error_print("task %u is still there", job.task);
	*(bool *)reached = true;
	pthread_testcancel();
	return NULL;
}

JOB_TEST(a_cancelled_thread_ends_only_outside_the_library, 3)
{
	bool reached = false;
	pthread_t thread;
	void *result;

	CHECK_EQ(atexit(job_finish), 0);
	CHECK_EQ(pthread_create(&thread, NULL, start_while_cancelled, &reached), 0);
	CHECK_EQ(pthread_join(thread, &result), 0);
	CHECK(reached && result == PTHREAD_CANCELED);
	CHECK_EQ(job_agree(0), 0);
}

JOB_TEST_MAIN
