// SPDX-License-Identifier: MIT
/*
 * fflush(NULL) waits for the lock of every stream, and a thread in fgets() or in a blocked write
 * holds one for good. No call of libc's leaves such a stream out, so this file walks glibc's list
 * of streams itself. It does so without the list's lock, which a thread that is stuck in
 * fflush(NULL) or fclose() holds.
 */
#include "lib/job/flush.h"

#include <stdio.h>
#include <stdio_ext.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/util/base.h"
#include "lib/util/error.h"

extern FILE *all_streams __asm__("_IO_list_all");

/* Callers must poll: no event tells that a stream's lock is free or that a pipe is empty. */
static bool nap_before(int64_t deadline_ms)
{
	nap_ns(NSEC_PER_MSEC);
	return now_ms() < deadline_ms;
}

static bool needs_a_reader(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode);
}

static void flush_locked(FILE *stream)
{
	int fd = fileno_unlocked(stream);

	if (fwide(stream, 0) > 0 || !needs_a_reader(fd)) {
		fflush_unlocked(stream);
		return;
	}
	write_unless_stuck(fd, stream->_IO_write_base, __fpending(stream));
	__fpurge(stream);
}

/* Returns false if some stream has output, but another thread holds its lock. */
static bool flush_free_streams(void)
{
	bool all = true;

	for (FILE *stream = all_streams; stream; stream = stream->_chain) {
		if (!__fwriting(stream) || !__fpending(stream))
			continue;
		if (ftrylockfile(stream))
			all = false;
		else
			flush_locked(stream);
	}
	return all;
}

void flush_streams(void)
{
	int64_t deadline_ms;

	if (flush_free_streams())
		return;
	deadline_ms = now_ms() + OUTPUT_TIMEOUT_MS;
	while (nap_before(deadline_ms) && !flush_free_streams())
		;
}

static bool has_unread_bytes(int fd)
{
	struct stat file;
	int count;

	return !fstat(fd, &file) && S_ISFIFO(file.st_mode) && !ioctl(fd, FIONREAD, &count) && count;
}

void flush_pipes(void)
{
	int64_t deadline_ms = now_ms() + OUTPUT_TIMEOUT_MS;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		while (has_unread_bytes(fd) && nap_before(deadline_ms))
			;
}
