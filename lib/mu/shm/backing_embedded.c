// SPDX-License-Identifier: MIT
/* The job's pages come from a memfd, which needs no root and no module. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <softmu/layout.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/mu/shm/backing.h"
#include "lib/mu/shm/memfd.h"
#include "lib/util/base.h"
#include "lib/util/cancel.h"

static struct memfd job_file = { .fd = -1 };

/*
 * Detects a segment that is already backed. fallocate() visits each page, which is too slow for
 * every task to repeat on a large segment.
 */
static bool is_in_use(uint64_t offset, uint64_t bytes)
{
	struct mu_atomic_header header = { 0 };
	int state = cancel_disable();
	bool known = pread(job_file.fd, &header, sizeof(header), (off_t)offset) > 0;

	cancel_restore(state);
	return known && header.bytes == bytes;
}

static int embedded_alloc(int fd, uint32_t segment, uint64_t bytes)
{
	int64_t offset = memfd_locate(&job_file, mu_segment_offset(segment), bytes);

	if (offset < 0)
		return (int)offset;
	if (mu_segment_type(segment) == MU_SEGMENT_ATOMIC && is_in_use(offset, bytes))
		return 0;
	return memfd_back(&job_file, offset, bytes);
}

static void embedded_free(int fd, uint32_t first, uint32_t last)
{
	memfd_forget(&job_file, mu_segment_offset(first), mu_segment_offset(last - first + 1));
}

static void *embedded_map(int fd, uint32_t segment, uint64_t offset, uint64_t bytes)
{
	int64_t located = memfd_locate(&job_file, mu_segment_offset(segment) + offset, bytes);

	return located < 0 ? NULL : map_shared(job_file.fd, located, bytes);
}

static int write_status(int fd, const struct mu_status *wanted)
{
	int err = embedded_alloc(fd, 0, mu_status_bytes(wanted->nr_tasks));
	struct mu_status *status = err ? NULL : embedded_map(fd, 0, 0, sizeof(*status));
	struct stat file;

	if (!status)
		return err ?: -ENOMEM;
	*status = *wanted;
	if (status->backing == MU_BACKING_EMBEDDED && !fstat(fd, &file))
		status->job_id = file.st_ino;
	munmap(status, sizeof(*status));
	return 0;
}

int mu_embedded_create(const struct mu_status *status)
{
	int fd = memfd_create_shared(MU_MEMFD_NAME);
	int err;

	if (fd < 0)
		return fd;
	mu_embedded_join(fd);
	err = write_status(fd, status);
	if (!err)
		return fd;
	close(fd);
	return err;
}

void mu_embedded_join(int fd)
{
	memfd_open(&job_file, fd);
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
	.alloc = embedded_alloc,
	.free = embedded_free,
	.map = embedded_map,
	.wait = embedded_wait,
	.wake = embedded_wake,
};
