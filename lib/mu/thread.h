/* SPDX-License-Identifier: MIT */
#ifndef LIB_MU_THREAD_H
#define LIB_MU_THREAD_H

#include <pthread.h>

/* A thread of the library, which takes none of the program's signals. */
int mu_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* For such a thread, as it begins. */
void mu_thread_ask_for_short_slices(void);

#endif
