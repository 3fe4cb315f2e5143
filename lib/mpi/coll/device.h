/* SPDX-License-Identifier: MIT */
/*
 * Collectives on devices. PAMI's collectives go through host memory, but a message can go from one
 * device to another. So before a large blocking collective the ranks ask each other whether all
 * their buffers are on devices, and if so they use messages.
 */
#ifndef LIB_MPI_COLL_DEVICE_H
#define LIB_MPI_COLL_DEVICE_H

#include "lib/mpi/coll/reduction.h"

/* Below this, asking would slow down collectives in host memory by more than a few per cent. */
#define MIN_DEVICE_COLLECTIVE_BYTES (64 << 10)

/* @bytes must be the same in all ranks. */
static always_inline bool may_use_devices(const struct comm *comm, size_t bytes,
					  struct request **request)
{
	return unlikely(process.all_have_gpus) && bytes >= MIN_DEVICE_COLLECTIVE_BYTES &&
	       !request && !comm->is_inter;
}

/* Returns whether all ranks say yes. After an error the collective itself fails too. */
bool all_use_devices(struct comm *comm, bool says_yes, const char *call);

int broadcast_among_devices(struct comm *comm, struct data data, int root, const char *call);

/* Runs a reduction and sets *@err; or returns false if it is one for the usual algorithms. */
bool reduce_with_devices(const struct reduction *reduction, struct request **request,
			 const char *call, int *err);

#endif
