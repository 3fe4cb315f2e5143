/* SPDX-License-Identifier: MIT */
/*
 * What a job needs of its launcher, be it through PMI-1 or PMIx. A process has one launcher, and
 * one thread calls at a time. Functions return 0 or a negative errno, with the cause in
 * error_text().
 */
#ifndef LIB_JOB_PROTOCOL_H
#define LIB_JOB_PROTOCOL_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What every launcher can store. A key's size counts its terminator. */
enum { PROTOCOL_KEY_MAX = 64, PROTOCOL_VALUE_MAX = 511 };

#define ANY_TASK UINT_MAX

struct protocol {
	/* Gives the tasks of each node a number below JOB_MAX_TASKS, in @hosts, which is all 0. */
	int (*locate)(uint32_t *hosts, unsigned int nr_tasks);

	/* For others to get after the next barrier. -EEXIST may mean that another task was first. */
	int (*put)(const char *key, const void *bytes, size_t size);

	/* Fetches the @size bytes that @owner, or ANY_TASK, put. That there are none is no error. */
	int (*get)(unsigned int owner, const char *key, void *bytes, size_t size, bool *found);

	/* Entering returns a descriptor, which turns readable once all tasks have entered. */
	int (*barrier_enter)(void);
	int (*barrier_wait)(void);

	/* Tells the launcher that this task's exit is no failure. Nothing is called after it. */
	void (*finalize)(void);
};

#endif
