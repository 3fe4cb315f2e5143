// SPDX-License-Identifier: MIT
/* Accesses outside a window or an epoch, memory that cannot be had, and many windows. */
#include <sys/resource.h>

#include "selftests/support/mpi_window.h"

enum { BYTES = 64 };

static char ones[BYTES + 1];

static int put(const struct test_window *window, MPI_Aint at, int bytes)
{
	int to = window->size - 1;

	return MPI_Put(ones, bytes, MPI_CHAR, to, window->starts[to] + at, bytes, MPI_CHAR,
		       window->win);
}

static void try_epochs(const struct test_window *window)
{
	MPI_Request request;
	MPI_Win win = window->win;

	CHECK_CLASS(MPI_ERR_RMA_SYNC, put(window, 0, 1));
	CHECK_CLASS(MPI_ERR_RMA_SYNC, MPI_Win_unlock(0, win));
	CHECK_CLASS(MPI_ERR_RMA_SYNC, MPI_Win_flush(0, win));
	CHECK_CLASS(MPI_ERR_RMA_SYNC, MPI_Win_complete(win));
	CHECK_CLASS(MPI_ERR_RMA_SYNC, MPI_Win_wait(win));
	CHECK_CLASS(MPI_ERR_LOCKTYPE, MPI_Win_lock(7, 0, 0, win));
	CHECK_CLASS(MPI_ERR_ASSERT, MPI_Win_fence(1, win));
	MPI_Win_fence(0, win);
	CHECK_CLASS(MPI_ERR_RMA_SYNC,
		    MPI_Rput(ones, 1, MPI_CHAR, 0, 0, 1, MPI_CHAR, win, &request));
	MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
	CHECK_CLASS(MPI_ERR_RMA_SYNC, put(window, 0, 1));
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
	if (window->size > 1)
		CHECK_CLASS(MPI_ERR_RMA_SYNC, put(window, 0, 1));
	CHECK_CLASS(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
	CHECK_CLASS(MPI_ERR_RMA_SYNC, MPI_Win_lock_all(0, win));
	CHECK_CLASS(MPI_ERR_RMA_SYNC, MPI_Win_free(&win));
	MPI_Win_unlock(0, win);
}

static void try_ranges(const struct test_window *window)
{
	MPI_Aint start = window->starts[0];
	MPI_Win win = window->win;
	MPI_Datatype backwards;
	long old;

	MPI_Type_vector(2, 1, -1, MPI_CHAR, &backwards);
	MPI_Type_commit(&backwards);
	MPI_Win_lock_all(0, win);
	CHECK_CLASS(MPI_ERR_RMA_RANGE, put(window, 0, BYTES + 1));
	CHECK_CLASS(MPI_ERR_RMA_RANGE, put(window, BYTES, 1));
	CHECK_CLASS(MPI_ERR_RMA_RANGE, put(window, 1L << 62, 1));
	CHECK_CLASS(start ? MPI_ERR_RMA_RANGE : MPI_ERR_DISP, put(window, -1, 2));
	CHECK_CLASS(MPI_ERR_RMA_RANGE, MPI_Put(ones, 2, MPI_CHAR, 0, start, 1, backwards, win));
	CHECK_CLASS(MPI_ERR_RMA_RANGE,
		    MPI_Fetch_and_op(ones, &old, MPI_LONG, 0, start + BYTES - 4, MPI_SUM, win));
	CHECK_CLASS(MPI_ERR_TRUNCATE, MPI_Put(ones, 2, MPI_CHAR, 0, start, 1, MPI_CHAR, win));
	CHECK_CLASS(MPI_ERR_RANK, MPI_Put(ones, 1, MPI_CHAR, window->size, 0, 1, MPI_CHAR, win));
	CHECK_CLASS(MPI_ERR_OP,
		    MPI_Accumulate(ones, 1, MPI_FLOAT, 0, start, 1, MPI_FLOAT, MPI_BOR, win));
	CHECK_CLASS(MPI_ERR_TYPE,
		    MPI_Accumulate(ones, 1, MPI_INT, 0, start, 1, MPI_FLOAT, MPI_SUM, win));
	CHECK_CLASS(MPI_ERR_TYPE,
		    MPI_Compare_and_swap(ones, ones, &old, MPI_DOUBLE, 0, start, win));
	CHECK_EQ(put(window, BYTES, 0), MPI_SUCCESS);
	CHECK_EQ(put(window, BYTES - 1, 1), MPI_SUCCESS);
	MPI_Win_unlock_all(win);
	MPI_Barrier(window->comm);
	for (int i = 0; i < BYTES; i++)
		CHECK_EQ(window->base[i], i == BYTES - 1 && window->rank == window->size - 1);
	MPI_Type_free(&backwards);
}

/* More regions than a catalogue's first page has, in every other byte. */
static void try_attaching(struct test_window *window)
{
	static char pieces[600];
	MPI_Aint start;

	CHECK_CLASS(MPI_ERR_RMA_ATTACH, MPI_Win_attach(window->win, window->base + 1, 1));
	CHECK_CLASS(MPI_ERR_BASE, MPI_Win_detach(window->win, window->base + 1));
	for (size_t i = sizeof(pieces); i; i -= 2)
		CHECK_EQ(MPI_Win_attach(window->win, &pieces[i - 2], 1), MPI_SUCCESS);
	MPI_Win_detach(window->win, window->base);
	MPI_Win_fence(0, window->win);
	CHECK_CLASS(MPI_ERR_RMA_RANGE, put(window, 0, 1));
	MPI_Get_address(pieces, &start);
	MPI_Allgather(&start, 1, MPI_AINT, window->starts, 1, MPI_AINT, window->comm);
	for (MPI_Aint i = 0; i < (MPI_Aint)sizeof(pieces); i += 37)
		CHECK_CLASS(i % 2 ? MPI_ERR_RMA_RANGE : MPI_SUCCESS, put(window, i, 1));
	MPI_Win_fence(0, window->win);
	for (size_t i = 0; window->rank == window->size - 1 && i < sizeof(pieces); i++)
		CHECK_EQ(pieces[i], i % 74 == 0);
}

static void try_too_much(void)
{
	MPI_Comm node;
	MPI_Win win;
	void *base;

	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	CHECK_CLASS(MPI_ERR_NO_MEM, MPI_Win_allocate(rank == 1 ? 1L << 50 : 8, 1, MPI_INFO_NULL,
						     MPI_COMM_WORLD, &base, &win));
	CHECK_CLASS(MPI_ERR_NO_MEM,
		    MPI_Win_allocate_shared(1L << 50, 1, MPI_INFO_NULL, node, &base, &win));
	if (test_nodes())
		CHECK_CLASS(MPI_ERR_RMA_SHARED,
			    MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base,
						    &win));
	MPI_Comm_free(&node);
}

static void try_neighbours(const struct test_window *window)
{
	for (int other = 0, unit; other < window->size; other++) {
		MPI_Aint bytes;
		char *base;

		MPI_Win_shared_query(window->win, other, &bytes, &unit, &base);
		CHECK(bytes == BYTES && base == window->base + (other - window->rank) * bytes);
		CHECK_EQ(base[BYTES - 1], other == window->size - 1);
	}
}

MPI_TEST(mistakes_are_errors_and_write_nothing, 3)
{
	memset(ones, 1, sizeof(ones));
	return_errors();
	FOR_EACH_FLAVOR(flavor)
	{
		struct test_window window = window_open(flavor, BYTES);

		MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
		try_epochs(&window);
		try_ranges(&window);
		if (flavor == MPI_WIN_FLAVOR_DYNAMIC)
			try_attaching(&window);
		else
			CHECK_CLASS(MPI_ERR_RMA_FLAVOR, MPI_Win_attach(window.win, ones, 1));
		if (flavor == MPI_WIN_FLAVOR_SHARED)
			try_neighbours(&window);
		window_close(&window);
	}
	try_too_much();
}

MPI_TEST(a_thousand_windows_take_no_descriptors, 2)
{
	int count = test_nodes() ? 300 : 300 + (int)scaled(700);
	MPI_Win *wins = allocate(count * sizeof(*wins));
	int **bases = allocate(count * sizeof(*bases));

	CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 256, 256 }), 0);
	for (int i = 0; i < count; i++) {
		MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &bases[i],
				 &wins[i]);
		MPI_Win_lock_all(0, wins[i]);
		MPI_Put(&i, 1, MPI_INT, !rank, 0, 1, MPI_INT, wins[i]);
		MPI_Win_unlock_all(wins[i]);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	for (int i = 0; i < count; i++) {
		CHECK_EQ(*bases[i], i);
		MPI_Win_free(&wins[i]);
	}
	free(wins);
	free(bases);
}

JOB_TEST_MAIN
