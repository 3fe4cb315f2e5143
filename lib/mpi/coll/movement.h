/* SPDX-License-Identifier: MIT */
/* The collectives that move blocks. Each serves every form of its call, and checks the arguments. */
#ifndef LIB_MPI_COLL_MOVEMENT_H
#define LIB_MPI_COLL_MOVEMENT_H

#include "lib/mpi/coll/blocks.h"

int gather_blocks(struct blocks *send, struct blocks *receive, int root, MPI_Comm handle,
		  MPI_Request *request, const char *call);
int scatter_blocks(struct blocks *send, struct blocks *receive, int root, MPI_Comm handle,
		   MPI_Request *request, const char *call);
int allgather_blocks(struct blocks *send, struct blocks *receive, MPI_Comm handle,
		     MPI_Request *request, const char *call);
int alltoall_blocks(struct blocks *send, struct blocks *receive, MPI_Comm handle,
		    MPI_Request *request, const char *call);

/* neighbourhood.c */
int along_edges(struct blocks *send, struct blocks *receive, MPI_Comm handle, MPI_Request *request,
		const char *call);

#endif
