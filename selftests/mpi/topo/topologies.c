// SPDX-License-Identifier: MIT
/* Grids and graphs, against tables that every rank builds whole. */
#include <limits.h>

#include "selftests/support/mpi_members.h"

#define MAX_DIMS  3
#define MAX_EDGES 40

struct grid {
	int ndims, nr_cells;
	int dims[MAX_DIMS], periods[MAX_DIMS];
	int coords[MAX_MEMBERS][MAX_DIMS]; /* by cell */
};

static bool same_ints(const int *a, const int *b, int count)
{
	return !memcmp(a, b, count * sizeof(int));
}

static void check_kind(MPI_Comm comm, int expected)
{
	int kind;

	MPI_Topo_test(comm, &kind);
	CHECK_EQ(kind, expected);
}

/* So that all checks also cover the copying of a topology. */
static MPI_Comm replace_by_duplicate(MPI_Comm comm)
{
	MPI_Comm copy;

	MPI_Comm_dup(comm, &copy);
	MPI_Comm_free(&comm);
	return copy;
}

/* Counts like an odometer. */
static void list_cells(struct grid *grid)
{
	int coords[MAX_DIMS] = { 0 }, i;

	grid->nr_cells = 0;
	do {
		memcpy(grid->coords[grid->nr_cells++], coords, sizeof(coords));
		for (i = grid->ndims - 1; i >= 0 && ++coords[i] == grid->dims[i]; i--)
			coords[i] = 0;
	} while (i >= 0);
}

static struct grid draw_grid(struct rng *rng)
{
	struct grid grid = { .ndims = rng_below(rng, MAX_DIMS + 1) };

	for (int i = 0, room = size; i < grid.ndims; i++) {
		grid.dims[i] = 1 + rng_below(rng, i + 1 < grid.ndims && room > 3 ? 3 : room);
		grid.periods[i] = rng_below(rng, 2);
		room /= grid.dims[i];
	}
	list_cells(&grid);
	return grid;
}

static int naive_shift(const struct grid *grid, int cell, int dimension, int steps)
{
	int coords[MAX_DIMS], length = grid->dims[dimension];

	memcpy(coords, grid->coords[cell], sizeof(coords));
	coords[dimension] += steps;
	if (grid->periods[dimension])
		coords[dimension] = (coords[dimension] + 10 * length) % length;
	for (int other = 0; other < grid->nr_cells; other++)
		if (same_ints(grid->coords[other], coords, MAX_DIMS))
			return other;
	return MPI_PROC_NULL;
}

static void check_cart(MPI_Comm cart, const struct grid *grid)
{
	int dims[MAX_DIMS], periods[MAX_DIMS], coords[MAX_DIMS], cell, got, source;

	check_kind(cart, MPI_CART);
	MPI_Comm_rank(cart, &cell);
	MPI_Comm_size(cart, &got);
	CHECK_EQ(got, grid->nr_cells);
	MPI_Cartdim_get(cart, &got);
	CHECK_EQ(got, grid->ndims);
	MPI_Cart_get(cart, MAX_DIMS, dims, periods, coords);
	CHECK(same_ints(dims, grid->dims, got) && same_ints(periods, grid->periods, got));
	CHECK(same_ints(coords, grid->coords[cell], got));
	for (int other = 0; other < grid->nr_cells; other++) {
		MPI_Cart_coords(cart, other, MAX_DIMS, coords);
		CHECK(same_ints(coords, grid->coords[other], grid->ndims));
		for (int i = 0; i < grid->ndims; i++)
			coords[i] += periods[i] * dims[i] * (other - 3);
		MPI_Cart_rank(cart, coords, &got);
		CHECK_EQ(got, other);
	}
	for (int i = 0; i < grid->ndims; i++) {
		for (int steps = -9; steps <= 9; steps++) {
			MPI_Cart_shift(cart, i, steps, &source, &got);
			CHECK_EQ(source, naive_shift(grid, cell, i, -steps));
			CHECK_EQ(got, naive_shift(grid, cell, i, steps));
		}
	}
}

/* @mask has a bit for each dimension that remains. */
static void check_subgrid(MPI_Comm cart, const struct grid *grid, int mask)
{
	int remains[MAX_DIMS], cells[MAX_MEMBERS], cell, count = 0;
	struct grid part = { 0 };
	MPI_Comm sub;

	for (int i = 0; i < grid->ndims; i++) {
		remains[i] = mask & 1 << i;
		part.dims[part.ndims] = grid->dims[i];
		part.periods[part.ndims] = grid->periods[i];
		part.ndims += !!remains[i];
	}
	list_cells(&part);
	MPI_Cart_sub(cart, remains, &sub);
	check_cart(sub, &part);
	MPI_Comm_rank(cart, &cell);
	MPI_Allgather(&cell, 1, MPI_INT, cells, 1, MPI_INT, sub);
	for (int other = 0; other < grid->nr_cells; other++) {
		bool with_us = true;

		for (int i = 0; i < grid->ndims; i++)
			with_us &= remains[i] || grid->coords[other][i] == grid->coords[cell][i];
		if (with_us)
			CHECK_EQ(cells[count++], other);
	}
	MPI_Comm_free(&sub);
}

static void check_grid(struct rng *rng)
{
	struct grid grid = draw_grid(rng);
	int reorder = rng_below(rng, 2), mask = rng_below(rng, 1 << MAX_DIMS);
	int cell = MPI_UNDEFINED, mapped;
	MPI_Comm cart;

	MPI_Cart_create(MPI_COMM_WORLD, grid.ndims, grid.dims, grid.periods, reorder, &cart);
	MPI_Cart_map(MPI_COMM_WORLD, grid.ndims, grid.dims, grid.periods, &mapped);
	CHECK_EQ(cart == MPI_COMM_NULL, rank >= grid.nr_cells);
	if (cart != MPI_COMM_NULL) {
		cart = replace_by_duplicate(cart);
		MPI_Comm_rank(cart, &cell);
		check_cart(cart, &grid);
		check_subgrid(cart, &grid, mask);
		MPI_Comm_free(&cart);
	}
	CHECK_EQ(cell, reorder || rank >= grid.nr_cells ? mapped : rank);
}

/* Sorted by the rank that names them. */
struct edges {
	int count;
	int namer[MAX_EDGES], from[MAX_EDGES], to[MAX_EDGES], weight[MAX_EDGES];
};

static struct edges draw_edges(struct rng *rng, int nr_nodes)
{
	struct edges edges = { 0 };

	for (int namer = 0; namer < nr_nodes; namer++) {
		for (int left = rng_below(rng, MAX_EDGES / size + 1); left; left--) {
			edges.namer[edges.count] = namer;
			edges.from[edges.count] = rng_below(rng, nr_nodes);
			edges.to[edges.count] = rng_below(rng, nr_nodes);
			edges.weight[edges.count++] = rng_below(rng, 100);
		}
	}
	return edges;
}

/* The @values of the edges that have @node in @column. */
static int pick(const struct edges *edges, const int *column, int node, const int *values,
		int *picked)
{
	int count = 0;

	for (int i = 0; i < edges->count; i++)
		if (column[i] == node)
			picked[count++] = values[i];
	return count;
}

static void check_graph(struct rng *rng)
{
	int nr_nodes = rng_below(rng, size + 1), count = 0, got[2];
	int index[2][MAX_MEMBERS], targets[2][MAX_EDGES];
	struct edges edges = draw_edges(rng, nr_nodes);
	MPI_Comm graph;

	for (int node = 0; node < nr_nodes; node++)
		index[0][node] = count += pick(&edges, edges.from, node, edges.to,
					       targets[0] + count);
	MPI_Graph_create(MPI_COMM_WORLD, nr_nodes, index[0], targets[0], true, &graph);
	MPI_Graph_map(MPI_COMM_WORLD, nr_nodes, index[0], targets[0], got);
	CHECK_EQ(got[0], rank < nr_nodes ? rank : MPI_UNDEFINED);
	CHECK_EQ(graph == MPI_COMM_NULL, rank >= nr_nodes);
	if (graph == MPI_COMM_NULL)
		return;
	graph = replace_by_duplicate(graph);
	check_kind(graph, MPI_GRAPH);
	MPI_Graphdims_get(graph, &got[0], &got[1]);
	CHECK(got[0] == nr_nodes && got[1] == count);
	MPI_Graph_get(graph, MAX_MEMBERS, MAX_EDGES, index[1], targets[1]);
	CHECK(same_ints(index[0], index[1], nr_nodes) && same_ints(targets[0], targets[1], count));
	for (int node = 0; node < nr_nodes; node++) {
		MPI_Graph_neighbors_count(graph, node, &count);
		CHECK_EQ(count, pick(&edges, edges.from, node, edges.to, targets[0]));
		MPI_Graph_neighbors(graph, node, MAX_EDGES, targets[1]);
		CHECK(same_ints(targets[0], targets[1], count));
	}
	MPI_Comm_free(&graph);
}

struct adjacency {
	int in, out, weighted;
	int sources[MAX_EDGES], source_weights[MAX_EDGES];
	int destinations[MAX_EDGES], destination_weights[MAX_EDGES];
};

static void check_adjacency(MPI_Comm graph, const struct adjacency *expected)
{
	struct adjacency got = { 0 };

	graph = replace_by_duplicate(graph);
	check_kind(graph, MPI_DIST_GRAPH);
	MPI_Dist_graph_neighbors_count(graph, &got.in, &got.out, &got.weighted);
	MPI_Dist_graph_neighbors(graph, MAX_EDGES, got.sources, got.source_weights, MAX_EDGES,
				 got.destinations, got.destination_weights);
	CHECK(!memcmp(&got, expected, sizeof(got)));
	MPI_Comm_free(&graph);
}

static const int *weights_argument(bool weighted, const int *weights, int count)
{
	if (!weighted)
		return MPI_UNWEIGHTED;
	return count ? weights : MPI_WEIGHTS_EMPTY;
}

static void check_distributed_graph(struct rng *rng)
{
	struct edges edges = draw_edges(rng, size);
	struct adjacency own = { .weighted = rng_below(rng, 2) };
	int sources[MAX_EDGES], degrees[MAX_EDGES] = { 0 }, targets[MAX_EDGES], weights[MAX_EDGES];
	int count = pick(&edges, edges.namer, rank, edges.from, sources), n = 0;
	MPI_Comm graph;

	own.in = pick(&edges, edges.to, rank, edges.from, own.sources);
	own.out = pick(&edges, edges.from, rank, edges.to, own.destinations);
	if (own.weighted) {
		pick(&edges, edges.to, rank, edges.weight, own.source_weights);
		pick(&edges, edges.from, rank, edges.weight, own.destination_weights);
	}
	MPI_Dist_graph_create_adjacent(
		MPI_COMM_WORLD, own.in, own.sources,
		weights_argument(own.weighted, own.source_weights, own.in), own.out,
		own.destinations, weights_argument(own.weighted, own.destination_weights, own.out),
		MPI_INFO_NULL, true, &graph);
	check_adjacency(graph, &own);

	for (int i = 0; i < count; i++) {
		if (!n || sources[i] != sources[n - 1])
			sources[n++] = sources[i];
		degrees[n - 1]++;
	}
	pick(&edges, edges.namer, rank, edges.to, targets);
	pick(&edges, edges.namer, rank, edges.weight, weights);
	MPI_Dist_graph_create(MPI_COMM_WORLD, n, sources, degrees, targets,
			      weights_argument(own.weighted, weights, count), MPI_INFO_NULL, true,
			      &graph);
	check_adjacency(graph, &own);
}

static void check_topologies(int nr_rounds)
{
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int round = 0; round < nr_rounds; round++) {
		check_grid(&rng);
		check_grid(&rng);
		check_graph(&rng);
		check_distributed_graph(&rng);
	}
}

MPI_TEST(agree_with_tables, 8)
{
	check_topologies(soaking_natively() ? 1000 : 15);
}

static void check_bad_grids(MPI_Comm world)
{
	int flat[] = { 0, 0 }, got[2];
	MPI_Comm cart;

	CHECK_CLASS(MPI_ERR_DIMS, MPI_Cart_create(world, -1, &size, flat, 0, &cart));
	CHECK_CLASS(MPI_ERR_DIMS, MPI_Cart_create(world, 1, flat, flat, 0, &cart));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Cart_create(world, 2, (int[]){ 2, INT_MAX }, flat, 0, &cart));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Cart_map(world, 1, &size, NULL, got));
	CHECK_CLASS(MPI_ERR_TOPOLOGY, MPI_Cartdim_get(world, got));
	check_kind(world, MPI_UNDEFINED);
	MPI_Cart_create(world, 1, &size, flat, 0, &cart);
	CHECK_CLASS(MPI_ERR_TOPOLOGY, MPI_Graphdims_get(cart, got, got));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Cart_rank(cart, &size, got));
	CHECK_CLASS(MPI_ERR_RANK, MPI_Cart_coords(cart, size, 1, got));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Cart_coords(cart, 0, 0, got));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Cart_shift(cart, 1, 1, got, got));
	MPI_Cart_shift(cart, 0, INT_MIN, &got[0], &got[1]);
	CHECK(got[0] == MPI_PROC_NULL && got[1] == MPI_PROC_NULL);
	MPI_Comm_free(&cart);
	CHECK_CLASS(MPI_ERR_DIMS, MPI_Dims_create(7, 2, (int[]){ 0, 3 }));
	CHECK_CLASS(MPI_ERR_DIMS, MPI_Dims_create(6, 2, (int[]){ 0, -1 }));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Dims_create(0, 2, flat));
}

static void check_bad_graphs(MPI_Comm world)
{
	int one = 1, negative = -1, *none = MPI_UNWEIGHTED;
	MPI_Info info = MPI_INFO_NULL;
	MPI_Comm graph;

	CHECK_CLASS(MPI_ERR_ARG, MPI_Graph_create(world, size + 1, &one, &one, 0, &graph));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Graph_create(world, 1, &negative, &one, 0, &graph));
	CHECK_CLASS(MPI_ERR_RANK, MPI_Graph_create(world, 1, &one, &one, 0, &graph));
	CHECK_CLASS(MPI_ERR_RANK,
		    MPI_Dist_graph_create(world, 1, &rank, &one, &size, none, info, 0, &graph));
	CHECK_CLASS(MPI_ERR_ARG,
		    MPI_Dist_graph_create(world, 1, &rank, &negative, &one, none, info, 0, &graph));
	CHECK_CLASS(MPI_ERR_ARG,
		    MPI_Dist_graph_create(world, 1, &rank, &one, &one, &negative, info, 0, &graph));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Dist_graph_create_adjacent(world, 1, &rank, none, 1, &rank,
								&one, info, 0, &graph));
}

MPI_TEST(refuse_bad_arguments, 2)
{
	check_topologies(10);
	return_errors();
	check_bad_grids(MPI_COMM_WORLD);
	check_bad_graphs(MPI_COMM_WORLD);
}

JOB_TEST_MAIN
