/* SPDX-License-Identifier: MIT */
/* The text of each thread's latest error, set where the cause is known; and printing errors. */
#ifndef LIB_UTIL_ERROR_H
#define LIB_UTIL_ERROR_H

#include <stddef.h>

/* Output that makes no progress for this long is given up. */
enum { OUTPUT_TIMEOUT_MS = 500 };

/* Sets the thread's error text. The arguments may include error_text(). */
void error_record(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* Sets the error text and evaluates to @code, as in "return fail(-EINVAL, ...)". */
#define fail(code, ...) (error_record(__VA_ARGS__), (code))

/* Never NULL; empty before the thread's first error. */
const char *error_text(void);

/*
 * Prints "softmu: " and a line on standard error. Unlike fprintf() it takes no lock that another
 * thread may hold, is no cancellation point, and gives up if nobody reads.
 */
void error_print(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* Writes to a pipe, socket or terminal; gives up after OUTPUT_TIMEOUT_MS without progress. */
void write_unless_stuck(int fd, const char *bytes, size_t size);

#endif
