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

static int check_graph(const struct comm *comm, int nnodes, const int indx[], const int edges[])
{
	int err = check_array(indx, nnodes);

	if (err)
		return err;
	if (nnodes < 0 || nnodes > comm->size)
		return fail(MPI_ERR_ARG, "nnodes is %d, and comm has %d", nnodes, comm->size);
	for (int node = 0; node < nnodes; node++)
		if (indx[node] < edges_before(indx, node))
			return fail(MPI_ERR_ARG, "indx[%d] falls to %d", node, indx[node]);
	return check_ranks(edges, edges_before(indx, nnodes), nnodes, "edges");
}

static struct topology *graph_create(int nnodes, const int indx[], const int edges[], int rank)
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

int PMPI_Graph_create(MPI_Comm comm_old, int nnodes, const int indx[], const int edges[],
		      int reorder, MPI_Comm *comm_graph)
{
	struct topology *graph = NULL;
	struct comm *parent;
	int color = MPI_UNDEFINED;
	int err = comm_lookup_intra(comm_old, &parent) ?: check_graph(parent, nnodes, indx, edges);

	err = err ?: check_pointer(comm_graph);
	if (!err && parent->rank < nnodes) {
		color = 0;
		graph = graph_create(nnodes, indx, edges, parent->rank);
	}
	err = err ?: topology_split(parent, color, 0, graph, comm_graph, __func__);
	return on_comm(comm_old, err);
}
EXPORT_MPI(Graph_create);

int PMPI_Graph_map(MPI_Comm comm, int nnodes, const int indx[], const int edges[], int *newrank)
{
	struct comm *found;
	int err = comm_lookup_intra(comm, &found) ?: check_graph(found, nnodes, indx, edges);

	err = err ?: check_pointer(newrank);
	if (!err)
		*newrank = found->rank < nnodes ? found->rank : MPI_UNDEFINED;
	return on_comm(comm, err);
}
EXPORT_MPI(Graph_map);

int PMPI_Graphdims_get(MPI_Comm comm, int *nnodes, int *nedges)
{
	const struct topology *graph;
	int err = topology_lookup(comm, MPI_GRAPH, &graph);

	err = err ?: check_pointer(nnodes) ?: check_pointer(nedges);
	if (err)
		return on_comm(comm, err);
	*nnodes = graph->index.count;
	*nedges = graph->edges.count;
	return MPI_SUCCESS;
}
EXPORT_MPI(Graphdims_get);

int PMPI_Graph_get(MPI_Comm comm, int maxindex, int maxedges, int indx[], int edges[])
{
	const struct topology *graph;
	int err = topology_lookup(comm, MPI_GRAPH, &graph);

	err = err ?: check_length(maxindex) ?: check_array(indx, maxindex);
	err = err ?: check_length(maxedges) ?: check_array(edges, maxedges);
	if (err)
		return on_comm(comm, err);
	ints_read(&graph->index, indx, maxindex);
	ints_read(&graph->edges, edges, maxedges);
	return MPI_SUCCESS;
}
EXPORT_MPI(Graph_get);

static int lookup_neighbours(MPI_Comm comm, int rank, struct ints *neighbours)
{
	const struct topology *graph;
	int err = topology_lookup(comm, MPI_GRAPH, &graph);

	if (err)
		return err;
	if (rank < 0 || rank >= graph->index.count)
		return fail(MPI_ERR_RANK, "rank is %d of %d", rank, graph->index.count);
	*neighbours = neighbours_of(graph->index.at, graph->edges.at, rank);
	return MPI_SUCCESS;
}

int PMPI_Graph_neighbors_count(MPI_Comm comm, int rank, int *nneighbors)
{
	struct ints found;
	int err = lookup_neighbours(comm, rank, &found) ?: check_pointer(nneighbors);

	if (!err)
		*nneighbors = found.count;
	return on_comm(comm, err);
}
EXPORT_MPI(Graph_neighbors_count);

int PMPI_Graph_neighbors(MPI_Comm comm, int rank, int maxneighbors, int neighbors[])
{
	struct ints found;
	int err = lookup_neighbours(comm, rank, &found) ?: check_length(maxneighbors);

	err = err ?: check_array(neighbors, maxneighbors);
	if (!err)
		ints_read(&found, neighbors, maxneighbors);
	return on_comm(comm, err);
}
EXPORT_MPI(Graph_neighbors);
