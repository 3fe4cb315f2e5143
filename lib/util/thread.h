/* SPDX-License-Identifier: MIT */
#ifndef LIB_UTIL_THREAD_H
#define LIB_UTIL_THREAD_H

#include <pthread.h>

/*
 * A thread of the library, which takes none of the program's signals. Its stack is small, since
 * that counts against the program's address space and locked memory.
 */
int mu_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* The same for one that runs the program's code, which expects a stack of the usual size. */
int mu_thread_start_for_callbacks(pthread_t *thread, const char *name, void *(*run)(void *),
				  void *argument);

/* For such a thread, as it begins. */
void mu_thread_ask_for_short_slices(void);

#endif
