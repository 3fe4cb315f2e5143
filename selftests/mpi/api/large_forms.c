// SPDX-License-Identifier: MIT
/* On small random arguments, every _c collective and constructor gives what its int form gives. */
#include "selftests/support/mpi_job.h"
#include "selftests/support/random.h"
#include "selftests/support/task.h"

enum { NR_RANKS = 4, MAX_COUNT = 5, SLOT = 2 * (MAX_COUNT + 1), NR_WORDS = 2 * NR_RANKS * SLOT };

static struct rng common, own; /* the first is the same in all ranks */

static int draw(struct rng *rng, int least, int most)
{
	return least + (int)rng_below(rng, most - least + 1);
}

/* A collective's buffer, described for both forms. It points into the middle of .words. */
static struct side {
	int words[NR_WORDS], *buffer;
	MPI_Datatype type, types[NR_RANKS];
	int counts[NR_RANKS], places[NR_RANKS], offsets[NR_RANKS];
	MPI_Count counts_c[NR_RANKS];
	MPI_Aint places_c[NR_RANKS], offsets_c[NR_RANKS];
} out, in;

static MPI_Datatype spaced_int;
static MPI_Comm ring, comm;
static MPI_Op op, op_c;
static int count, own_count, root;
static bool mixes_forms; /* some ranks call the int form while the others call the _c form */

#define EVEN(side)	(side).buffer, count, (side).type
#define OWN(side)	(side).buffer, own_count, (side).type
#define VARIED(side, c) (side).buffer, (side).counts##c, (side).places##c, (side).type
#define TYPED(side, c)	(side).buffer, (side).counts##c, (side).offsets##c, (side).types

/* The arguments of each, where @c is _c or nothing. */
#define BCAST(c)	  EVEN(in), root, comm
#define GATHER(c)	  EVEN(out), EVEN(in), root, comm
#define GATHERV(c)	  OWN(out), VARIED(in, c), root, comm
#define SCATTERV(c)	  VARIED(out, c), OWN(in), root, comm
#define ALLGATHER(c)	  EVEN(out), EVEN(in), comm
#define ALLGATHERV(c)	  OWN(out), VARIED(in, c), comm
#define ALLTOALLV(c)	  VARIED(out, c), VARIED(in, c), comm
#define ALLTOALLW(c)	  TYPED(out, c), TYPED(in, c), comm
#define NEIGHBOR_W(c)	  out.buffer, out.counts##c, out.offsets_c, out.types, \
			  in.buffer, in.counts##c, in.offsets_c, in.types, comm
#define REDUCE(c)	  out.buffer, in.buffer, count, MPI_INT, op##c, root, comm
#define ALLREDUCE(c)	  out.buffer, in.buffer, count, MPI_INT, op##c, comm
#define REDUCE_SCATTER(c) out.buffer, in.buffer, in.counts##c, MPI_INT, op##c, comm

/* Whether a block's count depends on its rank alone or on both ends, and who the peers are. */
enum { BY_RANK = 0, BY_PAIR = 1, NEIGHBOURS = 2 };

#define COLLECTIVES(X)									\
	X(Bcast, Ibcast, BCAST, BY_RANK)						\
	X(Gather, Igather, GATHER, BY_RANK)						\
	X(Gatherv, Igatherv, GATHERV, BY_RANK)						\
	X(Scatter, Iscatter, GATHER, BY_RANK)						\
	X(Scatterv, Iscatterv, SCATTERV, BY_RANK)					\
	X(Allgather, Iallgather, ALLGATHER, BY_RANK)					\
	X(Allgatherv, Iallgatherv, ALLGATHERV, BY_RANK)					\
	X(Alltoall, Ialltoall, ALLGATHER, BY_RANK)					\
	X(Alltoallv, Ialltoallv, ALLTOALLV, BY_PAIR)					\
	X(Alltoallw, Ialltoallw, ALLTOALLW, BY_PAIR)					\
	X(Reduce, Ireduce, REDUCE, BY_RANK)						\
	X(Allreduce, Iallreduce, ALLREDUCE, BY_RANK)					\
	X(Scan, Iscan, ALLREDUCE, BY_RANK)						\
	X(Exscan, Iexscan, ALLREDUCE, BY_RANK)						\
	X(Reduce_scatter_block, Ireduce_scatter_block, ALLREDUCE, BY_RANK)		\
	X(Reduce_scatter, Ireduce_scatter, REDUCE_SCATTER, BY_RANK)			\
	X(Neighbor_allgather, Ineighbor_allgather, ALLGATHER, NEIGHBOURS)		\
	X(Neighbor_allgatherv, Ineighbor_allgatherv, ALLGATHERV, NEIGHBOURS)		\
	X(Neighbor_alltoall, Ineighbor_alltoall, ALLGATHER, NEIGHBOURS)			\
	X(Neighbor_alltoallv, Ineighbor_alltoallv, ALLTOALLV, NEIGHBOURS | BY_PAIR)	\
	X(Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBOR_W, NEIGHBOURS | BY_PAIR)

#define DEFINE_CALL(blocking, nonblocking, ARGUMENTS, pattern)				\
	static int call_##blocking(bool is_large, MPI_Request *request)			\
	{										\
		if (request)								\
			return is_large ? MPI_##nonblocking##_c(ARGUMENTS(_c), request) : \
					  MPI_##nonblocking(ARGUMENTS(), request);	\
		return is_large ? MPI_##blocking##_c(ARGUMENTS(_c)) :			\
				  MPI_##blocking(ARGUMENTS());				\
	}
#define LIST_CALL(blocking, nonblocking, ARGUMENTS, pattern) { #blocking, call_##blocking, pattern },

COLLECTIVES(DEFINE_CALL)

static const struct collective {
	const char *name;
	int (*call)(bool is_large, MPI_Request *request);
	int pattern;
} collectives[] = { COLLECTIVES(LIST_CALL) };

/* Blocks lie in slots of their own, in a rotated order; half of the slots are below the buffer. */
static void draw_side(struct side *side)
{
	int turn = draw(&own, 0, NR_RANKS - 1);

	side->buffer = side->words + NR_WORDS / 2;
	side->type = draw(&own, 0, 1) ? spaced_int : MPI_INT;
	for (int i = 0; i < NR_RANKS; i++) {
		int place = ((i + turn) % NR_RANKS - NR_RANKS / 2) * SLOT / 2 + draw(&own, 0, 1);

		side->types[i] = draw(&own, 0, 1) ? spaced_int : MPI_INT;
		side->counts_c[i] = side->counts[i];
		side->places_c[i] = side->places[i] = place;
		side->offsets_c[i] = side->offsets[i] = place * 2 * (int)sizeof(int);
	}
	for (int i = 0; i < NR_WORDS; i++)
		side->words[i] = draw(&own, 0, 1 << 20);
}

static void draw_arguments(int pattern)
{
	int counts[NR_RANKS][NR_RANKS];

	for (int from = 0; from < NR_RANKS; from++)
		for (int to = 0; to < NR_RANKS; to++)
			counts[from][to] = draw(&common, 0, MAX_COUNT);
	for (int i = 0; i < NR_RANKS; i++) {
		int peer = pattern & NEIGHBOURS ? (rank + (i ? 1 : size - 1)) % size : i;

		out.counts[i] = pattern & BY_PAIR ? counts[rank][peer] : counts[peer][peer];
		in.counts[i] = pattern & BY_PAIR ? counts[peer][rank] : counts[peer][peer];
	}
	own_count = counts[rank][rank];
	count = draw(&common, 0, MAX_COUNT);
	root = draw(&common, 0, NR_RANKS - 1);
	comm = pattern & NEIGHBOURS ? ring : MPI_COMM_WORLD;
	draw_side(&out);
	draw_side(&in);
}

/* Returns whether anything arrived. */
static bool compare_forms(const struct collective *collective)
{
	int before[NR_WORDS], wanted[NR_WORDS];

	draw_arguments(collective->pattern);
	memcpy(before, in.words, sizeof(before));
	CHECK(!collective->call(false, NULL));
	memcpy(wanted, in.words, sizeof(wanted));
	for (int nonblocking = 0; nonblocking < 2; nonblocking++) {
		int large_ranks = mixes_forms ? draw(&common, 1, (1 << NR_RANKS) - 2) : ~0;
		MPI_Request request = MPI_REQUEST_NULL;

		memcpy(in.words, before, sizeof(before));
		CHECK(!collective->call(large_ranks >> rank & 1, nonblocking ? &request : NULL));
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		if (memcmp(in.words, wanted, sizeof(wanted)) != 0) {
			fprintf(stderr, "%s differs%s\n", collective->name,
				nonblocking ? " in its non-blocking form" : "");
			exit(1);
		}
	}
	return memcmp(before, wanted, sizeof(wanted)) != 0;
}

static void add_one_more_c(void *from, void *into, MPI_Count *length, MPI_Datatype *type)
{
	for (MPI_Count i = 0; i < *length; i++)
		((int *)into)[i] += ((int *)from)[i] + 1;
}

static void add_one_more(void *from, void *into, int *length, MPI_Datatype *type)
{
	add_one_more_c(from, into, &(MPI_Count){ *length }, type);
}

static void compare_collectives(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(collectives); i++) {
		int moved = 0;

		for (int round = 0; round < (soaking() ? 200 : 8); round++)
			moved |= compare_forms(&collectives[i]);
		MPI_Allreduce(MPI_IN_PLACE, &moved, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
		CHECK(moved);
	}
}

static void compare_with_each_operation(void)
{
	rng_seed(&common, test_seed());
	rng_seed(&own, rng_next(&common) + rank);
	MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced_int);
	MPI_Type_commit(&spaced_int);
	MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){ true }, false, &ring);
	op = op_c = MPI_SUM;
	compare_collectives();
	MPI_Op_create(add_one_more, true, &op);
	MPI_Op_create_c(add_one_more_c, true, &op_c);
	compare_collectives();
	MPI_Op_free(&op);
	MPI_Op_free(&op_c);
	MPI_Comm_free(&ring);
	MPI_Type_free(&spaced_int);
}

MPI_TEST(collectives_agree, NR_RANKS)
{
	compare_with_each_operation();
}

MPI_TEST(ranks_may_mix_the_forms_of_a_collective, NR_RANKS)
{
	mixes_forms = true;
	compare_with_each_operation();
}

enum { MAX_ITEMS = 3, MAX_CONTENTS = 4 + 4 * MAX_ITEMS, REACH = 1 << 15 };

/* The same numbers, as each form takes them. */
struct list {
	int ints[MAX_ITEMS];
	MPI_Aint addresses[MAX_ITEMS];
	MPI_Count counts[MAX_ITEMS];
};

static struct list draw_list(int least, int most)
{
	struct list list;

	for (int i = 0; i < MAX_ITEMS; i++)
		list.counts[i] = list.addresses[i] = list.ints[i] = draw(&own, least, most);
	return list;
}

/* All that a program can learn of a type. */
struct facts {
	MPI_Count size, lb, extent, true_lb, true_extent, envelope[4];
	int combiner, int_envelope[4], integers[2][MAX_CONTENTS];
	MPI_Aint addresses[2][MAX_CONTENTS];
	MPI_Datatype types[2][MAX_CONTENTS];
	char packed[REACH];
};

static char memory[2 * REACH];

/* Frees @type. */
static void learn(MPI_Datatype type, struct facts *facts)
{
	MPI_Count *nr = facts->envelope;
	int *int_nr = facts->int_envelope, position = 0;

	memset(facts, 0, sizeof(*facts));
	MPI_Type_size_c(type, &facts->size);
	MPI_Type_get_extent_c(type, &facts->lb, &facts->extent);
	MPI_Type_get_true_extent_c(type, &facts->true_lb, &facts->true_extent);
	MPI_Type_get_envelope(type, &int_nr[0], &int_nr[1], &int_nr[2], &int_nr[3]);
	MPI_Type_get_contents(type, int_nr[0], int_nr[1], int_nr[2], facts->integers[0],
			      facts->addresses[0], facts->types[0]);
	MPI_Type_get_envelope_c(type, &nr[0], &nr[1], &nr[2], &nr[3], &facts->combiner);
	MPI_Type_get_contents_c(type, nr[0], nr[1], 0, nr[3], facts->integers[1],
				facts->addresses[1], NULL, facts->types[1]);
	CHECK(!memcmp(facts->integers[0], facts->integers[1], sizeof(facts->integers[0])));
	CHECK(!memcmp(facts->addresses[0], facts->addresses[1], sizeof(facts->addresses[0])));
	CHECK(!memcmp(facts->types[0], facts->types[1], sizeof(facts->types[0])));
	MPI_Type_commit(&type);
	MPI_Pack(memory + REACH, 2, type, facts->packed, REACH, &position, MPI_COMM_SELF);
	MPI_Type_free(&type);
}

static MPI_Datatype small, large;

static void compare_types(const char *constructor)
{
	static struct facts facts[2];

	learn(small, &facts[0]);
	learn(large, &facts[1]);
	/* learn() has cleared the padding. */
	if (memcmp((char *)&facts[0], (char *)&facts[1], sizeof(*facts)) != 0) {
		fprintf(stderr, "the forms of %s differ\n", constructor);
		exit(1);
	}
}

static MPI_Datatype draw_old_type(void)
{
	return (MPI_Datatype[]){ MPI_CHAR, MPI_INT, MPI_SHORT_INT, MPI_DOUBLE }[draw(&own, 0, 3)];
}

static void compare_block_constructors(MPI_Datatype old)
{
	MPI_Datatype types[MAX_ITEMS] = { old, draw_old_type(), draw_old_type() };
	int n = draw(&own, 0, MAX_ITEMS), length = draw(&own, 0, 4), stride = draw(&own, -40, 40);
	struct list lengths = draw_list(0, 4), places = draw_list(-40, 40);

	MPI_Type_contiguous(n, old, &small);
	MPI_Type_contiguous_c(n, old, &large);
	compare_types("contiguous");
	MPI_Type_create_resized(old, stride, length, &small);
	MPI_Type_create_resized_c(old, stride, length, &large);
	compare_types("resized");
	MPI_Type_vector(n, length, stride, old, &small);
	MPI_Type_vector_c(n, length, stride, old, &large);
	compare_types("vector");
	MPI_Type_create_hvector(n, length, stride, old, &small);
	MPI_Type_create_hvector_c(n, length, stride, old, &large);
	compare_types("hvector");
	MPI_Type_indexed(n, lengths.ints, places.ints, old, &small);
	MPI_Type_indexed_c(n, lengths.counts, places.counts, old, &large);
	compare_types("indexed");
	MPI_Type_create_hindexed(n, lengths.ints, places.addresses, old, &small);
	MPI_Type_create_hindexed_c(n, lengths.counts, places.counts, old, &large);
	compare_types("hindexed");
	MPI_Type_create_indexed_block(n, length, places.ints, old, &small);
	MPI_Type_create_indexed_block_c(n, length, places.counts, old, &large);
	compare_types("indexed_block");
	MPI_Type_create_hindexed_block(n, length, places.addresses, old, &small);
	MPI_Type_create_hindexed_block_c(n, length, places.counts, old, &large);
	compare_types("hindexed_block");
	MPI_Type_create_struct(n, lengths.ints, places.addresses, types, &small);
	MPI_Type_create_struct_c(n, lengths.counts, places.counts, types, &large);
	compare_types("struct");
}

static void compare_array_constructors(MPI_Datatype old)
{
	struct list sizes = draw_list(6, 9), parts = draw_list(1, 4), starts = draw_list(0, 2);
	int n = draw(&own, 1, MAX_ITEMS), distribs[MAX_ITEMS], dargs[MAX_ITEMS], processes = 1;
	int order = draw(&own, 0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, process;

	MPI_Type_create_subarray(n, sizes.ints, parts.ints, starts.ints, order, old, &small);
	MPI_Type_create_subarray_c(n, sizes.counts, parts.counts, starts.counts, order, old,
				   &large);
	compare_types("subarray");

	for (int i = 0; i < n; i++) {
		dargs[i] = draw(&own, 0, 2) ?: MPI_DISTRIBUTE_DFLT_DARG;
		distribs[i] = dargs[i] > 0 ? MPI_DISTRIBUTE_CYCLIC : MPI_DISTRIBUTE_BLOCK;
		processes *= parts.ints[i];
	}
	process = draw(&own, 0, processes - 1);
	MPI_Type_create_darray(processes, process, n, sizes.ints, distribs, dargs, parts.ints,
			       order, old, &small);
	MPI_Type_create_darray_c(processes, process, n, sizes.counts, distribs, dargs, parts.ints,
				 order, old, &large);
	compare_types("darray");
}

MPI_TEST(constructors_agree, 1)
{
	rng_seed(&own, test_seed());
	for (size_t i = 0; i < sizeof(memory); i++)
		memory[i] = (char)rng_next(&own);
	for (int round = 0; round < (soaking() ? 10000 : 300); round++) {
		compare_block_constructors(draw_old_type());
		compare_array_constructors(draw_old_type());
	}
}

JOB_TEST_MAIN
