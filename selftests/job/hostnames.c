// SPDX-License-Identifier: MIT
/*
 * Jobs whose launcher gives no PMI_process_mapping. This program's own sendto() hides mu-run's, and
 * its gethostname() puts each task on a host drawn at random.
 */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/job/job.h"
#include "lib/util/error.h"
#include "selftests/support/job.h"
#include "selftests/support/random.h"

static unsigned int nr_requests;

static unsigned int number_in(const char *variable)
{
	return strtoul(getenv(variable) ?: "0", NULL, 10);
}

static unsigned int host_of(unsigned int task)
{
	struct rng rng;

	rng_seed(&rng, test_seed() + task);
	return rng_below(&rng, number_in("NR_HOSTS"));
}

/* The names are as long as can be, and differ only at their ends. */
int gethostname(char *name, size_t size)
{
	unsigned int task = number_in("PMI_RANK");

	if (getenv("NAMELESS") && task == number_in("NAMELESS")) {
		errno = EPERM;
		return -1;
	}
	snprintf(name, size, "a b=%060u", host_of(task));
	return 0;
}

ssize_t sendto(int fd, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG address,
	       socklen_t address_size)
{
	char copy[2048], *key;

	CHECK(size <= sizeof(copy));
	key = memmem(memcpy(copy, bytes, size), size, "PMI_process_mapping", 19);
	if (key)
		*key = 'X';
	nr_requests++;
	return syscall(SYS_sendto, fd, copy, size, flags, NULL, 0);
}

static unsigned int node_of(const struct job *job, unsigned int task)
{
	return job->node_of ? job->node_of[task] : 0;
}

JOB_BODY(placed)
{
	static struct job job;

	CHECK_EQ(atexit(job_finish), 0);
	CHECK_EQ(job_start(&job), 0);
	for (unsigned int task = 0; task < job.nr_tasks; task++)
		CHECK_EQ(node_of(&job, task) == job.node, host_of(task) == host_of(job.task));
	/* Only one task may ask for something of every other. */
	CHECK(nr_requests < 20 + (job.task ? 0 : job.nr_tasks));
}

TEST(host_names_decide)
{
	EXPECT_EQ(0, job_run("placed", 3, "NR_HOSTS=1"));
	EXPECT_EQ(0, job_run("placed", 5, "NR_HOSTS=1000"));
	EXPECT_EQ(0, job_run("placed", 130, "NR_HOSTS=7")); /* the table takes two values */
}

JOB_TEST_WITH(a_task_without_a_name_is_an_error_on_all, 3, "NR_HOSTS=2 NAMELESS=1")
{
	struct job job;

	CHECK_EQ(job_start(&job), -EIO);
	CHECK(strstr(error_text(), "cannot learn this host's name"));
}

JOB_TEST_MAIN
