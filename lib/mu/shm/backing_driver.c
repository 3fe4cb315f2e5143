// SPDX-License-Identifier: MIT
/*
 * The job's pages come from /dev/softmu. The driver's limits must not fail a job that would have
 * run without it, so a segment that it refuses lies in the job's memfd. The driver answers ENOENT
 * for such a segment.
 */
#include <errno.h>
#include <softmu/layout.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/mu/shm/backing.h"
#include "lib/mu/shm/driver_probe.h"
#include "lib/mu/shm/memfd.h"
#include "lib/util/error.h"
#include "lib/util/fd.h"

static int refused(const char *what)
{
	int error = errno;

	if (error == EDQUOT)
		return fail(
			-ENOMEM,
			"the driver cannot %s: softmu.max_user_mib or max_total_mib is reached, or ulimit -l for a user who is not admitted",
			what);
	return fail(-error, "the driver cannot %s: %s", what, strerror(error));
}

int mu_driver_create(unsigned int nr_tasks, bool required, struct mu_status *status)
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
	memcpy(create.name, status->name, sizeof(create.name));
	err = required ? 0 : mu_driver_check_fit(&info, nr_tasks);
	if (!err && ioctl(fd, MU_IOCTL_JOB_CREATE, &create))
		err = refused("create a job");
	if (err) {
		close(fd);
		return err;
	}
	status->backing = MU_BACKING_DRIVER;
	status->nr_tasks = 0;
	status->job_id = create.out_job_id;
	memcpy(status->key, create.out_key, sizeof(status->key));
	return fd;
}

int mu_driver_join(int job_fd, unsigned int task)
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
	struct mu_segment_alloc alloc = {
		.size = sizeof(alloc),
		.flags = MU_SEGMENT_F_FINAL,
		.segment = segment,
		.bytes = bytes,
	};

	if (!ioctl(fd, MU_IOCTL_SEGMENT_ALLOC, &alloc))
		return 0;
	if (errno == EDQUOT || errno == ENOMEM)
		return mu_embedded_backing.alloc(fd, segment, bytes);
	return refused("allocate shared pages");
}

static void driver_free(int fd, uint32_t first, uint32_t last)
{
	struct mu_segment_free range = { .size = sizeof(range), .first = first, .last = last };

	ioctl(fd, MU_IOCTL_SEGMENT_FREE, &range);
	mu_embedded_backing.free(fd, first, last);
}

static void *driver_map(int fd, uint32_t segment, uint64_t offset, uint64_t bytes)
{
	void *pages = map_shared(fd, mu_segment_offset(segment) + offset, bytes);

	return pages || errno != ENOENT ? pages :
					  mu_embedded_backing.map(fd, segment, offset, bytes);
}

static void driver_wait(int fd, struct mu_bell bell, uint32_t expected, int64_t timeout_ns)
{
	struct mu_wait wait = {
		.size = sizeof(wait),
		.offset = bell.offset,
		.timeout_ns = timeout_ns,
		.expected = expected,
	};

	if (ioctl(fd, MU_IOCTL_WAIT, &wait) && errno == ENOENT)
		mu_embedded_backing.wait(fd, bell, expected, timeout_ns);
}

static void driver_wake(int fd, struct mu_bell bell)
{
	struct mu_wake wake = { .size = sizeof(wake), .offset = bell.offset };

	if (ioctl(fd, MU_IOCTL_WAKE, &wake) && errno == ENOENT)
		mu_embedded_backing.wake(fd, bell);
}

const struct mu_backing_ops mu_driver_backing = {
	.name = "driver",
	.alloc = driver_alloc,
	.free = driver_free,
	.map = driver_map,
	.wait = driver_wait,
	.wake = driver_wake,
	.sees_deaths = true,
	.has_regions = true,
};
