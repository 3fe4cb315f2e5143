/* SPDX-License-Identifier: MIT */
/* An array of counts or displacements, read in place: ints, or MPI_Counts in a _c call. */
#ifndef LIB_MPI_RUNTIME_COUNTS_H
#define LIB_MPI_RUNTIME_COUNTS_H

#include "lib/mpi/runtime/error.h"

struct counts {
	const void *items;
	bool are_ints;
};

_Static_assert(sizeof(MPI_Count) == sizeof(MPI_Aint), "an array of MPI_Aint is read as MPI_Count");

#define COUNTS_IN(array) ((struct counts){ (array), sizeof(*(array)) == sizeof(int) })

static always_inline MPI_Count count_at(struct counts counts, size_t index)
{
	return counts.are_ints ? ((const int *)counts.items)[index] :
				 ((const MPI_Count *)counts.items)[index];
}

/* Returns MPI_ERR_COUNT if one of the first @nr is negative. @name is the array's, for the text. */
static inline int check_counts(struct counts counts, int nr, const char *name)
{
	if (nr && !counts.items)
		return fail(MPI_ERR_ARG, "%s is NULL", name);
	for (int i = 0; i < nr; i++)
		if (count_at(counts, i) < 0)
			return fail(MPI_ERR_COUNT, "%s[%d] is %lld", name, i, count_at(counts, i));
	return MPI_SUCCESS;
}

static inline bool fits_int(MPI_Count value)
{
	return value == (int)value;
}

static inline int int_or_undefined(MPI_Count value)
{
	return fits_int(value) ? (int)value : MPI_UNDEFINED;
}

#endif
