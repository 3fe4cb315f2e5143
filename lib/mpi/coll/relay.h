/* SPDX-License-Identifier: MIT */
/*
 * A relay sends blocks to every rank of an intercommunicator's other group, through its leader. The
 * lengths go first, since a receiver's buffer may be longer or shorter than its block.
 */
#ifndef LIB_MPI_COLL_RELAY_H
#define LIB_MPI_COLL_RELAY_H

#include "lib/mpi/coll/schedule.h"

struct relay {
	bool sends;
	struct data own;
	/* Our group gets a block from each of @count ranks of the other, from @first on. */
	int first, count;
	const struct data *blocks;
};

/* Adds the schedule's last steps. Copies @relay and its array of blocks. */
void schedule_relay(struct schedule *sched, struct comm *comm, const struct relay *relay);

#endif
