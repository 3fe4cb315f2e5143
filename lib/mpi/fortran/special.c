// SPDX-License-Identifier: MIT
/* The common blocks of mpif.h and the module mpi. */
#include "lib/mpi/fortran/special.h"

/*
 * The linker lets initialised data stand for a block in another shared object. Otherwise each of
 * Python's extensions, say, would have its own. gfortran aligns a block for the widest vectors.
 */
#define common_block __attribute__((section(".data"), aligned(64)))

struct common_1 mpipriv1_ common_block;
struct common_2 mpipriv2_ common_block;
struct common_characters mpiprivc_ common_block;
int mpifcmb5_ common_block, mpifcmb9_ common_block, mpifcmba_ common_block;

/* This is not left to MPI_INIT, since C may be the one that starts MPI. */
static __attribute__((constructor)) void tell_c(void)
{
	MPI_F_STATUS_IGNORE = (MPI_Fint *)&mpipriv1_.status_ignore;
	MPI_F_STATUSES_IGNORE = (MPI_Fint *)&mpipriv2_.statuses_ignore;
}
