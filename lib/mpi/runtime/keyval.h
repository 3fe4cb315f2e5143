/* SPDX-License-Identifier: MIT */
/* Keyvals and single attributes: what attribute.c does for the calls of C and of Fortran. */
#ifndef LIB_MPI_RUNTIME_KEYVAL_H
#define LIB_MPI_RUNTIME_KEYVAL_H

#include "lib/mpi/runtime/attribute.h"
#include "lib/mpi/runtime/error.h"

/* What a caller takes a value for. MPICH's Fortran library passes these numbers. */
enum value_form { FORM_POINTER = 0, FORM_AINT = 1, FORM_INT = 3 };

/* They stand between us and callbacks that are written in another language. */
typedef int copy_proxy(MPI_Copy_function *function, int handle, int keyval, void *extra_state,
		       enum value_form form, void *value, void **copy, int *flag);
typedef int delete_proxy(MPI_Delete_function *function, int handle, int keyval,
			 enum value_form form, void *value, void *extra_state);

/* An object that has attributes. */
struct bearer {
	enum handle_kind kind;
	int handle;
	struct attributes *list;
};

int keyval_create(enum handle_kind kind, MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn,
		  void *extra_state, int *keyval);
int keyval_free(enum handle_kind kind, int *keyval);
void keyval_set_proxies(int keyval, copy_proxy *copier, delete_proxy *deleter);

/* A value in one of Fortran's forms is the number itself, cast to a pointer. */
int attribute_set(const struct bearer *bearer, int keyval, void *value, enum value_form form);
int attribute_get(const struct bearer *bearer, int keyval, void **value, int *flag,
		  enum value_form form);
int attribute_delete(const struct bearer *bearer, int keyval);

#endif
