/* SPDX-License-Identifier: MIT */
/* The values that a program caches on communicators, datatypes and windows, and their keyvals. */
#ifndef LIB_MPI_RUNTIME_ATTRIBUTE_H
#define LIB_MPI_RUNTIME_ATTRIBUTE_H

#include "lib/mpi/runtime/abi.h"
#include "lib/mpi/runtime/error.h"

struct attribute;

/* Zeroed, it is empty. */
struct attributes {
	struct attribute *newest;
};

/* An object that has attributes. */
struct attribute_owner {
	struct subject subject;
	struct attributes *list;
};

#define OWNER(kind, owner) (&(struct attribute_owner){ { kind, &(owner)->object }, &(owner)->attributes })

/* A keyval is known by its id. */
int keyval_create(enum object_kind kind, struct callback copier, struct callback deleter,
		  int *keyval);
int keyval_free(enum object_kind kind, int keyval);
void keyval_set_proxies(int keyval, void (*copier)(void), void (*deleter)(void));

/* All that follows may run the program's callbacks, and so is for outside a VCI. */

/* A value in one of Fortran's forms is the number itself, cast to a pointer. */
int attribute_set(const struct attribute_owner *owner, int keyval, void *value,
		  enum value_form form);
int attribute_get(const struct attribute_owner *owner, int keyval, void **value, int *flag,
		  enum value_form form);
int attribute_delete(const struct attribute_owner *owner, int keyval);

/* After an error, @to holds what was copied until then, and @owner what is still to be deleted. */
int attributes_copy(const struct attribute_owner *from, struct attributes *to);
int attributes_clear(const struct attribute_owner *owner);

#endif
