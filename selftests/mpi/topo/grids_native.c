// SPDX-License-Identifier: MIT
/* The shapes of grids and their tiling, at sizes that no job here can have. */
#include <limits.h>

#include "lib/mpi/topo/tiling.h"
#include "selftests/support/mpi_job.h"
#include "selftests/support/random.h"

#define MAX_CELLS (1 << 18)

static uint32_t nodes[MAX_CELLS], owners[MAX_CELLS]; /* by rank, and by cell */
static int cells[MAX_CELLS];

static long edges_between_nodes(const struct grid *grid, const uint32_t *owner)
{
	long count = 0;

	for (int i = grid->ndims - 1, stride = 1; i >= 0; stride *= grid->dims[i--]) {
		for (int cell = 0; cell < grid->nr_cells; cell++) {
			int from = cell / stride % grid->dims[i], to = (from + 1) % grid->dims[i];

			if (to || grid->periods[i])
				count += owner[cell] != owner[cell + (to - from) * stride];
		}
	}
	return count;
}

/* Checks what always holds, and returns the edges between nodes. */
static long tile(const struct grid *grid)
{
	long before = edges_between_nodes(grid, nodes), after;

	CHECK(tile_grid(grid, nodes, cells));
	memset(owners, -1, grid->nr_cells * sizeof(*owners));
	for (int i = 0; i < grid->nr_cells; i++) {
		CHECK(cells[i] >= 0 && cells[i] < grid->nr_cells && owners[cells[i]] == UINT32_MAX);
		owners[cells[i]] = nodes[i];
	}
	after = edges_between_nodes(grid, owners);
	CHECK(after <= before);
	for (int i = 0; after == before && i < grid->nr_cells; i++)
		CHECK_EQ(cells[i], i);
	return after;
}

TEST(any_tiling_is_a_permutation_and_no_worse)
{
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int round = 0; round < 1000; round++) {
		int dims[4], periods[4], each = 1 + rng_below(&rng, 30), scattered = round % 2;
		struct grid grid = { rng_below(&rng, 5), dims, periods, 1 };

		for (int i = 0; i < grid.ndims; i++) {
			grid.nr_cells *= dims[i] = 1 + rng_below(&rng, 7);
			periods[i] = rng_below(&rng, 2);
		}
		for (int i = 0; i < grid.nr_cells; i++)
			nodes[i] = scattered ? (int)rng_below(&rng, each) : i / each;
		tile(&grid);
	}
}

/* A torus that cubes of @side fill has one edge between nodes for every @side in all. */
static void check_cubes(int ndims, const int dims[], int side, bool cyclic)
{
	struct grid grid = { ndims, dims, (int[]){ 1, 1, 1 }, 1 };
	int each = 1;

	for (int i = 0; i < ndims; i++) {
		grid.nr_cells *= dims[i];
		each *= side;
	}
	for (int i = 0; i < grid.nr_cells; i++)
		nodes[i] = cyclic ? i % (grid.nr_cells / each) : i / each;
	CHECK_EQ(tile(&grid), ndims * grid.nr_cells / side);
}

TEST(even_nodes_get_cubes)
{
	check_cubes(3, (int[]){ 64, 64, 64 }, 4, false);
	check_cubes(3, (int[]){ 12, 8, 16 }, 4, true);
	check_cubes(2, (int[]){ 12, 12 }, 4, false);
	check_cubes(2, (int[]){ 128, 32 }, 8, true);
}

TEST(uneven_nodes_get_compact_blocks)
{
	struct grid grid = { 2, (int[]){ 301, 199 }, (int[]){ 1, 1 }, 301 * 199 };
	double squares = 0; /* the edges if every node had a square */
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int i = 0, node = 0; i < grid.nr_cells; node++) {
		int each = 20 + rng_below(&rng, 100);

		squares += 2 * __builtin_sqrt(each);
		while (each-- && i < grid.nr_cells)
			nodes[i++] = node;
	}
	ASSERT_LT(tile(&grid), 1.25 * squares);
}

/* The least gap between the largest and smallest of @count factors of @number. */
static int naive_spread(int number, int count, int least, int most)
{
	int best = INT_MAX;

	if (!count)
		return number == 1 ? most - least : INT_MAX;
	for (int factor = 1; factor <= number && factor <= least; factor++) {
		int spread;

		if (number % factor)
			continue;
		spread = naive_spread(number / factor, count - 1, factor, most ?: factor);
		best = spread < best ? spread : best;
	}
	return best;
}

/* Returns the spread. */
static int create_dims(int number, int count)
{
	int dims[42] = { 0 };
	long product = 1;

	MPI_Dims_create(number, count, dims);
	for (int i = 0; i < count; i++) {
		CHECK(dims[i] >= dims[i + 1]);
		product *= dims[i];
	}
	CHECK_EQ(product, number);
	return dims[0] - dims[count - 1];
}

MPI_TEST(dims_are_as_close_as_can_be, 1)
{
	int dims[] = { 0, 3, 0, 1 };

	for (int number = 1; number <= 2000; number++)
		for (int count = 1; count <= 6; count++)
			CHECK_EQ(create_dims(number, count),
				 naive_spread(number, count, INT_MAX, 0));
	for (int count = 1; count <= 40; count++) {
		create_dims(2095133040, count); /* has the most divisors */
		create_dims(997 * 2073600, count);
		CHECK_EQ(create_dims(INT_MAX, count), count > 1 ? INT_MAX - 1 : 0);
	}
	CHECK_EQ(create_dims(1 << 30, 30), 0);
	MPI_Dims_create(60, 4, dims);
	CHECK(dims[0] == 5 && dims[1] == 3 && dims[2] == 4 && dims[3] == 1);
}

JOB_TEST_MAIN
