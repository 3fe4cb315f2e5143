// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/util/error.h"
#include "lib/util/log.h"

enum log_level softmu_log_level;

static unsigned int own_task;

void log_start(enum log_level level, unsigned int task)
{
	own_task = task;
	softmu_log_level = level;
}

void softmu_log(const char *format, ...)
{
	int saved_errno = errno;
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it has just been started. */
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	error_print("task %u: %s", own_task, text);
	errno = saved_errno;
}
