/* SPDX-License-Identifier: MIT */
/* The ways in which programs, and MPICH's Fortran and C++ libraries, give us their functions. */
#ifndef LIB_MPI_ABI_MPICH_CALLBACKS_H
#define LIB_MPI_ABI_MPICH_CALLBACKS_H

#include <mpi.h>

#include "lib/mpi/abi/mpich/export.h"
#include "lib/mpi/runtime/abi.h"

enum convention {
	CALL_AS_C,
	CALL_WITH_LARGE_COUNT, /* an MPI_User_function_c, or its like for a conversion */
	CALL_WITH_STATE,       /* one of the stateful types below */
	CALL_AS_FORTRAN, /* a generalised request's: all by address, and an error argument */
};

typedef void stateful_op(void *in, void *inout, MPI_Count len, MPI_Datatype datatype, void *state);
typedef void stateful_handler(int handle, int code, void *state);
typedef void stateful_file_handler(MPI_File handle, int code, void *state);
typedef void state_destructor(void *state);

#define CALLBACK(function, state)								\
	((struct callback){ (void (*)(void))(function),						\
			    _Generic(function, MPI_User_function_c *: CALL_WITH_LARGE_COUNT,	\
				     MPI_Datarep_conversion_function_c *: CALL_WITH_LARGE_COUNT, \
				     default: CALL_AS_C),					\
			    NULL, state, NULL })
#define STATEFUL_CALLBACK(function, state, destructor) \
	((struct callback){ (void (*)(void))(function), CALL_WITH_STATE, NULL, state, destructor })

/* A proxy stands between us and a function that is written in another language. */
typedef void op_proxy(void *in, void *inout, int len, MPI_Datatype datatype,
		      MPI_User_function *function);
typedef void handler_proxy(int kind, int *handle, int *code, MPI_Handler_function *function);
typedef int copy_proxy(MPI_Copy_function *function, int handle, int keyval, void *extra_state,
		       enum value_form form, void *value, void **copy, int *flag);
typedef int delete_proxy(MPI_Delete_function *function, int handle, int keyval,
			 enum value_form form, void *value, void *extra_state);

exported void MPII_Op_set_cxx(MPI_Op op, op_proxy *proxy);
exported void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, handler_proxy *proxy);
exported void MPII_Keyval_set_proxy(int keyval, copy_proxy *copier, delete_proxy *deleter);
exported void MPII_Grequest_set_lang_f77(MPI_Request request);

#endif
