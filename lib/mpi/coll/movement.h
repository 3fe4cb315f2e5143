/* SPDX-License-Identifier: MIT */
/* The collectives that move blocks. Each serves every form of its call, and checks the blocks. */
#ifndef LIB_MPI_COLL_MOVEMENT_H
#define LIB_MPI_COLL_MOVEMENT_H

#include "lib/mpi/coll/blocks.h"
#include "lib/mpi/object/request.h"

int gather_blocks(struct blocks *send, struct blocks *receive, int root, struct comm *comm,
		  struct request **request, const char *call);
int scatter_blocks(struct blocks *send, struct blocks *receive, int root, struct comm *comm,
		   struct request **request, const char *call);
int allgather_blocks(struct blocks *send, struct blocks *receive, struct comm *comm,
		     struct request **request, const char *call);
int alltoall_blocks(struct blocks *send, struct blocks *receive, struct comm *comm,
		    struct request **request, const char *call);

#endif
