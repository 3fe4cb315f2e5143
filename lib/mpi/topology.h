/* SPDX-License-Identifier: MIT */
/* What the neighbourhood collectives need of a communicator's topology. */
#ifndef LIB_MPI_TOPOLOGY_H
#define LIB_MPI_TOPOLOGY_H

#include "lib/mpi/comm.h"

/*
 * Ranks in the standard's order. A grid has two for each dimension, the lower and then the upper,
 * and MPI_PROC_NULL beyond an edge. The arrays last as long as the communicator.
 */
struct neighbours {
	int nr_sources, nr_destinations;
	const int *sources, *destinations;
	bool is_cartesian;
};

/* MPI_ERR_TOPOLOGY if @comm has none. */
int topology_neighbours(const struct comm *comm, struct neighbours *neighbours);

#endif
