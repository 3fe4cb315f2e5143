// SPDX-License-Identifier: MIT
/* Graph topologies, which every member knows whole. Members keep their ranks. */
#include "lib/mpi/topo/topology.h"

static int edges_before(const int indx[], int node)
{
	return node ? indx[node - 1] : 0;
}

static struct ints neighbours_of(const int indx[], const int edges[], int node)
{
	int first = edges_before(indx, node);

	return (struct ints){ edges ? (int *)edges + first : NULL, indx[node] - first };
}

int check_graph(const struct comm *comm, int nnodes, const int indx[], const int edges[])
{
	if (nnodes < 0 || nnodes > comm->size)
		return fail(MPI_ERR_ARG, "nnodes is %d, and comm has %d", nnodes, comm->size);
	for (int node = 0; node < nnodes; node++)
		if (indx[node] < edges_before(indx, node))
			return fail(MPI_ERR_ARG, "indx[%d] falls to %d", node, indx[node]);
	return check_ranks(edges, edges_before(indx, nnodes), nnodes, "edges");
}

static struct topology *graph_from(int nnodes, const int indx[], const int edges[], int rank)
{
	struct ints own = neighbours_of(indx, edges, rank);
	struct topology shape = { .kind = MPI_GRAPH, .sources = own, .destinations = own }, *graph;

	shape.index.count = nnodes;
	shape.edges.count = edges_before(indx, nnodes);
	graph = topology_create(&shape);
	if (!graph)
		return NULL;
	ints_fill(&graph->sources, own.at);
	ints_fill(&graph->destinations, own.at);
	ints_fill(&graph->index, indx);
	ints_fill(&graph->edges, edges);
	return graph;
}

int graph_create(struct comm *parent, int nnodes, const int indx[], const int edges[],
		 struct comm **comm, const char *call)
{
	if (parent->rank >= nnodes)
		return topology_split(parent, MPI_UNDEFINED, 0, NULL, comm, call);
	return topology_split(parent, 0, 0, graph_from(nnodes, indx, edges, parent->rank), comm,
			      call);
}

static int find_neighbours(const struct topology *graph, int rank, struct ints *neighbours)
{
	if (rank < 0 || rank >= graph->index.count)
		return fail(MPI_ERR_RANK, "rank is %d of %d", rank, graph->index.count);
	*neighbours = neighbours_of(graph->index.at, graph->edges.at, rank);
	return MPI_SUCCESS;
}

int graph_count_neighbours(const struct topology *graph, int rank, int *count)
{
	struct ints found;
	int err = find_neighbours(graph, rank, &found);

	if (!err)
		*count = found.count;
	return err;
}

int graph_read_neighbours(const struct topology *graph, int rank, int capacity, int neighbours[])
{
	struct ints found;
	int err = find_neighbours(graph, rank, &found);

	if (!err)
		ints_read(&found, neighbours, capacity);
	return err;
}
