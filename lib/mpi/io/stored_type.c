// SPDX-License-Identifier: MIT
/*
 * A type's layout in a file is what its constructors would have made of elements of the stored
 * sizes. So displacements that count extents scale, and those in bytes stay.
 */
#include "lib/mpi/io/datarep.h"
#include "lib/mpi/type/calls.h"
#include "lib/mpi/type/typemap.h"

#define MAX_DEPTH 64

static int stored_element(const struct datarep *datarep, struct datatype *type,
			  struct datatype **stored)
{
	MPI_Aint bytes = type->external_size;
	int result = datarep->kind == DATAREP_OF_PROGRAM ?
			     abi_call_extent(&datarep->extent, type, &bytes) :
			     MPI_SUCCESS;

	if (result || bytes <= 0)
		return fail(MPI_ERR_CONVERSION, "datarep \"%s\" gives no extent for %s",
			    datarep->name, type->name[0] ? type->name : "a Fortran kind");
	return datatype_repeat(bytes, 1, &named_types[NAMED_MPI_BYTE], stored);
}

static int remake_list(const struct contents *from, struct datatype *old, struct datatype **stored)
{
	struct block_list list = { from->combiner, from->integers[0], .type = old };
	const int *after_lengths = from->integers + 1 + list.count;

	if (from->combiner == MPI_COMBINER_INDEXED_BLOCK ||
	    from->combiner == MPI_COMBINER_HINDEXED_BLOCK) {
		list.length = from->integers[1];
		after_lengths = from->integers + 2;
	}
	list.lengths = COUNTS_IN(from->integers + 1);
	list.displacements = from->nr_addresses ? COUNTS_IN(from->addresses) :
						  COUNTS_IN(after_lengths);
	return type_from_blocks(&list, stored);
}

/* Calls a constructor again, with @old for its old type. */
static int remake(const struct contents *from, struct datatype *old, struct datatype **stored)
{
	const int *ints = from->integers;
	size_t n;

	switch (from->combiner) {
	case MPI_COMBINER_DUP:
		*stored = datatype_get(old);
		return MPI_SUCCESS;
	case MPI_COMBINER_CONTIGUOUS:
		return type_contiguous(ints[0], old, stored);
	case MPI_COMBINER_VECTOR:
	case MPI_COMBINER_HVECTOR:
		return type_vector(from->combiner, ints[0], ints[1],
				   from->nr_addresses ? from->addresses[0] : ints[2], old, stored);
	case MPI_COMBINER_RESIZED:
		return type_resized(old, from->addresses[0], from->addresses[1], stored);
	case MPI_COMBINER_SUBARRAY:
		n = ints[0];
		return type_subarray(ints[0], COUNTS_IN(ints + 1), COUNTS_IN(ints + 1 + n),
				     COUNTS_IN(ints + 1 + 2 * n), ints[1 + 3 * n], old, stored);
	case MPI_COMBINER_DARRAY:
		n = ints[2];
		return type_darray(&(struct distribution){ ints[0], ints[1], ints[2],
							   COUNTS_IN(ints + 3), ints + 3 + n,
							   ints + 3 + 2 * n, ints + 3 + 3 * n },
				   ints[3 + 4 * n], old, stored);
	default:
		return remake_list(from, old, stored);
	}
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */
static int stored_type(const struct datarep *datarep, struct datatype *type, int depth,
		       struct datatype **stored);

/* A pair is its two parts, side by side. Nothing in a file is padded. */
static int stored_struct(const struct datarep *datarep, const struct datatype *type, int depth,
			 struct datatype **stored)
{
	const struct contents *from = &type->contents;
	size_t count = type->predefined ? type->nr_pieces : (size_t)from->nr_types;
	int err = datatype_create(count, stored);

	for (size_t i = 0; !err && i < count; i++) {
		struct datatype *inner;

		err = stored_type(datarep, type->predefined ? type->pieces[i].type : from->types[i],
				  depth + 1, &inner);
		if (err)
			break;
		typemap_add(*stored, type->predefined ? (*stored)->size : from->addresses[i],
			    type->predefined ? 1 : from->integers[1 + i], inner->extent, inner);
		datatype_put(inner);
	}
	err = err ?: typemap_finish(*stored);
	if (err)
		datatype_put(*stored);
	return err;
}

static int stored_type(const struct datarep *datarep, struct datatype *type, int depth,
		       struct datatype **stored)
{
	struct datatype *old;
	int err;

	if (datarep->kind == DATAREP_NATIVE || (type->predefined && !type->size) ||
	    (datarep->kind == DATAREP_EXTERNAL32 && type->size &&
	     type->size == type->external_size && !type->pads)) {
		*stored = datatype_get(type);
		return MPI_SUCCESS;
	}
	if (depth == MAX_DEPTH || type->contents.nr_counts)
		return fail(
			MPI_ERR_TYPE,
			"for datarep \"%s\", a type must nest at most %d deep, with counts that fit an int",
			datarep->name, MAX_DEPTH);
	if (type->predefined && type->nr_basics == 1)
		return stored_element(datarep, type, stored);
	if (type->predefined || type->contents.combiner == MPI_COMBINER_STRUCT)
		return stored_struct(datarep, type, depth, stored);
	err = stored_type(datarep, type->contents.types[0], depth + 1, &old);
	if (err)
		return err;
	err = remake(&type->contents, old, stored);
	datatype_put(old);
	return err;
}
/* NOLINTEND(misc-no-recursion) */

int datarep_stored_type(const struct datarep *datarep, struct datatype *type,
			struct datatype **stored)
{
	return stored_type(datarep, type, 0, stored);
}
