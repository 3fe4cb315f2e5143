/* SPDX-License-Identifier: MIT */
/* All that we ask of MPI, which the program may not have. Without it, these do nothing. */
#ifndef LIB_ARMCI_BESIDE_MPI_H
#define LIB_ARMCI_BESIDE_MPI_H

#include "lib/armci/process.h"

/* Looks for libmpi among what the program has loaded by now. One thread calls it at a time. */
void mpi_find(void);

bool mpi_is_running(void);

/* Returns true if it has started MPI, which it does only if nobody has. */
bool mpi_start(int *argc, char ***argv);
void mpi_stop(void);

/* Whether MPI is running, at a level of threading that admits the calling thread. */
bool mpi_admits_this_thread(void);

/* Lets MPI match and complete messages, for which another process may be waiting. */
void mpi_advance(void);

/* Only with MPI. The task of each rank, to be freed. */
int *mpi_tasks_of(MPI_Comm comm, int *count);

/* Only with MPI, and collective. Whether @here is true in every rank. */
bool mpi_holds_in_all(MPI_Comm comm, bool here);

/* Both are collective over the members of the result. @tag tells apart the calls of two threads. */
MPI_Comm mpi_duplicate(MPI_Comm comm);
MPI_Comm mpi_subset(MPI_Comm parent, const int *ranks, int count, unsigned int tag);
void mpi_free(MPI_Comm *comm);

#endif
