/* SPDX-License-Identifier: MIT */
/* Has allocations fail. The one file of a test that includes this defines must_fail(). */
#ifndef SELFTESTS_SUPPORT_FAILING_MALLOC_H
#define SELFTESTS_SUPPORT_FAILING_MALLOC_H

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* This is asked only once start_failing_malloc() has been called. */
static bool must_fail(void *caller, size_t bytes);

static bool may_fail;

static inline void start_failing_malloc(void)
{
	__atomic_store_n(&may_fail, true, __ATOMIC_RELAXED);
}

static inline bool is_in_library(void *address, const char *name)
{
	Dl_info info;

	return dladdr(address, &info) && strstr(info.dli_fname, name);
}

/* These run before a sanitizer has started, so they may not be instrumented. */
#define EARLY __attribute__((visibility("default"), no_sanitize("address", "undefined", "thread")))
#define UNLESS_FAILING(function, bytes, ...)					\
	do {									\
		static __typeof__(function) *next;				\
										\
		if (!next)							\
			next = dlsym(RTLD_NEXT, #function);			\
		if (!__atomic_load_n(&may_fail, __ATOMIC_RELAXED) ||		\
		    !must_fail(__builtin_return_address(0), bytes))		\
			return next(__VA_ARGS__);				\
		errno = ENOMEM;							\
	} while (0)

EARLY void *malloc(size_t bytes)
{
	UNLESS_FAILING(malloc, bytes, bytes);
	return NULL;
}

EARLY void *calloc(size_t count, size_t bytes)
{
	UNLESS_FAILING(calloc, count * bytes, count, bytes);
	return NULL;
}

EARLY void *aligned_alloc(size_t alignment, size_t bytes)
{
	UNLESS_FAILING(aligned_alloc, bytes, alignment, bytes);
	return NULL;
}

#endif
