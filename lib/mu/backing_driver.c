// SPDX-License-Identifier: MIT
/* The job's pages come from /dev/softmu. */
#include <errno.h>
#include <softmu/layout.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/fd.h"
#include "lib/job/error.h"
#include "lib/mu/backing.h"
#include "lib/mu/memfd.h"
#include "lib/mu/probe.h"

static int refused(const char *what)
{
	int error = errno;

	if (error == EDQUOT)
		return fail(-ENOMEM,
			    "the driver cannot %s: softmu.max_user_mib or max_total_mib is reached",
			    what);
	return fail(-error, "the driver cannot %s: %s", what, strerror(error));
}

static int driver_create(unsigned int nr_tasks)
{
	struct mu_job_create create = {
		.size = sizeof(create),
		.abi_version = MU_ABI_VERSION,
		.nr_tasks = nr_tasks,
	};
	struct mu_info info;
	int fd = mu_probe_driver(&info);
	int err;

	if (fd < 0)
		return fd;
	snprintf(create.name, sizeof(create.name), "%s", program_invocation_short_name);
	if (!ioctl(fd, MU_IOCTL_JOB_CREATE, &create))
		return fd;
	err = refused("create a job");
	close(fd);
	return err;
}

static int driver_join(int job_fd, unsigned int task)
{
	struct mu_task_join join = { .size = sizeof(join), .task = task };
	int fd = fd_above_stdio(ioctl(job_fd, MU_IOCTL_TASK_JOIN, &join));

	if (fd < 0)
		fd = refused("admit this task");
	close(job_fd);
	return fd;
}

static int driver_alloc(int fd, uint32_t segment, uint64_t bytes)
{
	struct mu_segment_alloc alloc = { .size = sizeof(alloc),
					  .segment = segment,
					  .bytes = bytes };

	return ioctl(fd, MU_IOCTL_SEGMENT_ALLOC, &alloc) ? refused("allocate shared pages") : 0;
}

static void driver_free(int fd, uint32_t first, uint32_t last)
{
	struct mu_segment_free range = { .size = sizeof(range), .first = first, .last = last };

	ioctl(fd, MU_IOCTL_SEGMENT_FREE, &range);
}

static void *driver_map(int fd, uint32_t segment, uint64_t offset, uint64_t bytes)
{
	return map_shared(fd, mu_segment_offset(segment) + offset, bytes);
}

static void driver_wait(int fd, struct mu_bell bell, uint32_t expected, int64_t timeout_ns)
{
	struct mu_wait wait = {
		.size = sizeof(wait),
		.offset = bell.offset,
		.timeout_ns = timeout_ns,
		.expected = expected,
	};

	ioctl(fd, MU_IOCTL_WAIT, &wait);
}

static void driver_wake(int fd, struct mu_bell bell)
{
	struct mu_wake wake = { .size = sizeof(wake), .offset = bell.offset };

	ioctl(fd, MU_IOCTL_WAKE, &wake);
}

const struct mu_backing_ops mu_driver_backing = {
	.name = "driver",
	.create = driver_create,
	.join = driver_join,
	.alloc = driver_alloc,
	.free = driver_free,
	.map = driver_map,
	.wait = driver_wait,
	.wake = driver_wake,
	.sees_deaths = true,
	.reaches_memory = true,
};
