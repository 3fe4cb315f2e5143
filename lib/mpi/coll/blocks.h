/* SPDX-License-Identifier: MIT */
/* One side of a collective that moves data: a buffer with a block for each peer. */
#ifndef LIB_MPI_COLL_BLOCKS_H
#define LIB_MPI_COLL_BLOCKS_H

#include "lib/mpi/type/datatype.h"

enum blocks_form {
	BLOCKS_ONE,    /* the same for every peer */
	BLOCKS_EVEN,   /* one after another */
	BLOCKS_VARIED, /* each with a count, and a displacement in extents */
	BLOCKS_TYPED,  /* each with a count, a type, and a displacement in bytes */
};

/* Of a _c call. Checking the blocks narrows them. */
struct large_arrays {
	const MPI_Count *counts;
	const char *displacements_name;
	int *narrow_counts, *narrow_displacements; /* for free() */
};

struct blocks {
	const struct data_names *names;
	enum blocks_form form;

	/* The arguments, as they were given. */
	MPI_Datatype handle;
	const void *buffer;
	MPI_Count count; /* fits an int once it is checked */
	const int *counts, *displacements;
	const MPI_Aint *wide_displacements; /* in place of .displacements */
	const MPI_Datatype *handles;
	struct large_arrays *large; /* in place of .counts */

	struct datatype *type; /* behind .handle; NULL unless they have been checked */
};

/* These keep the names that the arguments have, for messages. */
#define BLOCKS(form_, buffer_, count_, type_, ...) \
	(&(struct blocks){ .form = (form_), .names = DATA_NAMES(buffer_, count_, type_), .buffer = (buffer_), __VA_ARGS__ })
#define ONE_BLOCK(buffer, n, type) BLOCKS(BLOCKS_ONE, buffer, n, type, .count = (n), .handle = (type))
#define EVEN_BLOCKS(buffer, n, type) BLOCKS(BLOCKS_EVEN, buffer, n, type, .count = (n), .handle = (type))
#define VARIED_BLOCKS(buffer, ns, displs, type) \
	BLOCKS(BLOCKS_VARIED, buffer, ns, type, .counts = (ns), .displacements = (displs), .handle = (type))
#define TYPED_BLOCKS(buffer, ns, displs, types) \
	BLOCKS(BLOCKS_TYPED, buffer, ns, types, .counts = (ns), .displacements = (displs), .handles = (types))
#define WIDE_TYPED_BLOCKS(buffer, ns, displs, types) \
	BLOCKS(BLOCKS_TYPED, buffer, ns, types, .counts = (ns), .wide_displacements = (displs), .handles = (types))
#define LARGE_ARRAYS(ns, displs)                                                         \
	.large = &(struct large_arrays){ .counts = (ns), .displacements_name = #displs }, \
	.wide_displacements = (displs)
#define LARGE_VARIED_BLOCKS(buffer, ns, displs, type) \
	BLOCKS(BLOCKS_VARIED, buffer, ns, type, LARGE_ARRAYS(ns, displs), .handle = (type))
#define LARGE_TYPED_BLOCKS(buffer, ns, displs, types) \
	BLOCKS(BLOCKS_TYPED, buffer, ns, types, LARGE_ARRAYS(ns, displs), .handles = (types))

/* Only a side that matters at this rank may be checked, and only a checked one may be used. */
int blocks_check(struct blocks *blocks, int nr_peers);
struct data block_at(const struct blocks *blocks, int peer);

/* After a call that has large arrays, whose result @err is passed on. */
int blocks_release(const struct blocks *send, const struct blocks *receive, int err);

/* MPI_ERR_COUNT for a negative one among @nr counts. @name is the array's. */
int check_counts(const int *counts, int nr, const char *name);

#endif
