/* SPDX-License-Identifier: MIT */
/*
 * What the collectives share, and collectives for the library's own use. The latter check no
 * arguments, and run over the local group, also in an intercommunicator.
 *
 * A blocking call and its non-blocking twin are one function, whose @request is NULL if it blocks.
 */
#ifndef LIB_MPI_COLL_COLLECTIVE_H
#define LIB_MPI_COLL_COLLECTIVE_H

#include "lib/mpi/coll/schedule.h"

/* The rank that communicates with the other group of an intercommunicator. */
#define LEADER 0

/* The most peers with which a rank has a collective's messages in flight at once. */
#define MESSAGE_WINDOW 32

/* The work of MPI_Barrier() and MPI_Bcast(). */
int coll_barrier(struct comm *comm, struct request **request, const char *call);
int coll_broadcast(struct data data, int root, struct comm *comm, struct request **request,
		   const char *call);

int comm_barrier(struct comm *comm, const char *call);
int comm_broadcast(struct comm *comm, void *data, size_t bytes, int root, const char *call);
int comm_allgather(struct comm *comm, const void *mine, void *all, size_t bytes_each,
		   const char *call);
int comm_allreduce_int(struct comm *comm, int mine, pami_data_function op, int *result,
		       const char *call);

void schedule_broadcast(struct schedule *sched, struct comm *comm, void *data, size_t bytes,
			int root);
void schedule_broadcast_data(struct schedule *sched, struct comm *comm, struct data data, int root);

static inline void schedule_end_round(struct schedule *sched, int round)
{
	if (round % MESSAGE_WINDOW == MESSAGE_WINDOW - 1)
		schedule_waitall(sched);
}

/* In an intercommunicator, the root and the rest of its group do not name a rank. */
static always_inline bool is_in_root_group(int root)
{
	return root == MPI_ROOT || root == MPI_PROC_NULL;
}

static always_inline int check_root(const struct comm *comm, int root, const char *argument)
{
	if (likely((unsigned int)root < (unsigned int)comm->nr_peers) ||
	    (comm->is_inter && is_in_root_group(root)))
		return MPI_SUCCESS;
	return fail(MPI_ERR_ROOT, "%s is %d, and there are %d ranks", argument, abi_rank(root),
		    comm->nr_peers);
}

/* Refuses only what is sure to overlap: different types may interleave at one address. */
static inline int check_apart(struct data sent, struct data received)
{
	if (sent.address != received.address || sent.type != received.type || !sent.bytes ||
	    !received.bytes)
		return MPI_SUCCESS;
	return fail(MPI_ERR_BUFFER, "sendbuf and recvbuf overlap: use MPI_IN_PLACE");
}

#endif
