/* SPDX-License-Identifier: MIT */
/* How mu-run speaks for itself. */
#ifndef MU_RUN_REPORT_H
#define MU_RUN_REPORT_H

#include <stdlib.h>

/* Exit statuses, as env(1), timeout(1) and the shells have them. */
enum {
	STATUS_USAGE = 2,
	STATUS_TIMED_OUT = 124,
	STATUS_LAUNCHER_FAILED = 125,
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128,
};

/* One line on standard error, in one write, so that the tasks' output cannot split it. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

_Noreturn void exit_with_hint(void);

/* These are for the time before any task has started. The user's mistakes are refused. */
#define refuse(...)  (report(__VA_ARGS__), exit_with_hint())
#define give_up(...) (report(__VA_ARGS__), exit(STATUS_LAUNCHER_FAILED))

/* Such as "signal 9 (Killed)"; valid until the next call. */
const char *describe_signal(int signal);

#endif
