/* SPDX-License-Identifier: MIT */
/* A call from Fortran: how its function is exported, and how it ends. */
#ifndef LIB_MPI_FORTRAN_CALL_H
#define LIB_MPI_FORTRAN_CALL_H

#include "lib/mpi/fortran/hooks.h"
#include "lib/util/base.h"

#define exported __attribute__((visibility("default")))
#define rarely	 __attribute__((cold, __noinline__))

/* Begins the definition of a subroutine, which no header declares. */
#define SUBROUTINE(name, ...)		 \
	exported void name(__VA_ARGS__); \
	void name(__VA_ARGS__)
#define ALIAS(name, target) extern __typeof__(target) name exported __attribute__((alias(#target)))

struct call {
	const char *name;
	int owner; /* the handle of what has the error handler, or MPI_COMM_NULL */
};

int call_raise(const struct call *call, int errorclass, const char *format, ...)
	__attribute__((cold, format(printf, 3, 4)));

/* Tells the compiler and the analyser that a code is not MPI_SUCCESS. */
static always_inline int refusal(int code)
{
	if (!code)
		__builtin_unreachable();
	return code;
}

/* Both run the error handler at once, and return the code. */
#define call_refuse(call, errorclass, ...) refusal(call_raise(call, errorclass, __VA_ARGS__))

static inline int call_lacks_memory(const struct call *call)
{
	return call_refuse(call, MPI_ERR_NO_MEM, "out of memory");
}

/* In mpi_f08, ierror is optional. */
static always_inline void give(int *ierror, int err)
{
	if (ierror)
		*ierror = err;
}

#endif
