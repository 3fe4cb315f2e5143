/* SPDX-License-Identifier: MIT */
/* The processes that mu-run starts. */
#ifndef MU_RUN_TASKS_H
#define MU_RUN_TASKS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "tools/mu-run/options.h"
#include "tools/mu-run/output.h"

struct tasks {
	const struct options *options;
	const struct output *output;
	struct binding *binding;
	bool outnumber_cpus;
	unsigned int nr_started;
	unsigned int nr_running;
	pid_t *pids; /* 0 once reaped */
	int *exec_errors; /* shared with each task until it execs */
	int null_fd;
	/* As mu-run's caller had them, and as the tasks get them. */
	sigset_t signal_mask;
	struct rlimit file_limit;
};

/* Reports its own failure. Call tasks_destroy() either way. */
bool tasks_init(struct tasks *tasks, const struct options *options, const struct output *output,
		const sigset_t *signal_mask);
void tasks_destroy(struct tasks *tasks);

/* Starts task number nr_started, with a copy of @pmi_fd. Sets errno if it cannot. */
bool tasks_start_next(struct tasks *tasks, int pmi_fd);

/* Notes that @pid was reaped. Returns its task, or -1 if it was just a task's descendant. */
int tasks_forget(struct tasks *tasks, pid_t pid);

/* Signals the running tasks, but not their children. */
void tasks_signal(const struct tasks *tasks, int signal);

#endif
