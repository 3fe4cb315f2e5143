// SPDX-License-Identifier: MIT
/* Cartesian topologies. A member's rank is its cell's number, in row-major order. */
#include <stdlib.h>

#include "lib/mpi/topo/tiling.h"
#include "lib/mpi/topo/topology.h"

/* Checks the dimensions, and sets .nr_cells. */
static int check_grid(struct grid *grid, const struct comm *comm)
{
	const int *dims = grid->dims;

	if (grid->ndims < 0 || grid->ndims > INT32_MAX / 2)
		return fail(MPI_ERR_DIMS, "ndims is %d", grid->ndims);
	grid->nr_cells = 1;
	for (int i = 0; i < grid->ndims; i++) {
		if (dims[i] < 1)
			return fail(MPI_ERR_DIMS, "dims[%d] is %d", i, dims[i]);
		if (dims[i] > comm->size / grid->nr_cells)
			return fail(MPI_ERR_ARG, "dims has more cells than comm's %d", comm->size);
		grid->nr_cells *= dims[i];
	}
	return MPI_SUCCESS;
}

static uint32_t node_of(uint32_t task)
{
	size_t node = 0;

	PAMIX_Task_node(process.client, task, &node);
	return node;
}

/* Every member works out the same tiling, so this needs no messages. False for lack of memory. */
static bool find_own_cell(const struct grid *grid, const struct comm *comm, int *cell)
{
	uint32_t *nodes = malloc(grid->nr_cells * sizeof(*nodes));
	int *cells = malloc(grid->nr_cells * sizeof(*cells));
	bool found = nodes && cells;

	for (int rank = 0; found && rank < grid->nr_cells; rank++)
		nodes[rank] = node_of(group_task(comm->group, rank));
	found = found && tile_grid(grid, nodes, cells);
	if (found)
		*cell = cells[comm->rank];
	free(nodes);
	free(cells);
	return found;
}

/* Wraps @coordinate in a periodic dimension. Returns -1 if it is off the grid. */
static int wrap(const struct topology *cart, int dimension, int64_t coordinate)
{
	int length = cart->dims.at[dimension];

	if (cart->periods.at[dimension])
		return (coordinate % length + length) % length;
	return coordinate >= 0 && coordinate < length ? coordinate : -1;
}

/* How far apart the ranks of neighbours in @dimension are. With -1, the number of cells. */
static int stride_of(const struct topology *cart, int dimension)
{
	int stride = 1;

	for (int i = dimension + 1; i < cart->dims.count; i++)
		stride *= cart->dims.at[i];
	return stride;
}

static int shift(const struct topology *cart, int rank, int dimension, int64_t steps)
{
	int stride = stride_of(cart, dimension);
	int from = rank / stride % cart->dims.at[dimension];
	int to = wrap(cart, dimension, from + steps);

	return to < 0 ? MPI_PROC_NULL : rank + (to - from) * stride;
}

static struct topology *cart_allocate(int ndims)
{
	struct topology shape = { .kind = MPI_CART };

	shape.sources.count = shape.destinations.count = 2 * ndims;
	shape.dims.count = shape.periods.count = ndims;
	return topology_create(&shape);
}

static void find_neighbours(struct topology *cart, int rank)
{
	for (int i = 0; i < cart->dims.count; i++) {
		cart->sources.at[2 * i] = shift(cart, rank, i, -1);
		cart->sources.at[2 * i + 1] = shift(cart, rank, i, 1);
	}
	ints_fill(&cart->destinations, cart->sources.at);
}

static struct topology *cart_from_grid(const struct grid *grid, int rank)
{
	struct topology *cart = cart_allocate(grid->ndims);

	if (!cart)
		return NULL;
	ints_fill(&cart->dims, grid->dims);
	for (int i = 0; i < grid->ndims; i++)
		cart->periods.at[i] = !!grid->periods[i];
	find_neighbours(cart, rank);
	return cart;
}

int cart_create(struct comm *parent, int ndims, const int dims[], const int periods[], bool reorder,
		struct comm **comm, const char *call)
{
	struct grid grid = { .ndims = ndims, .dims = dims, .periods = periods };
	struct topology *cart = NULL;
	int color, cell = parent->rank;
	int err = check_grid(&grid, parent);

	if (err)
		return err;
	color = cell < grid.nr_cells ? 0 : MPI_UNDEFINED;
	if (color != MPI_UNDEFINED && (!reorder || find_own_cell(&grid, parent, &cell)))
		cart = cart_from_grid(&grid, cell);
	return topology_split(parent, color, cell, cart, comm, call);
}

int cart_map(struct comm *comm, int ndims, const int dims[], const int periods[], int *newrank)
{
	struct grid grid = { .ndims = ndims, .dims = dims, .periods = periods };
	int err = check_grid(&grid, comm);

	if (!err && comm->rank >= grid.nr_cells)
		*newrank = MPI_UNDEFINED;
	else if (!err && !find_own_cell(&grid, comm, newrank))
		err = fail_memory();
	return err;
}

static struct topology *cart_from_part(const struct topology *whole, const int remains[], int rank)
{
	struct topology *cart;
	int ndims = 0;

	for (int i = 0; i < whole->dims.count; i++)
		ndims += !!remains[i];
	cart = cart_allocate(ndims);
	if (!cart)
		return NULL;
	for (int i = 0, kept = 0; i < whole->dims.count; i++) {
		if (!remains[i])
			continue;
		cart->dims.at[kept] = whole->dims.at[i];
		cart->periods.at[kept++] = whole->periods.at[i];
	}
	find_neighbours(cart, rank);
	return cart;
}

/* The coordinates that remain make the new rank, and the others the color. */
int cart_sub(struct comm *parent, const int remains[], struct comm **comm, const char *call)
{
	const struct topology *whole = parent->topology;
	int color = 0, rank = 0, stride = parent->size;

	for (int i = 0; i < whole->dims.count; i++) {
		int *number = remains[i] ? &rank : &color;
		int length = whole->dims.at[i];

		stride /= length;
		*number = *number * length + parent->rank / stride % length;
	}
	return topology_split(parent, color, rank, cart_from_part(whole, remains, rank), comm,
			      call);
}

int cart_coords(const struct topology *cart, int rank, int maxdims, int coords[])
{
	if (maxdims < cart->dims.count)
		return fail(MPI_ERR_ARG, "maxdims is %d, below %d", maxdims, cart->dims.count);
	if (rank < 0 || rank >= stride_of(cart, -1))
		return fail(MPI_ERR_RANK, "rank is %d of %d", rank, stride_of(cart, -1));
	for (int i = cart->dims.count - 1; i >= 0; i--) {
		coords[i] = rank % cart->dims.at[i];
		rank /= cart->dims.at[i];
	}
	return MPI_SUCCESS;
}

int cart_rank(const struct topology *cart, const int coords[], int *rank)
{
	int cell = 0;

	for (int i = 0; i < cart->dims.count; i++) {
		int coordinate = wrap(cart, i, coords[i]);

		if (coordinate < 0)
			return fail(MPI_ERR_ARG, "coords[%d] is %d of %d", i, coords[i],
				    cart->dims.at[i]);
		cell = cell * cart->dims.at[i] + coordinate;
	}
	*rank = cell;
	return MPI_SUCCESS;
}

int cart_shift(const struct comm *comm, int direction, int disp, int *source, int *dest)
{
	const struct topology *cart = comm->topology;

	if (direction < 0 || direction >= cart->dims.count)
		return fail(MPI_ERR_ARG, "direction is %d of %d", direction, cart->dims.count);
	*source = shift(cart, comm->rank, direction, -(int64_t)disp);
	*dest = shift(cart, comm->rank, direction, disp);
	return MPI_SUCCESS;
}
