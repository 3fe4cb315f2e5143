// SPDX-License-Identifier: MIT
/* Collectives and reductions, with buffers in device and managed memory. */
#include "selftests/mpi/gpu/placed.h"
#include "selftests/support/task.h"

/* What all ranks know of a call, and where this one has its buffers. */
struct trial {
	struct rng shared, own;
	uint64_t seed;
	int length, root;
	bool is_all_on_devices, is_in_place;
	MPI_Request storage, *request;
};

/* Every fourth call is large, blocking, and on devices alone, and so goes by messages. */
static void next_trial(struct trial *trial, int round)
{
	trial->is_all_on_devices = round % 4 == 0;
	trial->seed = rng_next(&trial->shared);
	trial->length = any_length(&trial->shared, 12) +
			(round % 4 == 0 || round % 8 == 1 ? 16384 : 0);
	trial->root = (int)rng_below(&trial->shared, size);
	trial->is_in_place = !rng_below(&trial->shared, 3);
	trial->storage = MPI_REQUEST_NULL;
	trial->request = trial->is_all_on_devices || rng_below(&trial->shared, 2) ? NULL :
										    &trial->storage;
}

static void place_for(struct trial *trial, struct placed *buffer)
{
	place(buffer, trial->is_all_on_devices ? ON_DEVICE : any_place(&trial->own));
}

enum movement {
	BROADCAST,
	GATHER,
	SCATTER,
	ALLGATHER,
	ALLTOALL,
	ALLTOALLV,
	ALLTOALLW,
	NR_MOVEMENTS
};

static void call_movement(struct trial *trial, enum movement kind, struct placed *from,
			  struct placed *to)
{
	MPI_Request *request = trial->request;

	if (kind == BROADCAST)
		EITHER(MPI_Bcast, MPI_Ibcast, request, BLOCK(rank == trial->root ? from : to),
		       trial->root, WORLD);
	else if (kind == GATHER)
		EITHER(MPI_Gather, MPI_Igather, request, BLOCK(from), BLOCK(to), trial->root,
		       WORLD);
	else if (kind == SCATTER)
		EITHER(MPI_Scatter, MPI_Iscatter, request, BLOCK(from), BLOCK(to), trial->root,
		       WORLD);
	else if (kind == ALLGATHER)
		EITHER(MPI_Allgather, MPI_Iallgather, request, BLOCK(from), BLOCK(to), WORLD);
	else if (kind == ALLTOALL)
		EITHER(MPI_Alltoall, MPI_Ialltoall, request, BLOCK(from), BLOCK(to), WORLD);
	else if (kind == ALLTOALLV)
		EITHER(MPI_Alltoallv, MPI_Ialltoallv, request, AS_VARIED(from->base, &from->host),
		       AS_VARIED(to->base, &to->host), WORLD);
	else
		EITHER(MPI_Alltoallw, MPI_Ialltoallw, request,
		       AS_TYPED(from->base, &from->host, displacements),
		       AS_TYPED(to->base, &to->host, displacements), WORLD);
	MPI_Wait(&trial->storage, IGNORE);
}

static void try_movement(struct trial *trial, enum movement kind)
{
	enum spacing spacing = kind == ALLTOALLW ? OWN_TYPES :
			       kind == ALLTOALLV ? SCATTERED :
						   END_TO_END;
	bool has_one_source = kind == BROADCAST || kind == SCATTER;
	bool receives = kind == BROADCAST ? rank != trial->root :
					    kind != GATHER || rank == trial->root;
	int lengths[MAX_BLOCKS], our_block = kind == SCATTER || kind >= ALLTOALL ? rank : 0;
	struct placed from = { 0 }, to = { 0 };

	for (int i = 0; i < size; i++)
		lengths[i] = trial->length;
	buffer_create(&from.host, &trial->own, spacing, lengths, size);
	buffer_create(&to.host, &trial->own, spacing, lengths, size);
	for (int i = 0; i < size; i++) {
		for (int word = 0; word < trial->length; word++) {
			buffer_set(&from.host, i, word, hash_of(trial->seed, rank, i, word));
			if (receives && (!has_one_source || !i))
				buffer_expect(&to.host, i, word,
					      hash_of(trial->seed, has_one_source ? trial->root : i,
						      our_block, word));
		}
	}
	place_for(trial, &from);
	place_for(trial, &to);
	call_movement(trial, kind, &from, &to);
	CHECK(placed_was_right(&from) && placed_was_right(&to));
}

GPU_TEST(random_movements, 3)
{
	struct trial trial = { .shared = { test_seed() }, .own = { test_seed() + 1 + rank } };

	for (int round = 0; round < 8 * NR_MOVEMENTS; round++) {
		next_trial(&trial, round);
		try_movement(&trial, round % NR_MOVEMENTS);
	}
}

/* So many ranks leave varied blocks to PAMI. */
GPU_TEST(varied_blocks_among_many, 9)
{
	struct trial trial = { .shared = { test_seed() }, .own = { test_seed() + 1 + rank } };

	for (int round = 2; round < 4; round++) {
		next_trial(&trial, round);
		try_movement(&trial, ALLTOALLV);
	}
}

static const struct shape *summed_shape;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static void sum_on_host(void *in, void *inout, int *count, MPI_Datatype *type)
{
	CHECK(*type == summed_shape->type);
	for (long word = 0; word < (long)*count * summed_shape->nr_words; word++)
		((uint32_t *)inout)[word_place(summed_shape, word)] +=
			((uint32_t *)in)[word_place(summed_shape, word)];
}

enum reduction { ALLREDUCE, REDUCE, REDUCE_SCATTER, SCAN, EXSCAN, NR_REDUCTIONS };

static void call_reduction(struct trial *trial, enum reduction kind, MPI_Op op, void *from,
			   struct placed *to)
{
	int count = trial->length / summed_shape->nr_words;
	MPI_Datatype type = summed_shape->type;
	MPI_Request *request = trial->request;

	if (kind == ALLREDUCE)
		EITHER(MPI_Allreduce, MPI_Iallreduce, request, from, to->base, count, type, op,
		       WORLD);
	else if (kind == REDUCE)
		EITHER(MPI_Reduce, MPI_Ireduce, request, from, to->base, count, type, op,
		       trial->root, WORLD);
	else if (kind == REDUCE_SCATTER)
		EITHER(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, request, from, to->base,
		       count, type, op, WORLD);
	else if (kind == SCAN)
		EITHER(MPI_Scan, MPI_Iscan, request, from, to->base, count, type, op, WORLD);
	else
		EITHER(MPI_Exscan, MPI_Iexscan, request, from, to->base, count, type, op, WORLD);
	MPI_Wait(&trial->storage, IGNORE);
}

static void try_reduction(struct trial *trial, enum reduction kind, MPI_Op op)
{
	int total = trial->length * (kind == REDUCE_SCATTER ? size : 1);
	int first = kind == REDUCE_SCATTER ? rank * trial->length : 0;
	int end = kind == SCAN				? rank + 1 :
		  kind == EXSCAN			? rank :
		  kind == REDUCE && rank != trial->root ? 0 :
							  size;
	bool is_in_place = trial->is_in_place && (kind != REDUCE || rank == trial->root);
	struct placed from = { 0 }, to = { 0 };

	/* The datatype is the same in both buffers of all ranks. */
	buffer_create(&from.host, (struct rng[]){ { trial->seed } }, END_TO_END, &total, 1);
	buffer_create(&to.host, (struct rng[]){ { trial->seed } }, END_TO_END, &total, 1);
	summed_shape = to.host.shapes[0];
	for (int word = 0; word < total; word++)
		buffer_set(is_in_place ? &to.host : &from.host, 0, word,
			   hash_of(trial->seed, rank, 0, word));
	for (int word = 0; end && word < trial->length; word++) {
		uint32_t sum = 0;

		for (int i = 0; i < end; i++)
			sum += hash_of(trial->seed, i, 0, first + word);
		buffer_expect(&to.host, 0, word, sum);
	}
	place_for(trial, &from);
	place_for(trial, &to);
	call_reduction(trial, kind, op, is_in_place ? MPI_IN_PLACE : from.base, &to);
	CHECK(placed_was_right(&from) && placed_was_right(&to));
}

GPU_TEST(random_reductions, 3)
{
	struct trial trial = { .shared = { test_seed() }, .own = { test_seed() + 1 + rank } };
	MPI_Op own;

	MPI_Op_create(sum_on_host, true, &own);
	for (int round = 0; round < 16 * NR_REDUCTIONS; round++) {
		next_trial(&trial, round);
		try_reduction(&trial, round % NR_REDUCTIONS,
			      rng_below(&trial.shared, 4) ? MPI_SUM : own);
	}
	MPI_Op_free(&own);
}

/* A sum of reals shows the order in which it was made. */
GPU_TEST(a_large_allreduce_takes_kernels_and_gives_the_hosts_bits, 3)
{
	int count = stand_in ? 20001 : 40000001;
	size_t bytes = count * sizeof(float);
	float *words = malloc(bytes), *expected = malloc(bytes), *buffer;

	CHECK(words && expected);
	for (int i = 0; i < count; i++)
		words[i] = (float)hash_of(1, rank, 0, i) / 7;
	buffer = upload(ON_DEVICE, words, bytes);
	MPI_Allreduce(words, expected, count, MPI_FLOAT, MPI_SUM, WORLD);
	MPI_Allreduce(MPI_IN_PLACE, buffer, count, MPI_FLOAT, MPI_SUM, WORLD);
	download(words, buffer, bytes);
	CHECK(!memcmp((void *)words, (void *)expected, bytes));
	CHECK(!stand_in || stand_in->launches == (unsigned int)size - 1);
	free(words);
	free(expected);
}

/* No byte is large enough to make a real infinite or a NaN, whose payload a device does not keep. */
static void try_locally(MPI_Datatype type, MPI_Op op, struct rng *rng)
{
	enum { COUNT = 50, BYTES = COUNT * 32 + 8 };
	_Alignas(16) uint8_t in[BYTES], inout[BYTES], expected[BYTES];
	int shift = rng_below(rng, 4) ? 0 : 1, class;
	uint8_t *source, *target;

	for (int i = 0; i < BYTES; i++) {
		in[i] = rng_below(rng, 3) ? rng_below(rng, 256) & 0xbf : 0;
		expected[i] = inout[i] = rng_below(rng, 3) ? rng_below(rng, 256) & 0xbf : 0;
	}
	class = class_of(MPI_Reduce_local(in + shift, expected + shift, COUNT, type, op));
	source = upload(any_place(rng), in, BYTES);
	target = upload(rng_below(rng, 4) ? ON_DEVICE : any_place(rng), inout, BYTES);
	CHECK_EQ(class_of(MPI_Reduce_local(source + shift, target + shift, COUNT, type, op)),
		 class);
	download(in, source, BYTES);
	download(inout, target, BYTES);
	CHECK(!memcmp(inout, expected, BYTES));
}

GPU_TEST(every_operation_gives_the_hosts_bits, 1)
{
	const MPI_Datatype types[] = {
		MPI_INT8_T,	     MPI_UINT8_T,	   MPI_INT16_T, MPI_UINT16_T,
		MPI_INT32_T,	     MPI_UINT32_T,	   MPI_INT64_T, MPI_UINT64_T,
		MPI_FLOAT,	     MPI_DOUBLE,	   MPI_BYTE,	MPI_C_BOOL,
		MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_2INT,	MPI_DOUBLE_INT,
		MPI_SHORT_INT
	};
	const MPI_Op ops[] = { MPI_MAX,	 MPI_MIN,  MPI_SUM, MPI_PROD, MPI_LAND,	  MPI_LOR,
			       MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC };
	struct rng rng = { test_seed() };
	int pair[2] = { 3, 4 }, *buffer = upload(ON_DEVICE, pair, sizeof(pair));
	MPI_Op own;

	return_errors();
	for (int round = 0; round < 3; round++)
		for (size_t type = 0; type < ARRAY_LENGTH(types); type++)
			for (size_t op = 0; op < ARRAY_LENGTH(ops); op++)
				try_locally(types[type], ops[op], &rng);
	summed_shape = shapes;
	MPI_Op_create(sum_on_host, true, &own);
	CHECK_EQ(MPI_Reduce_local(buffer, buffer + 1, 1, MPI_UNSIGNED, own), MPI_SUCCESS);
	MPI_Op_free(&own);
	download(pair, buffer, sizeof(pair));
	CHECK(pair[0] == 3 && pair[1] == 7);
}

JOB_TEST_MAIN
