// SPDX-License-Identifier: MIT
/* The job's pages come from a memfd, which needs no root and no module. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <softmu/layout.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/job/error.h"
#include "lib/mu/backing.h"
#include "lib/base.h"
#include "lib/mu/memfd.h"

static int embedded_alloc(int fd, uint32_t segment, uint64_t bytes)
{
	uint64_t offset = mu_segment_offset(segment);
	int err = memfd_back(fd, offset, bytes);

	if (err || mu_segment_type(segment) != MU_SEGMENT_ATOMIC)
		return err;
	offset += offsetof(struct mu_atomic_header, bytes);
	if (pwrite(fd, &bytes, sizeof(bytes), (off_t)offset) < 0)
		return fail(-errno, "cannot write to the job's memfd: %s", strerror(errno));
	return 0;
}

static int write_status(int fd, unsigned int nr_tasks)
{
	struct mu_status status = {
		.magic = MU_MAGIC,
		.abi_version = MU_ABI_VERSION,
		.backing = MU_BACKING_EMBEDDED,
		.nr_tasks = nr_tasks,
	};
	struct stat file;
	int err = embedded_alloc(fd, 0, mu_status_bytes(nr_tasks));

	if (err)
		return err;
	if (!fstat(fd, &file))
		status.job_id = file.st_ino;
	snprintf(status.name, sizeof(status.name), "%s", program_invocation_short_name);
	if (pwrite(fd, &status, sizeof(status), 0) < 0)
		return fail(-errno, "cannot write to the job's memfd: %s", strerror(errno));
	return 0;
}

static int embedded_create(unsigned int nr_tasks)
{
	int fd = memfd_create_sparse(MU_MEMFD_NAME);
	int err;

	if (fd < 0)
		return fd;
	err = write_status(fd, nr_tasks);
	if (!err)
		return fd;
	close(fd);
	return err;
}

static int embedded_join(int job_fd, unsigned int task)
{
	return job_fd;
}

static void embedded_free(int fd, uint32_t first, uint32_t last)
{
	memfd_release(fd, mu_segment_offset(first), mu_segment_offset(last - first + 1));
}

static void embedded_wait(int fd, struct mu_bell bell, uint32_t expected, int64_t timeout_ns)
{
	struct timespec timeout = timespec_of(timeout_ns);

	syscall(SYS_futex, bell.word, FUTEX_WAIT, expected, timeout_ns < 0 ? NULL : &timeout);
}

static void embedded_wake(int fd, struct mu_bell bell)
{
	syscall(SYS_futex, bell.word, FUTEX_WAKE, INT_MAX);
}

const struct mu_backing_ops mu_embedded_backing = {
	.name = "embedded",
	.create = embedded_create,
	.join = embedded_join,
	.alloc = embedded_alloc,
	.free = embedded_free,
	.wait = embedded_wait,
	.wake = embedded_wake,
};
