/* SPDX-License-Identifier: MIT */
/*
 * How types are made. Whatever its constructor, a type is a list of pieces, each of which repeats
 * an older type at a stride; a constructor that needs more levels makes internal types for them.
 * Bounds, counts and the layout follow from the pieces' own, so nothing ever recurses.
 */
#ifndef LIB_MPI_TYPE_TYPEMAP_H
#define LIB_MPI_TYPE_TYPEMAP_H

#include "lib/mpi/type/datatype.h"

/* Holds a displacement times two counts, so that overflow is looked for in one place. */
typedef __int128 int128;

#define NO_RANGE ((struct range){ INT64_MAX, INT64_MIN })

/* typemap.c. Start with a zeroed @type, add up to @capacity pieces, perhaps resize, and finish. */
int typemap_start(struct datatype *type, size_t capacity);
void typemap_add(struct datatype *type, int128 offset, MPI_Count count, int128 stride,
		 struct datatype *inner);
void typemap_resize(struct datatype *type, MPI_Aint lb, int128 extent);
int typemap_finish(struct datatype *type);
void typemap_free(struct datatype *type);

/* typemap_finish() reports what does not fit. */
static always_inline MPI_Aint to_aint(struct datatype *type, int128 value)
{
	type->overflowed |= value != (MPI_Aint)value;
	return (MPI_Aint)value;
}

/*
 * Many pieces of one @inner type are added faster in two steps. typemap_write() puts a piece after
 * the @nr_written that have yet to be added, unless it is empty, and returns their new number.
 */
static always_inline size_t typemap_write(struct datatype *type, size_t nr_written, int128 offset,
					  MPI_Count count, int128 stride, struct datatype *inner)
{
	if (!count)
		return nr_written;
	type->pieces[type->nr_pieces + nr_written] = (struct piece){
		to_aint(type, offset), count > 1 ? to_aint(type, stride) : 0, count, inner
	};
	return nr_written + 1;
}

void typemap_add_written(struct datatype *type, size_t nr_pieces, struct datatype *inner);

/* Between bytes and basic elements at the start of a stream of @type. -1 if there is no answer. */
MPI_Count typemap_basics_in(const struct datatype *type, MPI_Count bytes);
MPI_Count typemap_bytes_of(const struct datatype *type, MPI_Count basics);

/* datatype.c */

/* Creates a started type with one reference and no user reference. An error leaves *@type NULL. */
int datatype_create(size_t capacity, struct datatype **type);

/* Creates a finished type of @count times @inner. */
int datatype_repeat(MPI_Count count, int128 stride, struct datatype *inner, struct datatype **type);

/* A constructor's arguments, in the order in which it takes them. */
struct recipe {
	int combiner;
	struct numbers {
		enum { INTEGERS, COUNTS, ADDRESSES } kind; /* COUNTS are ints in the int form */
		struct counts values;
		MPI_Count nr;
	} numbers[6];
	struct datatype *old, *second; /* each may be NULL; with .types, both are */
	struct type_array types;
	MPI_Count nr_types; /* in .types */
};

/* Some single values, for a recipe's .numbers. */
#define NUMBERS(kind, ...) \
	{ kind, { (MPI_Count[]){ __VA_ARGS__ }, false }, ARRAY_SIZE(((MPI_Count[]){ __VA_ARGS__ })) }

/* Finishes @type, and makes the caller's reference a user reference. An error frees the type. */
int datatype_publish(struct datatype *type, const struct recipe *recipe, struct datatype **newtype);

/* vector_cache.c */

/* Returns a type as type_vector() would make it, or NULL. */
struct datatype *vector_cache_take(const struct vector_key *key);

/* Keeps a vector that has no references. Returns the one that it displaces, to destroy; or NULL. */
struct datatype *vector_cache_exchange(struct datatype *type);
void vector_cache_stop(void);

/* fortran_kinds.c */
void kinds_stop(void);

#endif
