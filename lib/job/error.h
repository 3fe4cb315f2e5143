/* SPDX-License-Identifier: MIT */
/* The calling thread's latest error, worded where it is first understood. */
#ifndef LIB_JOB_ERROR_H
#define LIB_JOB_ERROR_H

/* Words the thread's latest error. The arguments may include error_text(). */
void error_record(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* The same as an expression worth @code, for "return fail(-EINVAL, ...)". */
#define fail(code, ...) (error_record(__VA_ARGS__), (code))

/* Never NULL; empty before the thread's first error. */
const char *error_text(void);

#endif
