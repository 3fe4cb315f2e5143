// SPDX-License-Identifier: MIT
/* Collectives that overlap on one communicator, and those for which one member lacks memory. */
#include <stdatomic.h>

#include "selftests/support/failing_malloc.h"
#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD
#define RANKS 4
#define OVERLAPPING 4

/* Rank 2 starts nothing until rank 0 has got its broadcasts, behind a reduce that needs rank 2. */
MPI_TEST(later_collectives_pass_one_that_waits, 3)
{
	MPI_Request requests[OVERLAPPING];
	int words[OVERLAPPING + 1], sum = 0;

	/* Across nodes, a geometry's creation waits for every member. */
	for (int i = 0; i < OVERLAPPING; i++)
		MPI_Ibarrier(WORLD, &requests[i]);
	MPI_Waitall(OVERLAPPING, requests, MPI_STATUSES_IGNORE);
	for (int i = 0; i <= OVERLAPPING; i++)
		words[i] = 10 * rank + i;
	MPI_Recv(NULL, 0, MPI_INT, rank == 2 ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Ireduce(&words[0], &sum, 1, MPI_INT, MPI_SUM, 0, WORLD, &requests[0]);
	for (int i = 1; i < OVERLAPPING; i++)
		MPI_Ibcast(&words[i], 1, MPI_INT, 1, WORLD, &requests[i]);
	MPI_Bcast(&words[OVERLAPPING], 1, MPI_INT, 1, WORLD);
	MPI_Waitall(OVERLAPPING - 1, &requests[1], MPI_STATUSES_IGNORE);
	MPI_Send(NULL, 0, MPI_INT, rank ? MPI_PROC_NULL : 2, 0, WORLD);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	for (int i = 1; i <= OVERLAPPING; i++)
		CHECK_EQ(words[i], 10 + i);
	CHECK_EQ(sum, rank ? 0 : 30);
}

MPI_TEST(a_collective_that_waits_its_turn_holds_its_types, 2)
{
	int spread[] = { 1 + rank, 0, 3 + rank }, all[4] = { 0 };
	MPI_Request requests[2 * OVERLAPPING + 1];
	MPI_Datatype every_other;

	MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
	MPI_Type_commit(&every_other);
	MPI_Recv(NULL, 0, MPI_INT, rank ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
	for (int i = 1; i <= 2 * OVERLAPPING; i++)
		MPI_Ibarrier(WORLD, &requests[i]);
	MPI_Iallgather(spread, 1, every_other, all, 2, MPI_INT, WORLD, &requests[0]);
	MPI_Type_free(&every_other);
	MPI_Send(NULL, 0, MPI_INT, rank ? MPI_PROC_NULL : 1, 0, WORLD);
	MPI_Waitall(ARRAY_SIZE(requests), requests, MPI_STATUSES_IGNORE);
	CHECK(!memcmp(all, (int[]){ 1, 3, 2, 4 }, sizeof(all)));
}

static _Thread_local int countdown; /* this thread's allocation fails when this reaches 0 */
static atomic_size_t too_many_bytes; /* unless 0, any thread's fails from this size on */
static atomic_int nr_failures;

static bool must_fail(void *caller, size_t bytes)
{
	bool is_large = too_many_bytes && bytes >= too_many_bytes;

	if ((!countdown && !is_large) ||
	    !(is_in_library(caller, "/libmpi") || is_in_library(caller, "/libpami")) ||
	    (countdown && --countdown))
		return false;
	nr_failures++;
	return true;
}

static void add_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
	for (int i = 0; i < *count; i++)
		((int *)inout)[i] += ((int *)in)[i];
}

enum call {
	ALLREDUCE,
	OWN_ALLREDUCE,
	OWN_SCAN,
	OWN_REDUCE_SCATTER,
	ALLGATHERV,
	ALLTOALL_IN_PLACE,
	ALLTOALLV_IN_PLACE,
	DUPLICATE,
	/* These are on an intercommunicator, of the even and the odd ranks. */
	INTER_ALLREDUCE,
	INTER_ALLGATHER,
	INTER_BARRIER,
	NR_CALLS,
};

#define MAX_COUNT (64 << 10)

struct trial {
	enum call call;
	int count;
	MPI_Comm comm, duplicate;
	MPI_Request *request; /* NULL for the blocking call */
};

static int sent[RANKS * MAX_COUNT], received[RANKS * MAX_COUNT];
static int counts[RANKS], places[RANKS];
static MPI_Op own_sum;

static void prepare(struct trial *trial)
{
	MPI_Comm half;

	for (int i = 0; i < RANKS * trial->count; i++)
		sent[i] = received[i] = 1 << rank;
	for (int i = 0; i < RANKS; i++) {
		counts[i] = trial->count;
		places[i] = i * trial->count;
	}
	if (trial->call < INTER_ALLREDUCE) {
		CHECK_EQ(MPI_Comm_dup(WORLD, &trial->comm), MPI_SUCCESS);
		return;
	}
	MPI_Comm_split(WORLD, rank % 2, rank, &half);
	CHECK_EQ(MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &trial->comm), MPI_SUCCESS);
	MPI_Comm_free(&half);
}

#define EITHER(blocking, started, ...) \
	(trial->request ? started(__VA_ARGS__, trial->request) : blocking(__VA_ARGS__))

static int start(struct trial *trial)
{
	MPI_Comm comm = trial->comm;
	int count = trial->count;

	switch (trial->call) {
	case OWN_SCAN:
		return EITHER(MPI_Scan, MPI_Iscan, sent, received, count, MPI_INT, own_sum, comm);
	case OWN_REDUCE_SCATTER:
		return EITHER(MPI_Reduce_scatter, MPI_Ireduce_scatter, sent, received, counts,
			      MPI_INT, own_sum, comm);
	case ALLGATHERV:
		return EITHER(MPI_Allgatherv, MPI_Iallgatherv, sent, count, MPI_INT, received,
			      counts, places, MPI_INT, comm);
	case ALLTOALL_IN_PLACE:
		return EITHER(MPI_Alltoall, MPI_Ialltoall, MPI_IN_PLACE, 0, MPI_INT, received,
			      count, MPI_INT, comm);
	case ALLTOALLV_IN_PLACE:
		return EITHER(MPI_Alltoallv, MPI_Ialltoallv, MPI_IN_PLACE, NULL, NULL, MPI_INT,
			      received, counts, places, MPI_INT, comm);
	case DUPLICATE:
		return EITHER(MPI_Comm_dup, MPI_Comm_idup, comm, &trial->duplicate);
	case INTER_ALLGATHER:
		return EITHER(MPI_Allgather, MPI_Iallgather, sent, count, MPI_INT, received, count,
			      MPI_INT, comm);
	case INTER_BARRIER:
		return EITHER(MPI_Barrier, MPI_Ibarrier, comm);
	default:
		return EITHER(MPI_Allreduce, MPI_Iallreduce, sent, received, count, MPI_INT,
			      trial->call == OWN_ALLREDUCE ? own_sum : MPI_SUM, comm);
	}
}

/* Returns what a block of the result holds. One that is no part of it keeps our own bit. */
static int expected(enum call call, int block)
{
	switch (call) {
	case ALLGATHERV:
	case ALLTOALL_IN_PLACE:
	case ALLTOALLV_IN_PLACE:
		return 1 << block;
	case INTER_ALLGATHER:
		return 1 << (block < RANKS / 2 ? 2 * block + !(rank % 2) : rank);
	case DUPLICATE:
	case INTER_BARRIER:
		return 1 << rank;
	case INTER_ALLREDUCE:
		return block ? 1 << rank : 5 << !(rank % 2);
	default:
		return block ? 1 << rank : (1 << (call == OWN_SCAN ? rank + 1 : RANKS)) - 1;
	}
}

/* Nobody hangs, or takes wrong data for a result. Returns whether an allocation has failed. */
static bool finish(struct trial *trial, int err)
{
	int mine[2], any[2];

	if (!err && trial->request)
		err = MPI_Wait(trial->request, MPI_STATUS_IGNORE);
	too_many_bytes = 0;
	for (int i = 0; !err && i < RANKS * trial->count; i++)
		CHECK_EQ(received[i], expected(trial->call, i / trial->count));
	mine[0] = atomic_exchange(&nr_failures, 0);
	mine[1] = !!err;
	CHECK_EQ(MPI_Allreduce(mine, any, 2, MPI_INT, MPI_MAX, WORLD), MPI_SUCCESS);
	CHECK(any[0] || !any[1]);
	CHECK(!MPI_Barrier(trial->comm) || any[1]);
	if (!err && trial->call == DUPLICATE)
		MPI_Comm_free(&trial->duplicate);
	MPI_Comm_free(&trial->comm);
	return any[0];
}

static void begin_trials(void)
{
	return_errors();
	MPI_Op_create(add_ints, true, &own_sum);
	start_failing_malloc();
}

/* The victim starts alone, since it would end the job if it could not keep a message. */
static bool fail_nth_allocation(enum call call, int victim, int nth)
{
	MPI_Request request;
	struct trial trial = { call, 100, .request = &request };
	int err;

	prepare(&trial);
	MPI_Barrier(WORLD);
	if (rank != victim)
		MPI_Bcast(&err, 1, MPI_INT, victim, WORLD);
	countdown = rank == victim ? nth : 0;
	err = start(&trial);
	countdown = 0;
	if (rank == victim)
		MPI_Bcast(&err, 1, MPI_INT, victim, WORLD);
	return finish(&trial, err);
}

MPI_TEST(any_allocation_may_fail_as_a_collective_starts, RANKS)
{
	begin_trials();
	for (enum call call = 0; call < NR_CALLS; call++) {
		for (int victim = 0; victim < RANKS; victim += RANKS - 1) {
			int nth = 1;

			fail_nth_allocation(call, victim, 0); /* makes the connections */
			while (fail_nth_allocation(call, victim, nth))
				nth++;
			CHECK(nth > 1);
		}
	}
	MPI_Op_free(&own_sum);
}

MPI_TEST(a_lack_of_scratch_memory_reaches_the_others, RANKS)
{
	int nr_short = 0;

	begin_trials();
	for (int i = 0; i < NR_CALLS * RANKS * 2; i++) {
		MPI_Request request;
		struct trial trial = { i % NR_CALLS, MAX_COUNT,
				       .request = i / NR_CALLS / RANKS ? &request : NULL };

		prepare(&trial);
		too_many_bytes = rank == i / NR_CALLS % RANKS ? MAX_COUNT * sizeof(int) : 0;
		nr_short += finish(&trial, start(&trial));
	}
	CHECK(nr_short >= NR_CALLS * 2);
	MPI_Op_free(&own_sum);
}

/* PAMI's world cannot be destroyed, and yet the others must not wait for the victim in it. */
MPI_TEST(a_rank_withdraws_from_the_world_too, RANKS)
{
	MPI_Datatype every_other;

	begin_trials();
	MPI_Type_vector(MAX_COUNT, 1, 2, MPI_INT, &every_other);
	MPI_Type_commit(&every_other);
	MPI_Barrier(WORLD);
	too_many_bytes = rank == 1 ? MAX_COUNT * sizeof(int) : 0;
	CHECK(MPI_Allreduce(sent, received, 1, every_other, MPI_SUM, WORLD));
	too_many_bytes = 0;
	CHECK(MPI_Barrier(WORLD));
	MPI_Type_free(&every_other);
	MPI_Op_free(&own_sum);
}

/* Rank 0's reduce fails at rank 1's message, and from then on it discards those of rank 2. */
static MPI_Comm broken_at_rank_0(void)
{
	MPI_Comm comm;

	begin_trials();
	MPI_Comm_dup(WORLD, &comm);
	CHECK_CLASS(rank ? MPI_SUCCESS : MPI_ERR_TRUNCATE,
		    MPI_Reduce(sent, received, 1 + (rank == 1), MPI_INT, own_sum, 0, comm));
	MPI_Op_free(&own_sum);
	return comm;
}

MPI_TEST(a_truncation_that_breaks_a_communicator_is_not_survived, RANKS)
{
	MPI_Comm comm = broken_at_rank_0();

	CHECK_CLASS(rank ? MPI_SUCCESS : MPI_ERR_OTHER,
		    MPI_Gatherv(sent, 1, MPI_INT, received, (int[]){ 1, 1, 1, 1 },
				(int[]){ 0, 1, 2, 3 }, MPI_INT, 0, comm));
	MPI_Comm_free(&comm);
}

MPI_TEST(nobody_waits_for_a_rank_that_has_given_up, RANKS)
{
	MPI_Comm comm = broken_at_rank_0();

	CHECK(!rank || MPI_Barrier(comm));
	CHECK_EQ(MPI_Barrier(WORLD), MPI_SUCCESS);
	MPI_Comm_free(&comm);
}

static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int count = 0;

	for (int letter; (letter = getc(maps)) != EOF;)
		count += letter == '\n';
	fclose(maps);
	return count;
}

/* Each duplicate is made on its predecessor's own geometry, so no ring of steps holds rank 0 back. */
MPI_TEST(a_root_piles_up_no_geometries_for_a_late_rank, 2)
{
	int before = count_mappings();
	MPI_Comm comm, next;

	MPI_Comm_dup(WORLD, &comm);
	usleep(rank ? 300000 : 0);
	for (int i = 0; i < 500; i++, comm = next) {
		MPI_Comm_dup(comm, &next);
		MPI_Comm_free(&comm);
	}
	CHECK(count_mappings() < before + 250);
	MPI_Comm_free(&comm);
}

JOB_TEST_MAIN
