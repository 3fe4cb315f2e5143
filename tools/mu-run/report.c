// SPDX-License-Identifier: MIT
#include "tools/mu-run/report.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void report(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* Some of it is a task's choice, and must not steer the terminal. */
	for (char *letter = text; *letter; letter++)
		if (iscntrl((unsigned char)*letter))
			*letter = '?';
	fprintf(stderr, "mu-run: %s\n", text);
}

void exit_with_hint(void)
{
	fputs("Try 'mu-run --help'.\n", stderr);
	exit(STATUS_USAGE);
}

const char *describe_signal(int signal)
{
	static char text[80];

	snprintf(text, sizeof(text), "signal %d (%s)", signal, strsignal(signal));
	return text;
}
