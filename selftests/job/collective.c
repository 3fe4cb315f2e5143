// SPDX-License-Identifier: MIT
/* The job layer's collective steps under mu-run. launchers.sh runs the bodies in other ways. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/job/job.h"
#include "lib/util/error.h"
#include "selftests/job/share_file.h"
#include "selftests/support/job.h"

static struct job job;

static void start(void)
{
	CHECK_EQ(atexit(job_finish), 0);
	CHECK_EQ(job_start(&job), 0);
}

static int new_file_on_task_0(size_t size)
{
	int fd;

	if (job.task != 0)
		return -1;
	fd = memfd_create("shared", MFD_CLOEXEC);
	CHECK(fd >= 0 && ftruncate(fd, (off_t)size) == 0);
	return fd;
}

/* Every task marks its own place in one file, and sees the marks of all. */
static void share_and_check(void)
{
	size_t size = job.nr_tasks * sizeof(atomic_uint);
	int fd = new_file_on_task_0(size);
	atomic_uint *marks;

	CHECK_EQ(share_file(&fd), 0);
	CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
	marks = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(marks != MAP_FAILED);
	marks[job.task]++;
	CHECK_EQ(job_agree(0), 0);
	for (unsigned int task = 0; task < job.nr_tasks; task++)
		CHECK_EQ(marks[task], 1);
	munmap(marks, size);
	close(fd);
}

static void limit_files(rlim_t count)
{
	CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ count, count }), 0);
}

JOB_TEST(share, 3)
{
	start();
	CHECK(job.nr_tasks > 1);
	share_and_check();
}

/* Start-up is linear only if each task sleeps a few times, and the giver a few times for each. */
JOB_TEST(share_with_many_tasks_and_few_descriptors, 300)
{
	struct rusage before, after;

	CHECK_EQ(getrusage(RUSAGE_SELF, &before), 0);
	start();
	limit_files(64);
	share_and_check();
	CHECK_EQ(getrusage(RUSAGE_SELF, &after), 0);
	CHECK(after.ru_nvcsw - before.ru_nvcsw < 100 + (job.task ? 0 : 5 * job.nr_tasks));
}

JOB_TEST(sharing_leaks_no_descriptor, 3)
{
	start();
	limit_files(64);
	for (int round = 0; round < 100; round++)
		share_and_check();
}

static void on_tick(int signal)
{
}

JOB_TEST(timer_signals_change_nothing, 4)
{
	const struct itimerval often = { { 0, 200 }, { 0, 200 } };

	CHECK_EQ(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL), 0);
	CHECK_EQ(setitimer(ITIMER_REAL, &often, NULL), 0);
	start();
	for (int round = 0; round < 200; round++)
		share_and_check();
}

JOB_TEST(task_0_has_no_file, 3)
{
	int fd = -1;

	start();
	if (job.task == 0)
		fd = fail(-ENODEV, "no device: a=b 100%%\n");
	CHECK_EQ(share_file(&fd), -ENODEV);
	CHECK(strstr(error_text(), "no device: a=b 100%\n"));
	share_and_check();
}

JOB_TEST(one_task_cannot_take_the_file, 3)
{
	struct rlimit usual;
	int fd;

	start();
	fd = new_file_on_task_0(1);
	CHECK_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
	if (job.task == 2)
		CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1, usual.rlim_max }), 0);
	CHECK_EQ(share_file(&fd), -EMFILE);
	CHECK_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
	CHECK(job.task == 2 || strstr(error_text(), "task 2: "));
	share_and_check();
}

JOB_TEST(agree, 4)
{
	start();
	for (unsigned int culprit = 0; culprit < job.nr_tasks; culprit++) {
		char text[32];

		snprintf(text, sizeof(text), "fault of %u", culprit);
		CHECK_EQ(job_agree(job.task == culprit ? fail(-EIO, "%s", text) : 0), -EIO);
		CHECK(strstr(error_text(), text));
		CHECK_EQ(job_agree(0), 0);
	}
	CHECK_EQ(job_agree(job.task % 2 ? fail(-EDOM, "odd %0500d", 0) : 0), -EDOM);
	CHECK(strstr(error_text(), "odd 000"));
}

JOB_BODY(alone)
{
	start();
	CHECK(job.task == 0 && job.nr_tasks == 1);
	share_and_check();
}

JOB_TEST(a_program_started_by_a_task_is_alone, 2)
{
	const char *self = build_path("selftests/job/collective");
	int status;
	pid_t child;

	start();
	child = fork();
	if (!child) {
		execl(self, self, "--job-body", "alone", NULL);
		_exit(1);
	}
	CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
	share_and_check();
}

JOB_BODY(task_1_exits_3)
{
	start();
	CHECK_EQ(job_agree(0), 0);
	if (job.task == 1)
		exit(3);
	pause();
}

/* pmix.sh has the launcher refuse one task's first ballot. */
JOB_BODY(a_lost_ballot_fails_one_agreement)
{
	start();
	CHECK(job_agree(0) < 0);
	CHECK_EQ(job_agree(0), 0);
}

JOB_BODY(task_0_never_shares)
{
	int fd = -1;

	start();
	if (job.task != 0) {
		share_file(&fd);
		exit(99);
	}
}

TEST(failures_end_the_job)
{
	EXPECT_EQ(3, job_run("task_1_exits_3", 3, NULL));
	EXPECT_EQ(1, job_run("task_0_never_shares", 3, NULL));
}

JOB_BODY(some_task_is_elsewhere)
{
	int fd;

	start();
	fd = new_file_on_task_0(1);
	CHECK_EQ(share_file(&fd), -EHOSTUNREACH);
	CHECK(strstr(error_text(), "must run on one machine"));
}

JOB_TEST_MAIN
