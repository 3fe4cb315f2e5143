/* SPDX-License-Identifier: MIT */
/* Making a communicator from another. These are collective, and for outside a channel. */
#ifndef LIB_MPI_COMM_DERIVE_H
#define LIB_MPI_COMM_DERIVE_H

#include "lib/mpi/comm.h"

/* The same groups, without attributes or topology. comm_release() undoes it. */
int comm_duplicate_bare(struct comm *parent, struct comm **comm, const char *call);

#endif
