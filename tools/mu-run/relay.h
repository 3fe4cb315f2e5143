/* SPDX-License-Identifier: MIT */
/*
 * A thread of the front process that copies the tasks' pipes to one of mu-run's streams. A reader
 * that is slow holds up this thread and the tasks that write, but never the keeper or a signal.
 */
#ifndef MU_RUN_RELAY_H
#define MU_RUN_RELAY_H

#include "tools/mu-run/options.h"

enum { TASK_KEEPER = -1 };

/* Whose a pipe is. */
struct pipe_owner {
	int task;
	int stream; /* STDOUT_FILENO or STDERR_FILENO */
};

struct relay;

/* Copies to @fd from the pipes that arrive on @socket, until that is closed. Exits on failure. */
struct relay *relay_start(const struct options *options, int socket, int fd);

/* For the other end of that socket. Sets errno if it fails. */
bool relay_send_pipe(int socket, struct pipe_owner owner, int pipe);

/* Returns whether the relay has ended within @ms. If so it is freed, and may set *@lost_output. */
bool relay_join(struct relay *relay, int ms, bool *lost_output);

#endif
