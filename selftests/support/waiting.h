/* SPDX-License-Identifier: MIT */
/* The three ways to wait on task.context, as steps of a loop. A lost wake-up ends the task. */
#ifndef SELFTESTS_SUPPORT_WAITING_H
#define SELFTESTS_SUPPORT_WAITING_H

#include "selftests/support/task.h"

/* No test leaves a sleeper without news for this long. */
#define LOST_SECONDS 30

void step_polling(void);
void step_blocking(void);
void step_epoll(void);

/* Whether the context's descriptor is readable within @milliseconds. */
bool descriptor_fires(int milliseconds);

#define STEP_UNTIL(step, condition)							\
	for (struct wait wait_ = { #condition, __FILE__, __LINE__, 0, 0 }; not_yet(condition);	\
	     wait_step(&wait_, NULL, 0))						\
		(step)()

double seconds_on(clockid_t clock);
double seconds_now(void);

/* For all tasks of a crowded job: checks that rounds cost context switches, not time slices. */
void check_cost_of_crowding(const char *name, void (*run_rounds)(size_t rounds));

/* Checks that this thread's latest PAMI error contains @words. */
void check_error_says(const char *words);

#endif
