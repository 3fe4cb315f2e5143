/* SPDX-License-Identifier: MIT */
/* The work of the MPI calls that make, decode, pack and free datatypes. */
#ifndef LIB_MPI_TYPE_CALLS_H
#define LIB_MPI_TYPE_CALLS_H

#include "lib/mpi/type/external32.h"

/* A constructor returns its type with a user reference, which the program must free. */
int type_duplicate(struct datatype *old, struct datatype **type);
int type_contiguous(MPI_Count count, struct datatype *old, struct datatype **type);
int type_resized(struct datatype *old, MPI_Aint lb, MPI_Aint extent, struct datatype **type);
int type_vector(int combiner, MPI_Count count, MPI_Count blocklength, MPI_Count stride,
		struct datatype *old, struct datatype **type);

/* The arguments of the five constructors that list blocks. */
struct block_list {
	int combiner;
	MPI_Count count;
	MPI_Count length; /* of every block, for the two _BLOCK combiners */
	struct counts lengths, displacements;
	struct datatype *type; /* of every block, or NULL in a struct */
	struct type_array types;
};

int type_from_blocks(const struct block_list *blocks, struct datatype **type);
int type_subarray(int ndims, struct counts sizes, struct counts subsizes, struct counts starts,
		  int order, struct datatype *old, struct datatype **type);

/* How an array is distributed over a grid of processes. */
struct distribution {
	int size, rank, ndims;
	struct counts gsizes;
	const int *distribs, *dargs, *psizes;
};

int type_darray(const struct distribution *array, int order, struct datatype *old,
		struct datatype **type);

/* These give predefined types. MPI_UNDEFINED for @p or @r asks for nothing. */
int type_for_kind(int combiner, int p, int r, struct datatype **type);
int type_match_size(int typeclass, int size, struct datatype **type);
struct datatype *datatype_pair_of(const struct datatype *value, const struct datatype *index);

int type_free(struct datatype *type);

/* The int forms of the calls that decode a type cannot give large counts. */
int check_no_large_counts(const struct datatype *type);

/* Checks that the program's arrays in @to can take @type's contents, and fills all but .types. */
int type_get_contents(const struct datatype *type, const struct contents *to);

/* Returns a type among the contents of @type, with a user reference that the program must free. */
struct datatype *type_content(const struct datatype *type, MPI_Count index);

/* How many instances, or basic elements, @bytes are; MPI_UNDEFINED if they are no whole number. */
MPI_Count type_count_in(const struct datatype *type, size_t bytes);
MPI_Count type_elements_in(const struct datatype *type, size_t bytes);
int type_bytes_of_elements(const struct datatype *type, MPI_Count count, size_t *bytes);

/* The packed side of a call: @size bytes at @buffer, of which *@position are used. */
int pack_native(enum packing direction, const struct data *data, const void *buffer, MPI_Count size,
		MPI_Count *position);
int pack_external(enum packing direction, const struct data *data, const struct datatype *type,
		  const void *buffer, MPI_Count size, MPI_Count *position);
int check_datarep(const char *datarep);

/* MPI_UNDEFINED if the product overflows. */
MPI_Count pack_size(MPI_Count count, MPI_Count bytes_each);

#endif
