/* SPDX-License-Identifier: MIT */
/* What libmpi exports for a Fortran library, beyond mpi.h. All but MPII_Raise() is MPICH's ABI. */
#ifndef LIB_MPI_FORTRAN_HOOKS_H
#define LIB_MPI_FORTRAN_HOOKS_H

#include <mpi.h>

/* How an attribute was set, which decides what C gets. */
enum { FORM_AINT = 1, FORM_INT = 3 };

/* A proxy is called in place of the program's procedure, and is given that. */
typedef void procedure(void);
typedef void handler_proxy(int kind, void *handle, int *code, procedure *handler);
typedef int copy_proxy(procedure *copier, int handle, int keyval, void *extra_state, int form,
		       void *value, void **copy, int *flag);
typedef int delete_proxy(procedure *deleter, int handle, int keyval, int form, void *value,
			 void *extra_state);

void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, handler_proxy *proxy);
void MPII_Keyval_set_proxy(int keyval, copy_proxy *copier, delete_proxy *deleter);
void MPII_Grequest_set_lang_f77(MPI_Request request);

int MPII_Comm_set_attr(MPI_Comm comm, int keyval, void *value, int form);
int MPII_Comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag, int form);
int MPII_Type_set_attr(MPI_Datatype datatype, int keyval, void *value, int form);
int MPII_Type_get_attr(MPI_Datatype datatype, int keyval, void *value, int *flag, int form);
int MPII_Win_set_attr(MPI_Win win, int keyval, void *value, int form);
int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag, int form);

/* Runs the error handler of a communicator, window or file, and returns the error's code. */
int MPII_Raise(int handle, const char *name, int errorclass, const char *text);

#endif
