/* SPDX-License-Identifier: MIT */
/* All of libarmci's calls to MPI. The program may have no MPI; the functions then do nothing. */
#ifndef LIB_ARMCI_BESIDE_MPI_H
#define LIB_ARMCI_BESIDE_MPI_H

#include "lib/armci/process.h"

/* Looks for libmpi among the libraries loaded so far. Only one thread may call this at a time. */
void mpi_find(void);

bool mpi_is_running(void);

/* Initialises MPI if nobody has yet, and returns true if it did so. */
bool mpi_start(int *argc, char ***argv);
void mpi_stop(void);

/* True if MPI is running, at a thread level that lets this thread call it. */
bool mpi_is_callable(void);

/* Lets MPI match and complete messages, for which another process may be waiting. */
void mpi_advance(void);

/* Requires MPI. Returns the task of each rank of @comm, in an array that the caller frees. */
int *mpi_tasks_of(MPI_Comm comm, int *count);

/* Requires MPI, and is collective. Returns whether @here is true in every rank. */
bool mpi_all_true(MPI_Comm comm, bool here);

/* Creation is collective over the new communicator. @tag tells apart the calls of two threads. */
MPI_Comm mpi_duplicate(MPI_Comm comm);
MPI_Comm mpi_subset(MPI_Comm parent, const int *ranks, int count, unsigned int tag);
void mpi_free(MPI_Comm *comm);

#endif
