// SPDX-License-Identifier: MIT
#include "lib/mpi/abi/mpich/large_count.h"

#include <stdlib.h>

int narrow_array(const MPI_Count *wide, MPI_Count nr, int class, const char *name, int **narrow)
{
	*narrow = NULL;
	if (!wide || nr <= 0)
		return MPI_SUCCESS;
	*narrow = malloc(nr * sizeof(**narrow));
	if (!*narrow)
		return fail_memory();
	for (MPI_Count i = 0; i < nr; i++) {
		if (!fits_int(wide[i]))
			return fail(class, "%s[%lld] is %lld, which does not fit an int", name, i,
				    wide[i]);
		(*narrow)[i] = (int)wide[i];
	}
	return MPI_SUCCESS;
}
