/* SPDX-License-Identifier: MIT */
/* Data representations: how many bytes a type takes in a file, and converting to and from that. */
#ifndef LIB_MPI_IO_DATAREP_H
#define LIB_MPI_IO_DATAREP_H

#include "lib/mpi/type/external32.h"

struct datarep {
	char name[MPI_MAX_DATAREP_STRING];
	enum { DATAREP_NATIVE, DATAREP_EXTERNAL32, DATAREP_OF_PROGRAM } kind;
	struct callback read, write, extent; /* the program's; the first two may have no function */
	struct datarep *next;
};

extern const struct datarep native_datarep;

int datarep_register(const char *name, struct callback read, struct callback write,
		     struct callback extent);
int datarep_find(const char *name, const struct datarep **datarep);
void datareps_stop(void);

/* Gives a reference to a type that has the layout of @type in a file. */
int datarep_stored_type(const struct datarep *datarep, struct datatype *type,
			struct datatype **stored);

/* A buffer of the program's. It is converted in *units*: elements if all are alike, or instances. */
struct conversion {
	const struct datarep *datarep; /* NULL if the bytes stay as they are */
	const void *buffer;
	struct datatype *type;
	struct data data;
	const struct datatype *unit;
	size_t stored_bytes; /* of a unit */
};

/* Fills in the rest of a @conversion that has its .buffer, .type and .data. */
int conversion_prepare(struct conversion *conversion, const struct datarep *datarep);

/* Converts @count units, from number @first on, to or from the bytes at @stored. */
int conversion_run(const struct conversion *conversion, enum packing direction, size_t first,
		   size_t count, void *stored);

#endif
