/* SPDX-License-Identifier: MIT */
/* The values that a program caches on communicators, datatypes and windows. */
#ifndef LIB_MPI_RUNTIME_ATTRIBUTE_H
#define LIB_MPI_RUNTIME_ATTRIBUTE_H

struct attribute;

/* Zeroed, it is empty. */
struct attributes {
	struct attribute *newest;
};

/*
 * Both run the program's callbacks, so they are for outside a channel. They return error codes.
 * After an error, @to holds what was copied until then, and @list what is still to be deleted.
 */
int attributes_copy(struct attributes *from, int from_handle, struct attributes *to);
int attributes_clear(struct attributes *list, int handle);

#endif
