/* SPDX-License-Identifier: MIT */
/* The calling thread's latest error, worded where it is first understood; and printing errors. */
#ifndef LIB_UTIL_ERROR_H
#define LIB_UTIL_ERROR_H

#include <stddef.h>

/* Output that makes no progress for this long is given up. */
enum { OUTPUT_PATIENCE_MS = 500 };

/* Words the thread's latest error. The arguments may include error_text(). */
void error_record(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* The same as an expression worth @code, for "return fail(-EINVAL, ...)". */
#define fail(code, ...) (error_record(__VA_ARGS__), (code))

/* Never NULL; empty before the thread's first error. */
const char *error_text(void);

/*
 * Prints "softmu: " and a line on standard error. Unlike fprintf() it takes no lock that another
 * thread may hold, is no cancellation point, and gives up if nobody reads.
 */
void error_print(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* Writes to a pipe, a socket or a terminal for as long as it takes something. */
void write_unless_stuck(int fd, const char *bytes, size_t size);

#endif
