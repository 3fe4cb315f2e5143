/* SPDX-License-Identifier: MIT */
/*
 * Errors. Functions return MPI_SUCCESS or a code from fail(), which bears a class and a text, and
 * chain as "check(a) ?: check(b) ?: work()". An entry point raises the result
 * once, with no lock held: that adds the call and the rank, and runs the error handler.
 */
#ifndef LIB_MPI_RUNTIME_ERROR_H
#define LIB_MPI_RUNTIME_ERROR_H

#include <pamix.h>

#include "lib/mpi/runtime/object.h"

int error_create(int class, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));
int error_from_pami(pami_result_t result) __attribute__((cold));

/* Tells the compiler and the analyser that a code is not MPI_SUCCESS. */
static always_inline int failure(int code)
{
	if (!code)
		__builtin_unreachable();
	return code;
}

/* The text names the argument: fail(MPI_ERR_COUNT, "count is %d", count). */
#define fail(class, ...) failure(error_create(class, __VA_ARGS__))
#define fail_memory()	 fail(MPI_ERR_NO_MEM, "out of memory")

/* Call this right after a PAMI call or in its callback, while PAMI's error text is still set. */
static always_inline int pami_code(pami_result_t result)
{
	return likely(result == PAMI_SUCCESS) ? MPI_SUCCESS : failure(error_from_pami(result));
}

#define check_pointer(pointer) \
	(likely(pointer) ? MPI_SUCCESS : fail(MPI_ERR_ARG, "%s is NULL", #pointer))
#define check_count(count)                    \
	(likely((count) >= 0) ? MPI_SUCCESS : \
				fail(MPI_ERR_COUNT, "%s is %lld", #count, (long long)(count)))
/* For a number that is no buffer's count. */
#define check_length(n) \
	(likely((n) >= 0) ? MPI_SUCCESS : fail(MPI_ERR_ARG, "%s is %lld", #n, (long long)(n)))
/* An array of no items may be NULL. */
#define check_array(array, count) ((count) > 0 ? check_pointer(array) : MPI_SUCCESS)

/* Returns -1 if @code is no error code. */
int error_class(int code);

int check_error_code(int errorcode);

/* Writes at most MPI_MAX_ERROR_STRING bytes. */
void error_describe(int code, char *text);

/* Returns a code of the same class, whose text begins with @call and this rank. */
int error_in_call(int code, const char *call);

/* A file's default handler prints every error that has not been muted. Returns @code. */
int error_mute(int code);
bool error_is_muted(int code);

/* Ends the job, for an error that can be neither returned nor ignored. */
void error_die(int code, const char *call) __attribute__((cold, noreturn));

/* error_added.c */

/* What MPI_LASTUSEDCODE points to. */
extern int last_used_code;

/* As error_class() and error_describe(); -1 and false unless the program has added @code. */
int added_error_class(int code);
bool added_error_describe(int code, char *text);

/* With MPI_SUCCESS for an @errorclass, this adds a class. */
int error_add(int errorclass, int *code);
int check_error_class(int errorclass);
int error_add_string(int errorcode, const char *string);

enum removal { REMOVE_TEXT, REMOVE_CODE, REMOVE_CLASS };

int error_remove(enum removal removal, int code, const char *argument);

#endif
