/* SPDX-License-Identifier: MIT */
/* Starting the library's own threads. */
#ifndef LIB_UTIL_THREAD_H
#define LIB_UTIL_THREAD_H

#include <pthread.h>

/*
 * Starts a thread that takes none of the program's signals. Its stack is small, since a stack
 * counts against the program's address space and locked memory.
 */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* Like thread_start(), but with a stack of the usual size, for running the program's code. */
int thread_start_for_callbacks(pthread_t *thread, const char *name, void *(*run)(void *),
			       void *argument);

/* A new thread calls this so that, when woken, it can preempt a computing task. */
void thread_ask_for_short_slices(void);

#endif
