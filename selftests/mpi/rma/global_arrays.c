// SPDX-License-Identifier: MIT
/*
 * What ARMCI-MPI, and so Global Arrays and NWChem, take for granted. Each array is an allocated
 * window of any size, under one lock-all for its whole life. A put is an accumulate that replaces,
 * a get is one that does nothing, and an owner uses plain loads and stores.
 */
#include "selftests/support/mpi_job.h"

#define MAX_DOUBLES 1100
#define SIDE	    6
#define ROUNDS	    40

struct array {
	MPI_Win win;
	double *base;
};

static struct array array_create(int doubles)
{
	struct array array;
	MPI_Info info;
	int *model, found;

	MPI_Info_create(&info);
	MPI_Info_set(info, "alloc_shm", "true");
	MPI_Info_set(info, "epochs_used", "lockall");
	MPI_Win_allocate(doubles * (MPI_Aint)sizeof(double), 1, info, MPI_COMM_WORLD, &array.base,
			 &array.win);
	MPI_Info_free(&info);
	MPI_Win_lock_all(MPI_MODE_NOCHECK, array.win);
	MPI_Win_get_attr(array.win, MPI_WIN_MODEL, &model, &found);
	CHECK(found && *model == MPI_WIN_UNIFIED);
	return array;
}

static void array_destroy(struct array *array)
{
	MPI_Win_unlock_all(array->win);
	MPI_Win_free(&array->win);
}

/* No MPI_Win_sync() comes before the barrier, though the owner may have stored. */
static void synchronise(const struct array *array)
{
	MPI_Win_flush_all(array->win);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_sync(array->win);
}

static void put(const struct array *array, int target, const double *from, int doubles)
{
	int bytes = doubles * (int)sizeof(double);

	MPI_Accumulate(from, bytes, MPI_BYTE, target, 0, bytes, MPI_BYTE, MPI_REPLACE, array->win);
	MPI_Win_flush_local(target, array->win);
}

static void get(const struct array *array, int target, double *to, int doubles)
{
	int bytes = doubles * (int)sizeof(double);

	MPI_Get_accumulate(NULL, 0, MPI_BYTE, to, bytes, MPI_BYTE, target, 0, bytes, MPI_BYTE,
			   MPI_NO_OP, array->win);
	MPI_Win_flush(target, array->win);
}

static double value(int owner, int index)
{
	return owner * MAX_DOUBLES + index + 1;
}

/*
 * An address becomes a displacement by subtracting the base that its owner was given. So that base
 * must be displacement 0, even behind a rank whose size is no multiple of an alignment.
 */
static void base_is_displacement_zero(int shape)
{
	static const int sizes[] = { 1, 3, 0, 2, 513, MAX_DOUBLES - 1 };
	const int nr_sizes = sizeof(sizes) / sizeof(*sizes), next = (rank + 1) % size;
	int ours = sizes[(shape + rank) % nr_sizes], theirs = sizes[(shape + next) % nr_sizes];
	struct array array = array_create(ours);
	double copy[MAX_DOUBLES];

	CHECK(!ours || array.base);
	for (int i = 0; i < ours; i++)
		array.base[i] = value(rank, i);
	synchronise(&array);
	get(&array, next, copy, theirs);
	for (int i = 0; i < theirs; i++) {
		CHECK(copy[i] == value(next, i));
		copy[i] = -copy[i];
	}
	put(&array, next, copy, theirs);
	synchronise(&array);
	for (int i = 0; i < ours; i++)
		CHECK(array.base[i] == -value(rank, i));
	/* Global Arrays turns pointers into indices of Fortran arrays, complex ones included. */
	CHECK(!ours || (uintptr_t)array.base % (2 * sizeof(double)) == 0);
	array_destroy(&array);
}

/* Adds 1 to all of a square but its border. The type is freed at once, and the source reused. */
static void add_to_patch(const struct array *array, int target)
{
	const int whole[] = { SIDE, SIDE }, part[] = { SIDE - 2, SIDE - 2 }, start[] = { 0, 0 };
	static double ones[SIDE * SIDE];
	MPI_Datatype patch;

	for (int i = 0; i < SIDE * SIDE; i++)
		ones[i] = 1;
	MPI_Type_create_subarray(2, whole, part, start, MPI_ORDER_C, MPI_DOUBLE, &patch);
	MPI_Type_commit(&patch);
	MPI_Accumulate(ones, 1, patch, target, (SIDE + 1) * sizeof(double), 1, patch, MPI_SUM,
		       array->win);
	MPI_Type_free(&patch);
	MPI_Win_flush_local(target, array->win);
	memset(ones, 0, sizeof(ones));
}

static double in_patch(int index)
{
	int row = index / SIDE, column = index % SIDE;

	return row && row < SIDE - 1 && column && column < SIDE - 1;
}

/* Nothing completes at the target between these, and their elements differ: bytes and doubles. */
static void operations_keep_their_order(void)
{
	struct array array = array_create(SIDE * SIDE);
	int next = (rank + 1) % size;
	double copy[SIDE * SIDE];

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < SIDE * SIDE; i++)
			copy[i] = value(round, i);
		put(&array, next, copy, SIDE * SIDE);
		add_to_patch(&array, next);
		get(&array, next, copy, SIDE * SIDE);
		for (int i = 0; i < SIDE * SIDE; i++)
			CHECK(copy[i] == value(round, i) + in_patch(i));
	}
	array_destroy(&array);
}

static long take_ticket(const struct array *counter)
{
	long one = 1, ticket;

	MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, 0, MPI_SUM, counter->win);
	MPI_Win_flush(0, counter->win);
	return ticket;
}

/* How a Fock matrix is built: a counter hands out the work, and all add to the same elements. */
static void shared_work_is_done_once(void)
{
	struct array counter = array_create(!rank), sums = array_create(SIDE * SIDE);
	int tasks = ROUNDS * size;

	if (!rank)
		memset(counter.base, 0, sizeof(long));
	memset(sums.base, 0, sizeof(double[SIDE][SIDE]));
	synchronise(&sums);
	while (take_ticket(&counter) < tasks)
		for (int target = 0; target < size; target++)
			add_to_patch(&sums, target);
	synchronise(&sums);
	for (int i = 0; i < SIDE * SIDE; i++)
		CHECK(sums.base[i] == tasks * in_patch(i));
	array_destroy(&counter);
	array_destroy(&sums);
}

MPI_TEST(what_armci_mpi_assumes, 4)
{
	for (int shape = 0; shape < 6; shape++)
		base_is_displacement_zero(shape);
	operations_keep_their_order();
	shared_work_is_done_once();
}

JOB_TEST_MAIN
