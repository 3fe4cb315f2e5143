/* SPDX-License-Identifier: MIT */
/*
 * MPI-4's _c calls, which take MPI_Count where the others take int. Those that send, receive, pack
 * or ask about a type stand beside their int forms, and take any count. Those in large_count_*.c
 * refuse what an int cannot hold. mpi4py uses them all, for small counts too, if they are exported.
 */
#ifndef LIB_MPI_ABI_MPICH_LARGE_COUNT_H
#define LIB_MPI_ABI_MPICH_LARGE_COUNT_H

#include "lib/mpi/runtime/error.h"

static inline bool fits_int(MPI_Count value)
{
	return value == (int)value;
}

static inline int int_or_undefined(MPI_Count value)
{
	return fits_int(value) ? (int)value : MPI_UNDEFINED;
}

#define check_narrow(class, value)               \
	(likely(fits_int(value)) ? MPI_SUCCESS : \
				   fail(class, "%s is %lld, which does not fit an int", #value, (long long)(value)))
#define check_int_count(count) check_narrow(MPI_ERR_COUNT, count)
#define check_int(value)       check_narrow(MPI_ERR_VALUE_TOO_LARGE, value)

/* The two types differ only in name. */
_Static_assert(sizeof(MPI_Count) == sizeof(MPI_Aint), "MPI_Count is not MPI_Aint's size");
#define as_counts(aints) ((MPI_Count *)(aints))
#define as_aints(counts) ((MPI_Aint *)(counts))

/*
 * Copies @nr values of the array @name into *@narrow, which is for free(), also after an error.
 * With no values, or no array, that is NULL: the int form knows whether it needs one.
 */
int narrow_array(const MPI_Count *wide, MPI_Count nr, int class, const char *name, int **narrow);
#define narrow_counts(wide, nr, narrow) narrow_array(wide, nr, MPI_ERR_COUNT, #wide, narrow)
#define narrow_values(wide, nr, narrow) narrow_array(wide, nr, MPI_ERR_VALUE_TOO_LARGE, #wide, narrow)

#endif
