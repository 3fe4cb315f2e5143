/* SPDX-License-Identifier: MIT */
/* A communicator's topology: a grid, a graph or a distributed graph. It never changes. */
#ifndef LIB_MPI_TOPO_TOPOLOGY_H
#define LIB_MPI_TOPO_TOPOLOGY_H

#include "lib/mpi/coll/blocks.h"
#include "lib/mpi/object/request.h"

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

/* MPI_ERR_TOPOLOGY unless @comm has a topology of that @kind. */
int check_topology(const struct comm *comm, int kind);

/*
 * As comm_split(), and gives the new communicator @topology, which it takes over. A member that
 * has a @color and no @topology lacked the memory for it.
 */
int topology_split(struct comm *parent, int color, int key, struct topology *topology,
		   struct comm **comm, const char *call);

/* Checks that each of the @count ranks in the argument @name is below @limit. */
int check_ranks(const int *ranks, int count, int limit, const char *name);

void ints_fill(struct ints *ints, const int *from);

/* Writes at most @capacity items. */
void ints_read(const struct ints *ints, int *to, int capacity);

/* The rest is the work of MPI's calls. A query's communicator has been checked for its topology. */

int dims_create(int nnodes, int ndims, int dims[]);

int cart_create(struct comm *parent, int ndims, const int dims[], const int periods[], bool reorder,
		struct comm **comm, const char *call);
int cart_map(struct comm *comm, int ndims, const int dims[], const int periods[], int *newrank);
int cart_sub(struct comm *parent, const int remains[], struct comm **comm, const char *call);
int cart_coords(const struct topology *cart, int rank, int maxdims, int coords[]);
int cart_rank(const struct topology *cart, const int coords[], int *rank);
int cart_shift(const struct comm *comm, int direction, int disp, int *source, int *dest);

int check_graph(const struct comm *comm, int nnodes, const int indx[], const int edges[]);
int graph_create(struct comm *parent, int nnodes, const int indx[], const int edges[],
		 struct comm **comm, const char *call);
int graph_count_neighbours(const struct topology *graph, int rank, int *count);
int graph_read_neighbours(const struct topology *graph, int rank, int capacity, int neighbours[]);

/* Its address stands for MPI_UNWEIGHTED. MPI_WEIGHTS_EMPTY is NULL here. */
extern int unweighted;

/* The edges into a member, or those out of it. */
struct adjacent {
	int degree;
	const int *ranks, *weights;
};

int dist_graph_of_adjacent(struct comm *parent, struct adjacent in, struct adjacent out,
			   struct comm **comm, const char *call);

/* The arguments that name edges, which need not be this member's. */
struct named_edges {
	int n;
	const int *sources, *degrees, *destinations, *weights;
	int count; /* of edges, once they have been checked */
};

int dist_graph_of_edges(struct comm *parent, struct named_edges *edges, struct comm **comm,
			const char *call);

/* As ints_read(), but @to need not be an array. */
void weights_read(const struct ints *weights, int *to, int capacity);

/* Serves all the neighbourhood collectives. */
int coll_neighbour(struct blocks *send, struct blocks *receive, struct comm *comm,
		   struct request **request, const char *call);

#endif
