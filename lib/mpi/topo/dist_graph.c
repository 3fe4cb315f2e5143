// SPDX-License-Identifier: MIT
/* Distributed graphs: a member knows only its own edges. Members keep their ranks. */
#include <stdlib.h>

#include "lib/mpi/coll/schedule.h"
#include "lib/mpi/comm/derive.h"
#include "lib/mpi/topo/topology.h"

int unweighted;

static bool is_array(const int *weights)
{
	return weights && weights != &unweighted;
}

static int check_weights(const int *weights, int count, bool weighted, const char *name)
{
	if (count && !weighted && weights != &unweighted)
		return fail(MPI_ERR_ARG, "the graph is unweighted, but %s is not", name);
	if (count && weighted && !is_array(weights))
		return fail(MPI_ERR_ARG, "%s is no array of %d weights", name, count);
	for (int i = 0; weighted && i < count; i++)
		if (weights[i] < 0)
			return fail(MPI_ERR_ARG, "%s[%d] is %d", name, i, weights[i]);
	return MPI_SUCCESS;
}

static struct topology *graph_allocate(int indegree, int outdegree, bool weighted)
{
	struct topology shape = { .kind = MPI_DIST_GRAPH, .weighted = weighted };

	shape.sources.count = indegree;
	shape.destinations.count = outdegree;
	shape.source_weights.count = weighted ? indegree : 0;
	shape.destination_weights.count = weighted ? outdegree : 0;
	return topology_create(&shape);
}

int dist_graph_of_adjacent(struct comm *parent, struct adjacent in, struct adjacent out,
			   struct comm **comm, const char *call)
{
	bool weighted = in.weights != &unweighted && out.weights != &unweighted;
	struct topology *graph;
	int err = check_ranks(in.ranks, in.degree, parent->size, "sources") ?:
		  check_ranks(out.ranks, out.degree, parent->size, "destinations") ?:
		  check_weights(in.weights, in.degree, weighted, "sourceweights") ?:
		  check_weights(out.weights, out.degree, weighted, "destweights");

	if (err)
		return err;
	graph = graph_allocate(in.degree, out.degree, weighted);
	if (graph) {
		ints_fill(&graph->sources, in.ranks);
		ints_fill(&graph->destinations, out.ranks);
		ints_fill(&graph->source_weights, in.weights);
		ints_fill(&graph->destination_weights, out.weights);
	}
	return topology_split(parent, 0, 0, graph, comm, call);
}

/*
 * In the general constructor any member may name any edge. It sends each to the edge's two ends,
 * and to nobody else. Both keep them in the order of who named them, so that they agree on the
 * order of parallel edges.
 */

struct edge_end {
	int other, weight;
	int is_source;
};

/* The ends that go to each member, or that come from each, one member after the other. */
struct batches {
	size_t *counts;
	struct edge_end *ends;
	size_t total;
};

static int check_named_edges(struct named_edges *edges, const struct comm *comm)
{
	const int *degrees = edges->degrees, *weights = edges->weights;
	int n = edges->n;
	int err = check_ranks(edges->sources, n, comm->size, "sources");

	for (int i = 0; !err && i < n; i++)
		if (degrees[i] < 0 ||
		    __builtin_add_overflow(edges->count, degrees[i], &edges->count))
			err = fail(MPI_ERR_ARG, "degrees[%d] is %d", i, degrees[i]);
	err = err ?: check_ranks(edges->destinations, edges->count, comm->size, "destinations");
	return err ?: check_weights(weights, edges->count, weights != &unweighted, "weights");
}

/* Writes each end at its rank's index in @next, which advances. Without @ends, it only counts. */
static void distribute_ends(const struct named_edges *edges, size_t *next, struct edge_end *ends)
{
	for (int i = 0, edge = 0; i < edges->n; i++) {
		for (int last = edge + edges->degrees[i]; edge < last; edge++) {
			int from = edges->sources[i], to = edges->destinations[edge];
			int weight = is_array(edges->weights) ? edges->weights[edge] : 0;
			size_t at_source = next[from]++, at_destination = next[to]++;

			if (!ends)
				continue;
			ends[at_source] = (struct edge_end){ to, weight, true };
			ends[at_destination] = (struct edge_end){ from, weight, false };
		}
	}
}

static int make_space(struct batches *batches, int size)
{
	for (int rank = 0; rank < size; rank++)
		batches->total += batches->counts[rank];
	batches->ends = calloc(batches->total + 1, sizeof(*batches->ends));
	return batches->ends ? MPI_SUCCESS : fail_memory();
}

/* Sorts the ends by rank into @out. Allocates @in's counts, and uses them as scratch. */
static int sort_ends(const struct named_edges *edges, int size, struct batches *out,
		     struct batches *in)
{
	size_t *next = in->counts = calloc(size, sizeof(size_t));
	int err;

	out->counts = calloc(size, sizeof(size_t));
	if (!out->counts || !next)
		return fail_memory();
	distribute_ends(edges, out->counts, NULL);
	err = make_space(out, size);
	if (err)
		return err;
	for (int rank = 1; rank < size; rank++)
		next[rank] = next[rank - 1] + out->counts[rank - 1];
	distribute_ends(edges, next, out->ends);
	return MPI_SUCCESS;
}

static int swap_counts(struct comm *comm, const struct batches *out, struct batches *in,
		       const char *call)
{
	pami_xfer_t xfer = {
		.cmd.xfer_alltoall = {
			.sndbuf = (char *)out->counts,
			.stype = PAMI_TYPE_BYTE, .stypecount = sizeof(size_t),
			.rcvbuf = (char *)in->counts,
			.rtype = PAMI_TYPE_BYTE, .rtypecount = sizeof(size_t),
		},
	};

	return run_collective(comm, PAMI_XFER_ALLTOALL, &xfer, call);
}

static int swap_ends(struct comm *comm, const struct batches *out, struct batches *in,
		     const char *call)
{
	struct schedule *sched = schedule_create(comm, NULL);
	struct edge_end *from = out->ends, *to = in->ends;

	for (int rank = 0; rank < comm->size; rank++) {
		size_t coming = in->counts[rank], going = out->counts[rank];

		if (coming)
			schedule_receive(sched, SIDE_LOCAL, rank, 0,
					 data_of(to, coming * sizeof(*to)));
		if (going)
			schedule_send(sched, SIDE_LOCAL, rank, 0,
				      data_of(from, going * sizeof(*from)));
		to += coming;
		from += going;
	}
	return schedule_run(sched, call);
}

static int deliver_ends(struct comm *comm, const struct named_edges *edges, struct batches *out,
			struct batches *in, const char *call)
{
	int err = sort_ends(edges, comm->size, out, in);
	int agreed = comm_agree(comm, err, call);

	if (err || agreed)
		return err ?: agreed;
	err = swap_counts(comm, out, in, call) ?: make_space(in, comm->size);
	if (!err && in->total > INT32_MAX)
		err = fail(MPI_ERR_ARG, "a member has %zu edges", in->total);
	agreed = comm_agree(comm, err, call);
	return err ?: agreed ?: swap_ends(comm, out, in, call);
}

static struct topology *graph_from_ends(const struct batches *in, bool weighted)
{
	int outdegree = 0, nr_in = 0, nr_out = 0;
	struct topology *graph;

	for (size_t i = 0; i < in->total; i++)
		outdegree += in->ends[i].is_source;
	graph = graph_allocate((int)in->total - outdegree, outdegree, weighted);
	for (size_t i = 0; graph && i < in->total; i++) {
		const struct edge_end *end = &in->ends[i];
		bool out = end->is_source;
		int position = out ? nr_out++ : nr_in++;

		(out ? graph->destinations : graph->sources).at[position] = end->other;
		if (weighted)
			(out ? graph->destination_weights : graph->source_weights).at[position] =
				end->weight;
	}
	return graph;
}

int dist_graph_of_edges(struct comm *parent, struct named_edges *edges, struct comm **comm,
			const char *call)
{
	struct batches out = { 0 }, in = { 0 };
	int err = check_named_edges(edges, parent) ?: deliver_ends(parent, edges, &out, &in, call);

	if (!err) {
		struct topology *graph = graph_from_ends(&in, edges->weights != &unweighted);

		err = topology_split(parent, 0, 0, graph, comm, call);
	}
	free(out.counts);
	free(out.ends);
	free(in.counts);
	free(in.ends);
	return err;
}

void weights_read(const struct ints *weights, int *to, int capacity)
{
	if (is_array(to))
		ints_read(weights, to, capacity);
}
