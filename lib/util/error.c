// SPDX-License-Identifier: MIT
#include "lib/util/error.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "lib/util/cancel.h"

enum { ERROR_TEXT_MAX = 512 };

static _Thread_local char latest[ERROR_TEXT_MAX];

void error_record(const char *format, ...)
{
	char text[ERROR_TEXT_MAX];
	va_list args;

	/* Not straight into latest[], which may be among the arguments. */
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(latest, text, strlen(text) + 1);
}

const char *error_text(void)
{
	return latest;
}

static bool turns_writable(int fd)
{
	struct pollfd output = { .fd = fd, .events = POLLOUT };
	int64_t deadline_ms = now_ms() + OUTPUT_TIMEOUT_MS;

	/* A signal cuts the wait short. */
	for (int64_t left_ms = OUTPUT_TIMEOUT_MS; left_ms > 0; left_ms = deadline_ms - now_ms())
		if (poll(&output, 1, (int)left_ms) > 0)
			return true;
	return false;
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
void write_unless_stuck(int fd, const char *bytes, size_t size)
{
	while (size && turns_writable(fd)) {
		ssize_t written = write(fd, bytes, min_size(size, PIPE_BUF));

		if (written < 0 && (errno == EINTR || errno == EAGAIN))
			continue;
		if (written <= 0)
			return;
		bytes += written;
		size -= written;
	}
}

void error_print(const char *format, ...)
{
	char line[2 * ERROR_TEXT_MAX] = "softmu: ";
	size_t length = strlen(line);
	int cancel_state = cancel_disable();
	va_list args;

	va_start(args, format);
	vsnprintf(line + length, sizeof(line) - length, format, args);
	va_end(args);
	length = strlen(line);
	line[length++] = '\n';
	write_unless_stuck(fileno_unlocked(stderr), line, length);
	cancel_restore(cancel_state);
}
