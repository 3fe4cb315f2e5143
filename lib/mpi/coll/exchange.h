/* SPDX-License-Identifier: MIT */
/*
 * An exchange is a collective of one round of messages among a few ranks. A blocking one needs no
 * schedule, and no memory but its caller's stack. Its messages match a schedule's, so the members
 * need not all take this way.
 */
#ifndef LIB_MPI_COLL_EXCHANGE_H
#define LIB_MPI_COLL_EXCHANGE_H

#include "lib/mpi/coll/schedule.h"

#define MAX_EXCHANGED 16

struct message_list {
	int count;
	struct {
		int rank, tag; /* as for schedule_send(), in an intracommunicator */
		struct data data;
	} items[MAX_EXCHANGED];
};

struct exchange {
	struct message_list sends, receives;
	struct data own_to, own_from; /* a rank's block for itself */
};

static inline void exchange_init(struct exchange *exchange)
{
	exchange->sends.count = exchange->receives.count = 0;
	exchange->own_to = exchange->own_from = data_of(NULL, 0);
}

static inline void exchange_add(struct message_list *list, int rank, int tag, struct data data)
{
	debug_assert(list->count < MAX_EXCHANGED);
	list->items[list->count].rank = rank;
	list->items[list->count].tag = tag;
	list->items[list->count].data = data;
	list->count += rank != MPI_PROC_NULL;
}

/* With a @request it returns at once. A block that is truncated fails only its receiver. */
int exchange_run(const struct exchange *exchange, struct comm *comm, struct request **request,
		 const char *call);

#endif
