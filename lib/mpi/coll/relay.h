/* SPDX-License-Identifier: MIT */
/*
 * Blocks that go to every rank of an intercommunicator's other group, through its leader. Their
 * lengths go first, since a receiver's room may be more than it gets, or less.
 */
#ifndef LIB_MPI_COLL_RELAY_H
#define LIB_MPI_COLL_RELAY_H

#include "lib/mpi/coll/schedule.h"

struct relay {
	bool sends;
	struct data own;
	/* Our group gets a block from each of @count ranks of the other, from @first on. */
	int first, count;
	const struct data *rooms;
};

/* These are the plan's last steps. It copies @relay and the array of rooms. */
void plan_relay(struct plan *plan, struct comm *comm, const struct relay *relay);

#endif
