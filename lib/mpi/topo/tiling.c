// SPDX-License-Identifier: MIT
/*
 * Recursive bisection. A region of the grid has as many cells as its nodes have ranks. It is cut in
 * two, across one axis and between two of its nodes, until each node has a block. A cut that ends
 * within a slab has a step in it, so nodes may have any sizes.
 */
#include "lib/mpi/topo/tiling.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* An axis is a dimension longer than 1, so more would overflow .nr_cells. */
#define MAX_AXES 31

/* A step makes later cuts worse too. This much prefers a flat cut in thirds to stepped halves. */
#define STEP_PENALTY 1.5

struct grid_axis {
	int length, stride;
	bool wraps;
};

struct tiling {
	struct grid_axis axes[MAX_AXES];
	int nr_axes, nr_cells;
	const uint32_t *nodes; /* by rank */

	/* A region is a range of indexes in both .ranks and .cells. */
	int *ranks; /* sorted by node */
	int *cells;

	int *scratch, *counts; /* for sorting */
};

struct cut {
	const struct grid_axis *axis;
	int low, extent; /* of the region along it */
	int at;		 /* cells before it, or 0 for no cut */
	double cost;
};

static int coordinate(const struct grid_axis *axis, int cell)
{
	return cell / axis->stride % axis->length;
}

static void find_axes(struct tiling *tiling, const struct grid *grid)
{
	int stride = grid->nr_cells;

	for (int i = 0; i < grid->ndims; i++) {
		int length = grid->dims[i];

		stride /= length;
		if (length > 1)
			tiling->axes[tiling->nr_axes++] = (struct grid_axis){ length, stride,
									      grid->periods[i] };
	}
}

static bool starts_node(const struct tiling *tiling, int position)
{
	return tiling->nodes[tiling->ranks[position]] != tiling->nodes[tiling->ranks[position - 1]];
}

static struct cut measure(const struct grid_axis *axis, const int *cells, int count)
{
	int low = INT_MAX, high = 0;

	for (int i = 0; i < count; i++) {
		int position = coordinate(axis, cells[i]);

		low = position < low ? position : low;
		high = position > high ? position : high;
	}
	return (struct cut){ .axis = axis, .low = low, .extent = high - low + 1 };
}

/* The best cut severs the fewest edges for the pairs of cells that it parts. */
static void try_axis(const struct tiling *tiling, const struct grid_axis *axis, int first,
		     int count, struct cut *best)
{
	struct cut cut = measure(axis, tiling->cells + first, count);
	double edges = (double)count / cut.extent;

	if (cut.extent == 1)
		return;
	if (axis->wraps && cut.extent == axis->length)
		edges *= 2;
	for (cut.at = 1; cut.at < count; cut.at++) {
		if (!starts_node(tiling, first + cut.at))
			continue;
		cut.cost = edges / cut.at / (count - cut.at);
		if ((int64_t)cut.at * cut.extent % count)
			cut.cost *= STEP_PENALTY;
		if (!best->at || cut.cost < best->cost)
			*best = cut;
	}
}

/* A stable sort, so that the cells on either side of a step hang together. */
static void sort_along(struct tiling *tiling, const struct cut *cut, int *cells, int count)
{
	int *starts = tiling->counts;

	memset(starts, 0, (cut->extent + 1) * sizeof(*starts));
	for (int i = 0; i < count; i++)
		starts[coordinate(cut->axis, cells[i]) - cut->low + 1]++;
	for (int slab = 1; slab < cut->extent; slab++)
		starts[slab] += starts[slab - 1];
	for (int i = 0; i < count; i++)
		tiling->scratch[starts[coordinate(cut->axis, cells[i]) - cut->low]++] = cells[i];
	memcpy(cells, tiling->scratch, count * sizeof(*cells));
}

static int by_number(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void bisect(struct tiling *tiling, int first, int count)
{
	struct cut best = { 0 };

	for (int i = 0; i < tiling->nr_axes; i++)
		try_axis(tiling, &tiling->axes[i], first, count, &best);
	if (!best.at) {
		/* One node's block: its ranks keep their order. */
		qsort(tiling->cells + first, count, sizeof(int), by_number);
		return;
	}
	sort_along(tiling, &best, tiling->cells + first, count);
	bisect(tiling, first, best.at);
	bisect(tiling, first + best.at, count - best.at);
}

/* @owners has each cell's node. */
static int64_t edges_between_nodes(const struct tiling *tiling, const uint32_t *owners)
{
	int64_t count = 0;

	for (const struct grid_axis *axis = tiling->axes; axis < tiling->axes + tiling->nr_axes;
	     axis++) {
		int span = (axis->length - 1) * axis->stride;

		for (int cell = 0; cell < tiling->nr_cells; cell++) {
			if (coordinate(axis, cell) < axis->length - 1)
				count += owners[cell] != owners[cell + axis->stride];
			else if (axis->wraps)
				count += owners[cell] != owners[cell - span];
		}
	}
	return count;
}

static bool beats_identity(struct tiling *tiling)
{
	uint32_t *owners = (uint32_t *)tiling->scratch;

	for (int i = 0; i < tiling->nr_cells; i++)
		owners[tiling->cells[i]] = tiling->nodes[tiling->ranks[i]];
	return edges_between_nodes(tiling, owners) < edges_between_nodes(tiling, tiling->nodes);
}

static int by_node(const void *a, const void *b, void *argument)
{
	const struct tiling *tiling = argument;
	uint32_t left = tiling->nodes[*(const int *)a], right = tiling->nodes[*(const int *)b];

	if (left != right)
		return left < right ? -1 : 1;
	return by_number(a, b);
}

bool tile_grid(const struct grid *grid, const uint32_t *nodes, int *cells)
{
	size_t count = grid->nr_cells;
	struct tiling tiling = { .nr_cells = grid->nr_cells, .nodes = nodes };

	tiling.ranks = malloc((4 * count + 1) * sizeof(int));
	if (!tiling.ranks)
		return false;
	tiling.cells = tiling.ranks + count;
	tiling.scratch = tiling.cells + count;
	tiling.counts = tiling.scratch + count;
	find_axes(&tiling, grid);
	for (int i = 0; i < grid->nr_cells; i++)
		cells[i] = tiling.ranks[i] = tiling.cells[i] = i;
	qsort_r(tiling.ranks, count, sizeof(int), by_node, &tiling);
	bisect(&tiling, 0, grid->nr_cells);
	if (beats_identity(&tiling))
		for (int i = 0; i < grid->nr_cells; i++)
			cells[tiling.ranks[i]] = tiling.cells[i];
	free(tiling.ranks);
	return true;
}
