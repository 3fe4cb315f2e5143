// SPDX-License-Identifier: MIT
/* The neighbourhood collectives against a naive model, on grids and on graphs with repeated edges. */
#include "selftests/support/mpi_buffer.h"
#include "selftests/support/mpi_job.h"

enum kind { ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, ALLTOALLW, NR_KINDS };

#define NR_EDGES 20

/* Of one rank. An edge is known by its sender, and its place among the sender's. */
struct edges {
	int self, nr_out, nr_in;
	int senders[MAX_BLOCKS], places[MAX_BLOCKS];
};

static struct rng own, common;

static void call(enum kind kind, const struct buffer *send, const struct buffer *receive,
		 MPI_Comm comm, MPI_Request *request)
{
	void *from = send->base, *to = receive->base;

	if (kind == ALLGATHER)
		EITHER(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, request,
		       AS_EVEN(from, send), AS_EVEN(to, receive), comm);
	else if (kind == ALLGATHERV)
		EITHER(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, request,
		       AS_EVEN(from, send), AS_VARIED(to, receive), comm);
	else if (kind == ALLTOALL)
		EITHER(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, request, AS_EVEN(from, send),
		       AS_EVEN(to, receive), comm);
	else if (kind == ALLTOALLV)
		EITHER(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, request,
		       AS_VARIED(from, send), AS_VARIED(to, receive), comm);
	else
		EITHER(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, request,
		       AS_TYPED(from, send, offsets), AS_TYPED(to, receive, offsets), comm);
}

static int length_of(enum kind kind, uint64_t seed, int sender, int place)
{
	bool even = kind == ALLGATHER || kind == ALLTOALL;

	return (int)(hash_of(seed, even ? 0 : sender, even ? 0 : place, -1) %
		     (seed % 8 ? 6 : 9000) * 2);
}

static void try_kind(enum kind kind, MPI_Comm comm, const struct edges *edges)
{
	enum spacing spacing = kind == ALLTOALLW ? OWN_TYPES : kind % 2 ? SCATTERED : END_TO_END;
	int sent[MAX_BLOCKS], received[MAX_BLOCKS], dealt = kind >= ALLTOALL;
	int nr_sent = dealt ? edges->nr_out : 1;
	MPI_Request request = MPI_REQUEST_NULL;
	struct buffer send = {}, receive = {};
	uint64_t seed = rng_next(&common);

	for (int i = 0; i < nr_sent; i++)
		sent[i] = length_of(kind, seed, edges->self, i);
	for (int i = 0; i < edges->nr_in; i++)
		received[i] = length_of(kind, seed, edges->senders[i], dealt * edges->places[i]);
	buffer_create(&send, &own, dealt ? spacing : END_TO_END, sent, nr_sent);
	buffer_create(&receive, &own, spacing, received, edges->nr_in);
	for (int i = 0; i < nr_sent; i++)
		for (long word = 0; word < sent[i]; word++)
			buffer_set(&send, i, word, hash_of(seed, edges->self, i, word));
	for (int i = 0; i < edges->nr_in; i++)
		for (long word = 0; edges->senders[i] != MPI_PROC_NULL && word < received[i];
		     word++)
			buffer_expect(&receive, i, word,
				      hash_of(seed, edges->senders[i], dealt * edges->places[i],
					      word));
	call(kind, &send, &receive, comm, rng_below(&common, 2) ? &request : NULL);
	memset(&send.arguments, 0xff, sizeof(send.arguments));
	memset(&receive.arguments, 0xff, sizeof(receive.arguments));
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(buffer_was_right(&send));
	CHECK(buffer_was_right(&receive));
}

static void try_all_kinds(MPI_Comm comm, const struct edges *edges)
{
	for (int i = 0; i < 3 * NR_KINDS; i++)
		try_kind(i % NR_KINDS, comm, edges);
	MPI_Comm_free(&comm);
}

static void try_grid(int periodic)
{
	int dimensions[] = { 1, 2, 3 }, periods[] = { periodic & 1, periodic & 2, periodic & 4 };
	struct edges edges = { .self = rank, .nr_out = 6, .nr_in = 6 };
	MPI_Comm comm;

	MPI_Cart_create(MPI_COMM_WORLD, 3, dimensions, periods, false, &comm);
	for (int lower = 0; lower < edges.nr_in; lower += 2) {
		MPI_Cart_shift(comm, lower / 2, 1, &edges.senders[lower],
			       &edges.senders[lower + 1]);
		edges.places[lower] = lower + 1;
		edges.places[lower + 1] = lower;
	}
	try_all_kinds(comm, &edges);
}

/* The last rank has no edges. The others have loops and repeats. */
static void try_graph(void)
{
	int destinations[NR_EDGES], nr_sent[MAX_BLOCKS] = { 0 };
	struct edges edges = { .self = rank };
	MPI_Comm comm;

	for (int i = 0; i < NR_EDGES; i++) {
		int from = (int)rng_below(&common, size - 1),
		    to = (int)rng_below(&common, size - 1);

		if (from == rank)
			destinations[edges.nr_out++] = to;
		if (to == rank) {
			edges.senders[edges.nr_in] = from;
			edges.places[edges.nr_in++] = nr_sent[from];
		}
		nr_sent[from]++;
	}
	MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, edges.nr_in, edges.senders, MPI_UNWEIGHTED,
				       edges.nr_out, destinations, MPI_UNWEIGHTED, MPI_INFO_NULL,
				       false, &comm);
	try_all_kinds(comm, &edges);
}

MPI_TEST(grids_and_graphs, 6)
{
	shapes_create();
	rng_seed(&common, test_seed());
	rng_seed(&own, test_seed() * 1000 + rank);
	for (int periodic = 0; periodic < 8; periodic++)
		try_grid(periodic);
	for (int i = 0; i < 4; i++)
		try_graph();
}

JOB_TEST_MAIN
