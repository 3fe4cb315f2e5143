/* SPDX-License-Identifier: MIT */
/* Reading and writing files. */
#ifndef LIB_MPI_IO_ACCESS_H
#define LIB_MPI_IO_ACCESS_H

#include "lib/mpi/io/file.h"

/* Which call it is. With neither IO_AT nor IO_SHARED it uses the individual pointer. */
enum {
	IO_READ = 0,
	IO_WRITE = 1 << 0,
	IO_AT = 1 << 1,
	IO_SHARED = 1 << 2,
	IO_ALL = 1 << 3,
	IO_ORDERED = IO_SHARED | IO_ALL,
};

/* A call's arguments, unchecked: a rank whose own are bad must still take part in a collective. */
struct access_args {
	struct file *file;
	unsigned int how;
	MPI_Offset offset;
	const void *buffer;
	MPI_Count count;
	struct datatype *type;
};

int file_access(const struct access_args *given, struct status *status, const char *call);
int file_start_access(const struct access_args *given, struct request **request, const char *call);
int file_begin_split(const struct access_args *given, const char *call);
int file_end_split(struct file *file, unsigned int how, struct status *status, const char *call);

struct io_access {
	struct file *file;
	bool writes;
	bool is_placed; /* its file pointer has moved past it */
	bool has_moved; /* only its result is left to agree on */
	struct conversion memory;
	uint64_t at, bytes; /* in the view's stream */
	size_t done;	    /* of those */
};

/* independent.c */
int access_independently(struct io_access *access);

/* two_phase.c. A rank that has an @err takes part, and all then fail. */
int access_collectively(struct io_access *access, int err, struct io_call *call);

/* What the ranks reduce for each aggregator in a round. */
enum { MAX_NEGATED_START, MAX_END, MAX_BUFFER, NR_MAXIMA };
enum { SUM_BYTES, SUM_FINGERPRINT, NR_SUMS };

#endif
