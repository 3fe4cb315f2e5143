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

/* What this process's threads, the library's among them, have cost so far. */
struct usage {
	double seconds, cpu_seconds;
	uint64_t wake_ups;
};

struct usage usage_now(void);

/* Checks that this process has been asleep since @start, and has been woken only now and then. */
void check_slept_since(struct usage start);

/*
 * A clock that a busy machine slows as much as it slows the library: a thread that counts its naps
 * of 10 ms, at once or from when the word at @trigger is not 0. check_prompt() fails if there have
 * been a second's worth.
 */
void naps_start(const uint64_t *trigger);
void naps_stop(void);
void check_prompt(void);

/* In all tasks of an oversubscribed job, checks that rounds cost switches, not time slices. */
void check_oversubscribed_cost(const char *name, void (*run_rounds)(size_t rounds));

/* Checks that this thread's latest PAMI error contains @words. */
void check_error_says(const char *words);

#endif
