/* SPDX-License-Identifier: MIT */
/*
 * Errors. Functions return MPI_SUCCESS or a code from fail(), which bears a class and a text, and
 * chain as "check(a) ?: check(b) ?: work()". An MPI call passes its result through on_comm() or a
 * sibling, once, with no lock held: that adds the call and the rank, and runs the error handler.
 */
#ifndef LIB_MPI_RUNTIME_ERROR_H
#define LIB_MPI_RUNTIME_ERROR_H

#include <pamix.h>

#include "lib/mpi/abi/mpich/export.h"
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

/* Right after a PAMI call, or in its callback, while PAMI_Error_text() has the words. */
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
#define check_length(n) (likely((n) >= 0) ? MPI_SUCCESS : fail(MPI_ERR_ARG, "%s is %d", #n, n))
/* An array of no items may be NULL. */
#define check_array(array, count) ((count) > 0 ? check_pointer(array) : MPI_SUCCESS)

/* The error for a handle that names no @noun, such as "communicator". */
int error_bad_handle(int class, const char *argument, int handle, const char *noun)
	__attribute__((cold));
#define fail_handle(...) failure(error_bad_handle(__VA_ARGS__))

/* -1 if @code is no error code. */
int error_class(int code);

/* Writes at most MPI_MAX_ERROR_STRING bytes. */
void error_describe(int code, char *text);

/* The same error, with @call and this rank before its text. @call may be a PMPI_ name. */
int error_in_call(int code, const char *call);

/* For what can neither be returned nor left undone. */
void error_die(int code, const char *call) __attribute__((cold, noreturn));

/* error_added.c */

/* What MPI_LASTUSEDCODE points to. */
extern int last_used_code;

/* As error_class() and error_describe(); -1 and false unless the program has added @code. */
int added_error_class(int code);
bool added_error_describe(int code, char *text);

/* errhandler.c */

/* What MPICH's Fortran and C++ libraries attach to a handler or an operation. */
struct extra_state {
	void *pointer;
	void (*destructor)(void *pointer); /* or NULL */
};

static inline void extra_state_destroy(const struct extra_state *state)
{
	if (state->destructor)
		state->destructor(state->pointer);
}

/* MPICH's MPIX_Comm_errhandler_function_x, and the proxy through which MPICH 4.0 calls C++. */
typedef void stateful_handler_function(int handle, int code, void *state);
typedef void handler_proxy(int kind, int *handle, int *code, MPI_Handler_function *function);

/* The program's handler has one of the two functions. */
struct handler_function {
	MPI_Handler_function *plain;
	handler_proxy *proxy; /* calls .plain for us, unless it is NULL */
	stateful_handler_function *stateful;
	struct extra_state state; /* of .stateful */
};

struct errhandler {
	struct object object;
	enum handle_kind kind; /* of the objects that it serves; 0 for a predefined one */
	struct handler_function function;
};

/* An object's handler, NULL for the fatal one, may be replaced while another thread raises an error. */
struct errhandler *errhandler_get(struct errhandler *const *slot); /* with a hold */
void errhandler_set(struct errhandler **slot, struct errhandler *handler);

/* The work of the calls that create a handler, and get or set an object's. They check the last. */
int errhandler_create(struct handler_function function, enum handle_kind kind,
		      MPI_Errhandler *errhandler);
int errhandler_name(struct errhandler *const *slot, MPI_Errhandler *errhandler);
int errhandler_replace(struct errhandler **slot, enum handle_kind kind, MPI_Errhandler errhandler);

void errhandler_set_proxy(MPI_Errhandler errhandler, handler_proxy *proxy);

/* Runs the handler in @slot for the object @handle. Returns the code for the program. */
int errhandler_raise(struct errhandler *const *slot, int handle, const char *call, int code);

/* A handle that is no communicator's has MPI_COMM_WORLD's handler, or else MPI_COMM_SELF's. */
int raise_on_comm(MPI_Comm comm, const char *call, int code) __attribute__((cold));

static always_inline int result_on_comm(MPI_Comm comm, const char *call, int code)
{
	return likely(!code) ? MPI_SUCCESS : raise_on_comm(comm, call, code);
}

#define on_comm(comm, code) result_on_comm(comm, __func__, code)
#define on_world(code)	    on_comm(MPI_COMM_NULL, code)

#endif
