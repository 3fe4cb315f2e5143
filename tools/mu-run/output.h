/* SPDX-License-Identifier: MIT */
/*
 * Where the tasks' standard output and error go. A stream that several tasks share is relayed, so
 * that their lines stay whole, unless it is a terminal: there programs need the real thing, and the
 * kernel keeps each write in one piece.
 */
#ifndef MU_RUN_OUTPUT_H
#define MU_RUN_OUTPUT_H

#include "tools/mu-run/options.h"

enum { NR_STREAMS = 2 };

struct output {
	const struct options *options;
	struct outlet {
		int front_socket; /* these are -1 if the stream has no relay of its own */
		int keeper_socket;
		struct relay *relay;
	} outlets[NR_STREAMS];
	bool is_merged; /* both streams are one file, which the first outlet serves */
};

/* Before the keeper is forked. Exits on failure. */
void output_plan(struct output *output, const struct options *options);

/* In the front, after the fork. */
void output_start_relays(struct output *output);

/* Returns whether all has been written within about @ms, and sets *@lost if some could not be. */
bool output_finish(struct output *output, int ms, bool *lost);

/* In the keeper: its own reports go through the relay too. Sets errno if it fails. */
bool output_join_as_keeper(const struct output *output);

/* The socket to poll for room before another task is connected, or -1 if there is room now. */
int output_congested_fd(const struct output *output);

/* Sets @ends to the task's pipes, or to -1 where it keeps our stream. Close them even on failure. */
bool output_connect(const struct output *output, unsigned int task, int ends[NR_STREAMS]);

#endif
