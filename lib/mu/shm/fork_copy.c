// SPDX-License-Identifier: MIT
#include "lib/mu/shm/fork_copy.h"

#include <sys/mman.h>

#include "lib/mu/shm/node.h"
#include "lib/util/fd.h"

/* The parent blocks on this pipe until the child closes its end or dies, or fork() has failed. */
static int pipe_fds[2];

bool mu_fork_copy_begin(void)
{
	if (pipe2(pipe_fds, O_CLOEXEC))
		pipe_fds[0] = pipe_fds[1] = -1;
	pipe_fds[0] = fd_above_stdio(pipe_fds[0]);
	pipe_fds[1] = fd_above_stdio(pipe_fds[1]);
	return pipe_fds[0] >= 0 && pipe_fds[1] >= 0;
}

void mu_fork_copy_end(void)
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

/* Returns NULL for lack of memory. If @start is NULL, the kernel chooses the address. */
static void *copy_to(void *start, uint64_t bytes, int fd, uint64_t offset)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start ? MAP_FIXED : 0);
	uint8_t *copy = mmap(start, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
	off_t first = (off_t)offset, end = first + (off_t)bytes;

	if (copy == MAP_FAILED)
		return NULL;
	for (off_t data, hole = first; hole < end;) {
		data = lseek(fd, hole, SEEK_DATA);
		if (data < 0 || data >= end)
			break;
		hole = lseek(fd, data, SEEK_HOLE);
		hole = hole < 0 || hole > end ? end : hole;
		read_range(fd, copy + (data - first), data, hole);
	}
	return copy;
}

void mu_fork_copy_in_child(void *start, uint64_t bytes, int fd, uint64_t offset)
{
	/* A child that cannot have the memory must fault, and not write to its parent's. */
	if (!copy_to(start, bytes, fd, offset))
		munmap(start, bytes);
}

void *mu_fork_copy_in_parent(uint64_t bytes, int fd, uint64_t offset)
{
	return copy_to(NULL, bytes, fd, offset);
}

bool mu_fork_copy_move(void *copy, void *start, uint64_t bytes)
{
	return mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED;
}
