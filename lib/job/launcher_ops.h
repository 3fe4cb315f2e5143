/* SPDX-License-Identifier: MIT */
/*
 * The operations that a job needs of its launcher, through PMI-1 or PMIx. A process has one
 * launcher, and one thread calls at a time. Functions return 0 or a negative errno, with the cause
 * in error_text().
 */
#ifndef LIB_JOB_LAUNCHER_OPS_H
#define LIB_JOB_LAUNCHER_OPS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/util/error.h"

/* The longest key, with its terminator, and the longest value that every launcher can store. */
enum { LAUNCHER_KEY_MAX = 64, LAUNCHER_VALUE_MAX = 511 };

struct launcher_ops {
	/*
	 * Fills @hosts, which starts zeroed, with a number below JOB_MAX_TASKS for each task's
	 * node. If the launcher does not know the nodes, every task gets -ENODATA.
	 */
	int (*locate)(uint32_t *hosts, unsigned int nr_tasks);

	/* Finds which program of the launcher's command line this task runs, from 0; or else -1. */
	int (*get_appnum)(int *appnum);

	/* Stores a value that others can get after the next vote. Each key is put only once. */
	int (*put)(const char *key, const void *bytes, size_t size);

	/* Fetches the @size bytes that @owner put. If there are none, fails or clears *@found. */
	int (*get)(unsigned int owner, const char *key, void *bytes, size_t size, bool *found);

	/*
	 * A *vote* is a barrier in two halves, under a fresh @key, in which each task may raise an
	 * @objection of more than one byte. vote_enter() returns a descriptor that turns readable
	 * once all have entered. vote_wait() fetches one of the objections, if there were any.
	 */
	int (*vote_enter)(const char *key, const void *objection, size_t size);
	int (*vote_wait)(const char *key, void *objection, size_t size, bool *found);

	/* Tells the launcher that this task's exit is no failure. Nothing is called after it. */
	void (*finalize)(void);

	/* Asks the launcher to end the job. Only this call may run concurrently with another. */
	void (*abort)(int status, bool after_loss);
};

/* Gets what @owner must have put before the latest vote. */
static inline int launcher_fetch(const struct launcher_ops *launcher, unsigned int owner,
				 const char *key, void *bytes, size_t size)
{
	bool found = false;
	int err = launcher->get(owner, key, bytes, size, &found);

	if (!err && !found)
		return fail(-ENOENT, "task %u left no %s with the launcher; %s", owner, key,
			    "do all tasks use one libpami?");
	return err;
}

#endif
