/* SPDX-License-Identifier: MIT */
/* Random nested MPI datatypes, each with its type map written out as the standard defines it. */
#ifndef SELFTESTS_SUPPORT_MPI_TYPES_H
#define SELFTESTS_SUPPORT_MPI_TYPES_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#include "selftests/support/random.h"

struct map_entry {
	MPI_Datatype type; /* a basic one, MPI_LB or MPI_UB */
	int size;
	MPI_Aint displacement;
};

struct model_type {
	MPI_Datatype handle; /* committed */
	struct map_entry *entries;
	size_t nr_entries, size;
	MPI_Aint lb, extent, true_lb, true_extent;
	bool pads; /* as MPICH does, only where there is a struct or a pair */
	MPI_Aint *places; /* of each packed byte */

	/* What MPI_Type_get_contents() must say. */
	int combiner, nr_integers, nr_addresses, nr_types;
	int integers[20];
	MPI_Aint addresses[4];
	MPI_Datatype types[4]; /* the derived ones have been freed */
};

/*
 * At most @depth constructors deep, and all of the basic type @element unless that is
 * MPI_DATATYPE_NULL. It may be empty and may overlap itself, so it is only good for sending.
 */
struct model_type *model_type_random(struct rng *rng, int depth, MPI_Datatype element);

/* The same, but it has data, and no count of it overlaps. Its extent may be negative. */
struct model_type *model_type_receivable(struct rng *rng, int depth, MPI_Datatype element);

/* The handle may have been freed and set to MPI_DATATYPE_NULL. */
void model_type_free(struct model_type *type);

/* Random bytes all around .count instances. */
struct model_buffer {
	const struct model_type *type;
	int count;
	size_t bytes; /* packed */
	char *base;   /* for MPI calls */
	char *memory, *original;
	size_t memory_bytes;
};

struct model_buffer model_buffer_create(const struct model_type *type, int count, uint64_t seed);
void model_buffer_free(struct model_buffer *buffer);

/* Between the buffer and its first @bytes, packed. */
void model_buffer_read(const struct model_buffer *buffer, void *packed, size_t bytes);
void model_buffer_write(struct model_buffer *buffer, const void *packed, size_t bytes);

/* Whether it begins with these @bytes, and every other byte is as it was created. */
bool model_buffer_holds(const struct model_buffer *buffer, const void *packed, size_t bytes);

#endif
