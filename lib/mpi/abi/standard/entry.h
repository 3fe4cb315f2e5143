/* SPDX-License-Identifier: MIT */
/* All that the generated entry points of the standard ABI may use. */
#ifndef LIB_MPI_ABI_STANDARD_ENTRY_H
#define LIB_MPI_ABI_STANDARD_ENTRY_H

#include <stdlib.h>

#include "lib/mpi/abi/common/entry.h"

static inline void free_numbers(int **copy)
{
	free(*copy);
}

/* Marks the variable that gets the copy of numbers_from(). */
#define freed_on_return __attribute__((cleanup(free_numbers)))

#endif
