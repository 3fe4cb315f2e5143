// SPDX-License-Identifier: MIT
/* One-sided calls, where the window and the origin's buffers are in device and managed memory. */
#include "selftests/mpi/gpu/placed.h"

/* Returns the displacement of @base in the window of the rank @target. */
static MPI_Aint open_window(MPI_Win *window, void *memory, MPI_Aint bytes, void *base,
			    bool is_dynamic, int target)
{
	MPI_Aint own = (char *)base - (char *)memory, all[8];

	if (is_dynamic) {
		MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, window);
		MPI_Win_attach(*window, memory, bytes);
		MPI_Get_address(base, &own);
	} else {
		MPI_Win_create(memory, bytes, 1, MPI_INFO_NULL, WORLD, window);
	}
	MPI_Allgather(&own, 1, MPI_AINT, all, 1, MPI_AINT, WORLD);
	MPI_Win_lock_all(0, *window);
	return all[target];
}

static void close_window(MPI_Win *window)
{
	MPI_Win_unlock_all(*window);
	MPI_Win_free(window);
}

enum access { PUT, GET, ACCUMULATE, GET_ACCUMULATE, NR_ACCESSES };

static void try_access(struct rng *shared, struct rng *own, enum access kind)
{
	int length = any_length(shared, 15), peer = rng_below(shared, 4) ? !rank : rank;
	uint64_t seed = rng_next(shared);
	struct placed exposed, origin, result;
	MPI_Win window;
	MPI_Aint at;

	/* The windows' layouts are alike, so that each rank knows its target's. */
	buffer_create(&exposed.host, shared, END_TO_END, &length, 1);
	for (int word = 0; word < length; word++) {
		uint32_t old = hash_of(seed + rank, 0, 0, word),
			 given = hash_of(~seed + peer, 0, 0, word);

		buffer_set(&exposed.host, 0, word, old);
		buffer_expect(&exposed.host, 0, word,
			      kind == PUT ? given :
			      kind == GET ? old :
					    old + given);
	}
	place(&exposed, any_place(own));
	place_block(&origin, own, length, ~seed + rank, true);
	place_block(&result, own, length, seed + peer, kind == PUT || kind == ACCUMULATE);
	at = open_window(&window, exposed.memory, exposed.host.nr_words * WORD, exposed.base,
			 !rng_below(shared, 3), peer);
	if (kind == PUT)
		MPI_Put(BLOCK(&origin), peer, AS_EVEN(at, &exposed.host), window);
	else if (kind == GET)
		MPI_Get(BLOCK(&result), peer, AS_EVEN(at, &exposed.host), window);
	else if (kind == ACCUMULATE)
		MPI_Accumulate(BLOCK(&origin), peer, AS_EVEN(at, &exposed.host), MPI_SUM, window);
	else
		MPI_Get_accumulate(BLOCK(&origin), BLOCK(&result), peer, AS_EVEN(at, &exposed.host),
				   MPI_SUM, window);
	close_window(&window);
	CHECK(placed_was_right(&exposed) && placed_was_right(&origin) && placed_was_right(&result));
}

GPU_TEST(random_accesses, 2)
{
	struct rng shared = { test_seed() }, own = { test_seed() + 1 + rank };

	for (int round = 0; round < 30 * NR_ACCESSES; round++)
		try_access(&shared, &own, round % NR_ACCESSES);
	CHECK(!stand_in || stand_in->opens == stand_in->closes);
}

static void contend(enum place where, bool is_dynamic)
{
	enum { ONE, ZERO, OWN, FOUND, NR_OPERANDS };
	struct {
		long counter, winner;
		struct {
			double value;
			int rank;
		} best;
	} words = { 0 };
	long given[NR_OPERANDS] = { 1, 0, 1 + rank, -1 },
	     *operands = upload(ON_DEVICE, given, sizeof(given));
	char *exposed = upload(where, &words, sizeof(words));
	__typeof__(words.best) offer = { 10.0 + rank % 2, rank };
	int nr_winners;
	MPI_Win window;
	MPI_Aint at = open_window(&window, exposed, sizeof(words), exposed, is_dynamic, 0);

	for (int i = 0; i < 20; i++) {
		MPI_Fetch_and_op(operands + ONE, operands + FOUND, MPI_LONG, 0, at, MPI_SUM,
				 window);
		MPI_Win_flush(0, window);
	}
	MPI_Compare_and_swap(operands + OWN, operands + ZERO, operands + FOUND, MPI_LONG, 0, at + 8,
			     window);
	MPI_Accumulate(&offer, 1, MPI_DOUBLE_INT, 0, at + 16, 1, MPI_DOUBLE_INT, MPI_MAXLOC,
		       window);
	close_window(&window);
	download(given, operands, sizeof(given));
	download(&words, exposed, sizeof(words));
	MPI_Allreduce(&(int){ !given[FOUND] }, &nr_winners, 1, MPI_INT, MPI_SUM, WORLD);
	CHECK_EQ(nr_winners, 1);
	CHECK(rank || (words.counter == 20L * size && words.winner && words.best.rank == 1));
}

GPU_TEST(atomics, 3)
{
	for (enum place where = 0; where < NR_PLACES; where++) {
		contend(where, false);
		contend(where, true);
	}
}

JOB_TEST_MAIN
