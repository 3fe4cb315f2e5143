/* SPDX-License-Identifier: MIT */
/* Saving a program's buffered output when it is about to end abruptly. */
#ifndef LIB_JOB_FLUSH_H
#define LIB_JOB_FLUSH_H

/*
 * As fflush(NULL), but it gives up on a stream that another thread keeps locked, or that nobody
 * reads. The streams stay locked, so the process must exit afterwards.
 */
void flush_streams(void);

/* Gives the readers of standard output and error, if those are pipes, a moment to empty them. */
void flush_pipes(void);

#endif
