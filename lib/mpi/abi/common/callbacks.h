/* SPDX-License-Identifier: MIT */
/* The ways in which programs give us their functions. */
#ifndef LIB_MPI_ABI_COMMON_CALLBACKS_H
#define LIB_MPI_ABI_COMMON_CALLBACKS_H

#include <mpi.h>

#include "lib/mpi/runtime/abi.h"

enum convention {
	CALL_AS_C,
	CALL_WITH_LARGE_COUNT, /* an MPI_User_function_c, or its like for a conversion */
	FIRST_FOREIGN_CONVENTION,
};

#define CALLBACK(function, state)								\
	((struct callback){ (void (*)(void))(function),						\
			    _Generic(function, MPI_User_function_c *: CALL_WITH_LARGE_COUNT,	\
				     MPI_Datarep_conversion_function_c *: CALL_WITH_LARGE_COUNT, \
				     default: CALL_AS_C),					\
			    NULL, state, NULL })

/* A foreign callback is another language's. Only MPICH's ABI has those, and the functions below. */
#ifdef MPI_ABI_VERSION
#define is_foreign(callback) false
#else
#define is_foreign(callback) ((callback)->proxy || (callback)->convention >= FIRST_FOREIGN_CONVENTION)
#endif

void foreign_op(const struct callback *op, void *in, void *inout, int count, MPI_Datatype type);
void foreign_file_handler(const struct callback *handler, MPI_File handle, int code);
void foreign_handler(const struct callback *handler, enum object_kind kind, int handle, int code);
int foreign_copy(const struct callback *copier, int handle, int keyval, enum value_form form,
		 void *value, void **copy, int *flag);
int foreign_delete(const struct callback *deleter, int handle, int keyval, enum value_form form,
		   void *value);
int foreign_query(const struct callback *query, MPI_Status *status);
int foreign_cancel(const struct callback *cancel, int is_complete);
int foreign_free(const struct callback *release);

#endif
