/* SPDX-License-Identifier: MIT */
/* Sizing the stack of a new thread. */
#ifndef LIB_UTIL_STACK_SIZE_H
#define LIB_UTIL_STACK_SIZE_H

#include <dlfcn.h>
#include <pthread.h>

/*
 * Gives a thread @bytes of stack to use. glibc takes static TLS out of a thread's stack: the
 * program's and its libraries' variables, and a reserve that GLIBC_TUNABLES can raise. The only
 * function that reports this size is private, so it is looked up: linking to it would tie us to one
 * glibc.
 */
static inline void set_usable_stack_size(pthread_attr_t *attributes, size_t bytes)
{
	size_t (*get_minstack)(const pthread_attr_t *) = dlsym(RTLD_DEFAULT,
							       "__pthread_get_minstack");

	pthread_attr_setstacksize(attributes,
				  bytes + (get_minstack ? get_minstack(attributes) : 0));
}

#endif
