/* SPDX-License-Identifier: MIT */
/*
 * Collectives for the library's own use. They check nothing, and run over the local group, also in
 * an intercommunicator.
 */
#ifndef LIB_MPI_COLLECTIVE_H
#define LIB_MPI_COLLECTIVE_H

#include "lib/mpi/plan.h"

int comm_barrier(struct comm *comm, const char *call);
int comm_broadcast(struct comm *comm, void *data, size_t bytes, int root, const char *call);
int comm_allgather(struct comm *comm, const void *mine, void *all, size_t bytes_each,
		   const char *call);

void plan_broadcast(struct plan *plan, struct comm *comm, void *data, size_t bytes, int root);

#endif
