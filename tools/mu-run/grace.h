/* SPDX-License-Identifier: MIT */
/* The time that a job has to save its state, after a signal has told mu-run to end it. */
#ifndef MU_RUN_GRACE_H
#define MU_RUN_GRACE_H

#include <stdbool.h>
#include <stdint.h>

/* Start with it zeroed. */
struct grace {
	int signal;
	int64_t start_ms;
	int64_t end_ms;
	bool was_relayed; /* the front has had a signal */
	bool was_direct; /* the keeper has */
	bool is_announced;
};

/* Call this once the signal is passed on, which on a busy machine takes longer than a copy does. */
void grace_begin(struct grace *grace, int signal, bool is_relayed, int64_t duration_ms);

/* Notes a later signal. Returns whether it is a second request, rather than a copy of the first. */
bool grace_is_refused(struct grace *grace, bool is_relayed);

/*
 * 0 if the time is up. A process that ignores the signal gets its time too: many handlers begin by
 * ignoring it, and a task may have had the signal before we did.
 */
int64_t grace_left_ms(struct grace *grace);

#endif
