/* SPDX-License-Identifier: MIT */
/*
 * All that the core asks of an ABI. The program's functions take handles and statuses, so the core
 * keeps them as callbacks, and the ABI calls them.
 */
#ifndef LIB_MPI_RUNTIME_ABI_H
#define LIB_MPI_RUNTIME_ABI_H

#include "lib/mpi/runtime/object.h"

struct datatype;
struct status;

/* What a caller takes an attribute's value for: C's pointer, or one of Fortran's numbers. */
enum value_form { FORM_POINTER = 0, FORM_AINT = 1, FORM_INT = 3 };

struct callback {
	void (*function)(void); /* or NULL */
	int convention;		/* how the ABI calls .function; 0 is as C does */
	void (*proxy)(void);	/* another language's library, which calls .function; or NULL */
	void *state;
	void (*destructor)(void *state); /* or NULL */
};

static inline void callback_destroy(const struct callback *callback)
{
	if (callback->destructor)
		callback->destructor(callback->state);
}

/* An object, as a callback is told of it. */
struct subject {
	enum object_kind kind;
	struct object *object;
};

void abi_call_op(const struct callback *op, void *in, void *inout, int count,
		 const struct datatype *type);
void abi_call_errhandler(const struct callback *handler, struct subject subject, int code);
int abi_call_copy(const struct callback *copier, struct subject subject, int keyval,
		  enum value_form form, void *value, void **copy, int *flag);
int abi_call_delete(const struct callback *deleter, struct subject subject, int keyval,
		    enum value_form form, void *value);

/* These three are the functions of a generalised request. */
int abi_call_query(const struct callback *query, struct status *status);
int abi_call_cancel(const struct callback *cancel, bool is_complete);
int abi_call_free(const struct callback *release);

/* These two are the functions of a data representation. */
int abi_call_conversion(const struct callback *conversion, void *user_buffer,
			const struct datatype *type, int count, void *file_buffer,
			MPI_Offset position);
int abi_call_extent(const struct callback *extent, const struct datatype *type, MPI_Aint *bytes);

/* The program's numbers for a rank, a tag and an error code, which an error's text must show. */
int abi_rank(int rank) __attribute__((const));
int abi_tag(int tag) __attribute__((const));
int abi_code(int code) __attribute__((const));

/* An array of the program's datatype handles. It is read in place, and only where it matters. */
struct type_array {
	const void *handles;
};

/* Returns NULL if that handle names no datatype. */
struct datatype *abi_type_at(struct type_array array, size_t index);

#endif
