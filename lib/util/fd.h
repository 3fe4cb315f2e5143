/* SPDX-License-Identifier: MIT */
/*
 * Keeping our descriptors above 2. A program may run with a standard stream closed. A descriptor of
 * ours that took its number would receive the program's printf(), so every descriptor that we keep
 * passes through here.
 */
#ifndef LIB_UTIL_FD_H
#define LIB_UTIL_FD_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Returns the new descriptor @fd, moved to 3 or above; or -1 with errno set, as when @fd is -1. */
static inline int fd_above_stdio(int fd)
{
	int moved, error;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	error = errno;
	close(fd);
	errno = error;
	return moved;
}

#endif
