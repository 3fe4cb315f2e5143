// SPDX-License-Identifier: MIT
#include "tools/mu-run/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum stat_field {
	STAT_NAME = 2,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_EXIT_CODE = 52,
};

enum { PF_EXITING = 0x4 };

bool procfs_is_ours(void)
{
	char link[32] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

/* 0 if it cannot be read. */
static long long read_stat(pid_t pid, enum stat_field wanted)
{
	char path[32], text[2048] = "";
	const char *next;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	/* The name is in parentheses, and may hold anything. */
	next = length > 0 ? strrchr(text, ')') : NULL;
	for (unsigned int field = STAT_NAME; next && field < wanted; field++)
		next = strchr(next + 1, ' ');
	return next ? strtoll(next, NULL, 10) : 0;
}

pid_t procfs_parent(pid_t pid)
{
	return (pid_t)read_stat(pid, STAT_PARENT);
}

int procfs_exit_status(pid_t pid)
{
	return read_stat(pid, STAT_FLAGS) & PF_EXITING ? (int)read_stat(pid, STAT_EXIT_CODE) : 0;
}
