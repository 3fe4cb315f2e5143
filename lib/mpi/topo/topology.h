/* SPDX-License-Identifier: MIT */
/* A communicator's topology: a grid, a graph or a distributed graph. It never changes. */
#ifndef LIB_MPI_TOPO_TOPOLOGY_H
#define LIB_MPI_TOPO_TOPOLOGY_H

#include "lib/mpi/object/comm.h"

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

struct ints {
	int *at;
	int count;
};

struct topology {
	int kind;			   /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH */
	bool weighted;			   /* of a distributed graph */
	struct ints sources, destinations; /* this member's */
	union {
		struct ints own[2]; /* what only its kind has */
		struct {
			struct ints dims, periods;
		};
		struct {
			struct ints index, edges;
		};
		struct {
			struct ints source_weights, destination_weights;
		};
	};
	int values[]; /* of all four arrays */
};

/* With @shape's kind and counts, and the arrays still to fill. NULL for lack of memory. */
struct topology *topology_create(const struct topology *shape);

/* The copy of NULL is NULL. */
int topology_copy(const struct topology *from, struct topology **to);

/* Looks up a communicator, and its topology, which must be of that @kind. */
int topology_lookup(MPI_Comm handle, int kind, const struct topology **topology);

/*
 * As comm_split(), and gives the new communicator @topology, which it takes over. A member that
 * has a @color and no @topology lacked the memory for it.
 */
int topology_split(struct comm *parent, int color, int key, struct topology *topology,
		   MPI_Comm *handle, const char *call);

/* Checks that each of the @count ranks in the argument @name is below @limit. */
int check_ranks(const int *ranks, int count, int limit, const char *name);

void ints_fill(struct ints *ints, const int *from);

/* Writes no more than @room. */
void ints_read(const struct ints *ints, int *to, int room);

#endif
