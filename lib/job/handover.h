/* SPDX-License-Identifier: MIT */
/*
 * Passing an open file to other processes of the same user on this machine.
 *
 * The giver listens on an abstract Unix socket. Anyone can see its name, so a taker must also
 * show a secret token. Both are in the ticket, which travels by a channel private to the job.
 * Functions return a descriptor or 0, or else a negative errno with the cause in error_text().
 */
#ifndef LIB_JOB_HANDOVER_H
#define LIB_JOB_HANDOVER_H

struct handover_ticket {
	char socket_name[40];
	unsigned char token[16];
	char host[72]; /* only to explain a failure */
};

/* Makes a ticket and returns the socket that honours it. */
int handover_listen(struct handover_ticket *ticket);

/* Gives @file to each caller who has the ticket, until @stop_fd is readable. */
int handover_serve(int listener, const struct handover_ticket *ticket, int file, int stop_fd);

/* Returns a close-on-exec copy of the file. */
int handover_take(const struct handover_ticket *ticket);

#endif
