/* SPDX-License-Identifier: MIT */
/* All that the generated functions may use. */
#ifndef LIB_MPI_FORTRAN_GLUE_H
#define LIB_MPI_FORTRAN_GLUE_H

#include <stdlib.h>

#include "lib/mpi/fortran/mapping.h"
#include "lib/mpi/fortran/proxies.h"
#include "lib/mpi/fortran/scratch.h"
#include "lib/mpi/fortran/special.h"
#include "lib/mpi/fortran/text.h"

_Static_assert(sizeof(MPI_Aint) == 8 && sizeof(MPI_Count) == 8 && sizeof(MPI_Offset) == 8,
	       "generator/constants.py has other kinds");

/* MPI_UNDEFINED stays, as an index or as @count. */
static inline void count_from_1(int *indexes, int count)
{
	for (int i = 0; i < count; i++)
		indexes[i] += indexes[i] != MPI_UNDEFINED;
}

static inline int narrow(MPI_Aint bytes)
{
	return bytes == (int)bytes ? (int)bytes : MPI_UNDEFINED;
}

/* The caller frees @addresses. */
static inline int widen_addresses(const struct call *call, MPI_Aint **addresses,
				  const int *integers, int count)
{
	if (count <= 0)
		return MPI_SUCCESS;
	*addresses = calloc(count, sizeof(**addresses));
	if (!*addresses)
		return call_lacks_memory(call);
	for (int i = 0; i < count; i++)
		(*addresses)[i] = integers[i];
	return MPI_SUCCESS;
}

static inline bool is_root(int root, MPI_Comm comm)
{
	int rank;

	return comm != MPI_COMM_NULL && !PMPI_Comm_rank(comm, &rank) && rank == root;
}

#endif
