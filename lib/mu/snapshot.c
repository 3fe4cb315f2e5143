// SPDX-License-Identifier: MIT
#include "lib/mu/snapshot.h"

#include <sys/mman.h>

#include "lib/fd.h"
#include "lib/mu/node.h"

/* The parent reads until the child has closed its end, has died, or was never born. */
static int pipe_fds[2];

void mu_snapshot_begin(void)
{
	if (pipe2(pipe_fds, O_CLOEXEC))
		pipe_fds[0] = pipe_fds[1] = -1;
	pipe_fds[0] = fd_above_stdio(pipe_fds[0]);
	pipe_fds[1] = fd_above_stdio(pipe_fds[1]);
}

void mu_snapshot_end(void)
{
	int error = errno;
	char nothing;

	close(pipe_fds[1]);
	while (!mu_node.forked && read(pipe_fds[0], &nothing, 1) < 0 && errno == EINTR)
		;
	close(pipe_fds[0]);
	errno = error;
}

static void read_range(int fd, uint8_t *to, off_t from, off_t end)
{
	for (ssize_t got = 1; from < end && got > 0; from += got, to += got)
		got = TEMP_FAILURE_RETRY(pread(fd, to, end - from, from));
}

void mu_snapshot_copy(void *start, uint64_t bytes, int fd, uint64_t offset)
{
	off_t first = (off_t)offset, end = first + (off_t)bytes;

	/* A child that cannot have the memory must fault, and not write to its parent's. */
	if (mmap(start, bytes, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
		munmap(start, bytes);
		return;
	}
	for (off_t data, hole = first; hole < end;) {
		data = lseek(fd, hole, SEEK_DATA);
		if (data < 0 || data >= end)
			return;
		hole = lseek(fd, data, SEEK_HOLE);
		hole = hole < 0 || hole > end ? end : hole;
		read_range(fd, (uint8_t *)start + (data - first), data, hole);
	}
}
