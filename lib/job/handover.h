/* SPDX-License-Identifier: MIT */
/*
 * Passing open files to other processes of the same user on this machine.
 *
 * The server listens on an abstract Unix socket. Anyone can see its name, so a client must also
 * show a secret token. Both are in the ticket, which travels by a channel private to the job.
 * Functions return a descriptor or 0, or else a negative errno with the cause in error_text().
 */
#ifndef LIB_JOB_HANDOVER_H
#define LIB_JOB_HANDOVER_H

#define HANDOVER_MAX_FILES 3

struct handover_files {
	unsigned int count; /* at least 1 */
	int fds[HANDOVER_MAX_FILES];
};

struct handover_ticket {
	char socket_name[40];
	unsigned char token[16];
	char host[72]; /* only to explain a failure */
};

/* Makes a ticket, and returns the listening socket that the ticket names. */
int handover_listen(struct handover_ticket *ticket);

/* Sends @files to each client that has the ticket, until @stop_fd is readable. */
int handover_serve(int listener, const struct handover_ticket *ticket,
		   const struct handover_files *files, int stop_fd);

/* Fills in close-on-exec copies of the files. */
int handover_receive(const struct handover_ticket *ticket, struct handover_files *files);
void handover_close(struct handover_files *files);

#endif
