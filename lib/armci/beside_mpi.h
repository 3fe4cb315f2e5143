/* SPDX-License-Identifier: MIT */
/* All that we ask of MPI, which the program may not have. Without it, these do nothing. */
#ifndef LIB_ARMCI_BESIDE_MPI_H
#define LIB_ARMCI_BESIDE_MPI_H

#include "lib/armci/process.h"

bool mpi_is_running(void);

/* Lets MPI match and complete messages, for which another process may be waiting. */
void mpi_advance(void);

/* Only with MPI. The task of each rank, to be freed. */
int *mpi_tasks_of(MPI_Comm comm, int *count);

/* Both are collective over the members of the result. */
MPI_Comm mpi_duplicate(MPI_Comm comm);
MPI_Comm mpi_subset(MPI_Comm parent, const int *ranks, int count);
void mpi_free(MPI_Comm *comm);

#endif
