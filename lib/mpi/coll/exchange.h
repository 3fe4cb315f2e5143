/* SPDX-License-Identifier: MIT */
/*
 * An exchange is a collective that is one message to and from each of some peers. One that blocks,
 * and has few of them, needs no schedule and no memory but its caller's stack. Its messages match a
 * schedule's, so the members need not all take the same way.
 */
#ifndef LIB_MPI_COLL_EXCHANGE_H
#define LIB_MPI_COLL_EXCHANGE_H

#include "lib/mpi/coll/schedule.h"
#include "lib/mpi/p2p/p2p.h"

#define FEW_PEERS 16

struct exchange {
	struct comm *comm;
	struct schedule *sched; /* NULL if it needs none */
	int nr_sends, nr_receives;
	struct p2p_args sends[FEW_PEERS], receives[FEW_PEERS];
};

/* There are at most @nr_peers sends, and as many receives. */
static inline void exchange_begin(struct exchange *exchange, struct comm *comm, int nr_peers,
				  struct request **request)
{
	exchange->comm = comm;
	exchange->nr_sends = exchange->nr_receives = 0;
	exchange->sched = NULL;
	if (request || nr_peers > FEW_PEERS || comm->is_inter || READ_ONCE(comm->broken))
		exchange->sched = schedule_create(comm, request);
}

/* These two are like schedule_send() and schedule_receive(), for SIDE_REMOTE. */
static inline void exchange_send(struct exchange *exchange, int rank, int tag, struct data data)
{
	if (exchange->sched)
		schedule_send(exchange->sched, SIDE_REMOTE, rank, tag, data);
	else if (rank != MPI_PROC_NULL)
		exchange->sends[exchange->nr_sends++] =
			(struct p2p_args){ exchange->comm, data, rank, schedule_tag(tag, false) };
}

static inline void exchange_receive(struct exchange *exchange, int rank, int tag, struct data data)
{
	if (exchange->sched)
		schedule_receive(exchange->sched, SIDE_REMOTE, rank, tag, data);
	else if (rank != MPI_PROC_NULL)
		exchange->receives[exchange->nr_receives++] =
			(struct p2p_args){ exchange->comm, data, rank, schedule_tag(tag, false) };
}

/* Copies @own[1] to @own[0] meanwhile, unless @own is NULL. Only a receiver sees truncation. */
int exchange_run(struct exchange *exchange, const struct data own[2], const char *call);

#endif
