// SPDX-License-Identifier: MIT
#include "lib/job/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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
