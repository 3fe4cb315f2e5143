/* SPDX-License-Identifier: MIT */
/* The ways in which MPICH's Fortran and C++ libraries give us a program's functions. */
#ifndef LIB_MPI_ABI_MPICH_CALLBACKS_H
#define LIB_MPI_ABI_MPICH_CALLBACKS_H

#include "lib/mpi/abi/common/callbacks.h"
#include "lib/mpi/abi/common/export.h"

enum {
	CALL_WITH_STATE = FIRST_FOREIGN_CONVENTION, /* one of the stateful types below */
	CALL_AS_FORTRAN, /* a generalised request's: all by address, and an error argument */
};

typedef void stateful_op(void *in, void *inout, MPI_Count len, MPI_Datatype datatype, void *state);
typedef void stateful_handler(int handle, int code, void *state);
typedef void stateful_file_handler(MPI_File handle, int code, void *state);
typedef void state_destructor(void *state);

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
