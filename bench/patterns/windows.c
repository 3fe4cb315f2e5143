// SPDX-License-Identifier: MIT
/* One-sided exchanges within pairs of ranks, in each kind of epoch. */
#include "patterns.h"

static MPI_Win window;
static MPI_Group other;
static double *exposed;

static void find_other(void)
{
	MPI_Group all;

	MPI_Comm_group(WORLD, &all);
	MPI_Group_incl(all, 1, &partner, &other);
	MPI_Group_free(&all);
}

static void allocate_window(int count)
{
	find_other();
	MPI_Win_allocate((MPI_Aint)count * 8, 8, MPI_INFO_NULL, WORLD, &exposed, &window);
}

static void create_window(int count)
{
	find_other();
	exposed = in;
	MPI_Win_create(exposed, (MPI_Aint)count * 8, 8, MPI_INFO_NULL, WORLD, &window);
}

static void free_window(void)
{
	MPI_Win_free(&window);
	MPI_Group_free(&other);
}

static void put(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Put(out, count, MPI_DOUBLE, partner, 0, count, MPI_DOUBLE, window);
}

static void put_in_fences(int count)
{
	MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
	put(count);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	check(exposed, count, mark_of(partner));
}

static void put_when_posted(int count)
{
	MPI_Win_post(other, 0, window);
	MPI_Win_start(other, 0, window);
	put(count);
	MPI_Win_complete(window);
	MPI_Win_wait(window);
	check(exposed, count, mark_of(partner));
}

/* The partner's window is ours alone, as a patch of a global array mostly is. */
static void update_under_lock(int count)
{
	double *copy = out + count;

	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, partner, 0, window);
	put(count);
	MPI_Win_flush(partner, window);
	MPI_Accumulate(out, count, MPI_DOUBLE, partner, 0, count, MPI_DOUBLE, MPI_SUM, window);
	MPI_Win_flush(partner, window);
	MPI_Get(copy, count, MPI_DOUBLE, partner, 0, count, MPI_DOUBLE, window);
	MPI_Win_unlock(partner, window);
	check(copy, count, 2 * mark_of(rank));
}

const struct pattern window_patterns[] = {
	{ "fence", .turn = put_in_fences, { 8, 64 * KIB }, allocate_window, free_window },
	{ "fence_own", .turn = put_in_fences, { 8, 64 * KIB }, create_window, free_window },
	{ "pscw", .turn = put_when_posted, { KIB }, allocate_window, free_window },
	{ "lock", .turn = update_under_lock, { 8, 64 * KIB }, allocate_window, free_window },
	{ "lock_own", .turn = update_under_lock, { 8, 64 * KIB }, create_window, free_window },
	{ .name = NULL },
};
