/* SPDX-License-Identifier: MIT */
/* The process that runs the job: it starts the tasks, serves them, and sees them all gone. */
#ifndef MU_RUN_KEEPER_H
#define MU_RUN_KEEPER_H

#include <signal.h>

#include "tools/mu-run/options.h"
#include "tools/mu-run/output.h"

/* The keeper's parent-death signal. */
#define SIGNAL_FRONT_DIED SIGRTMIN

/* The value that comes with a signal which the front process relays by sigqueue(). */
enum { RELAY_TO_TASKS, RELAY_TASKS_HAVE_IT };

struct signal_sets {
	sigset_t original_mask;
	sigset_t awaited; /* blocked, in both processes */
};

static inline bool signal_ends_job(int signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

/* Returns mu-run's exit status. */
int keeper_run(const struct options *options, const struct output *output,
	       const struct signal_sets *signals);

#endif
