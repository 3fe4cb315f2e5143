// SPDX-License-Identifier: MIT
/*
 * A square drum: the wave equation on N x N points, by a five-point stencil.
 *
 *	mu-run -n 4 stencil [--size N] [--steps N] [--variant p2p|fence|passive|all]
 *
 * The ranks form a grid, and each owns a block of the points. Before each step it needs the line of
 * points on each side, its halo. This file says which lines go where, and exchange.h moves them.
 *
 * The drum starts in two of its standing waves. The stencil keeps their shapes, and swings each at
 * a frequency that has a formula, so every point's final value is known.
 */
#include "exchange.h"

#define MAX_SIZE 32768

enum axis { DOWN, ACROSS, NR_AXES };

static struct options options = { .size = 1024, .steps = 1000, .variant = ALL_VARIANTS };

/*
 * A rank has two grids, for even and for odd steps. Each has a border of one point: a halo, or
 * zeros at the drum's rim. All grids are laid out like the largest, so all ranks agree on offsets.
 */
static struct {
	int nr_blocks[NR_AXES], place[NR_AXES];
	struct range range[NR_AXES];
	MPI_Aint stride[NR_AXES], grid_points;
	MPI_Datatype edge[NR_AXES]; /* the line that faces a neighbour along this axis */
	struct link links[2][2 * NR_AXES]; /* for each grid */
	int nr_links;
} block;

static struct range range_at(enum axis axis, int place)
{
	return share_of(options.size, block.nr_blocks[axis], place);
}

/* A row or a column of a grid, without its ends. Line 0 is the border. */
static struct part line(int grid, enum axis axis, int index)
{
	MPI_Aint start = index * block.stride[axis] + block.stride[axis == DOWN ? ACROSS : DOWN];

	return (struct part){ grid * block.grid_points + start, block.edge[axis] };
}

/* @direction is -1 or 1. */
static void link_to_neighbour(enum axis axis, int direction)
{
	int place = block.place[axis] + direction, ours = block.range[axis].count;
	bool before = direction < 0;

	if (place < 0 || place >= block.nr_blocks[axis])
		return;
	for (int grid = 0; grid < 2; grid++)
		block.links[grid][block.nr_links] = (struct link){
			.peer = rank + direction * (axis == DOWN ? block.nr_blocks[ACROSS] : 1),
			.out = line(grid, axis, before ? 1 : ours),
			.landing = line(grid, axis, before ? range_at(axis, place).count + 1 : 0),
			.in = line(grid, axis, before ? 0 : ours + 1),
		};
	block.nr_links++;
}

static void divide_drum(void)
{
	MPI_Dims_create(nr_ranks, NR_AXES, block.nr_blocks);
	if (options.size < block.nr_blocks[DOWN])
		refuse("--size is %d, too small for %d x %d ranks", options.size,
		       block.nr_blocks[DOWN], block.nr_blocks[ACROSS]);
	block.place[DOWN] = rank / block.nr_blocks[ACROSS];
	block.place[ACROSS] = rank % block.nr_blocks[ACROSS];
	block.range[DOWN] = range_at(DOWN, block.place[DOWN]);
	block.range[ACROSS] = range_at(ACROSS, block.place[ACROSS]);
	block.stride[ACROSS] = 1;
	block.stride[DOWN] = range_at(ACROSS, 0).count + 2;
	block.grid_points = (range_at(DOWN, 0).count + 2) * block.stride[DOWN];

	MPI_Type_contiguous(block.range[ACROSS].count, MPI_DOUBLE, &block.edge[DOWN]);
	MPI_Type_vector(block.range[DOWN].count, 1, (int)block.stride[DOWN], MPI_DOUBLE,
			&block.edge[ACROSS]);
	for (enum axis axis = 0; axis < NR_AXES; axis++) {
		MPI_Type_commit(&block.edge[axis]);
		link_to_neighbour(axis, -1);
		link_to_neighbour(axis, 1);
	}
}

/* The wave with so many half periods down and across, at a point of our block. */
static double standing_wave(int down, int across, int row, int column, int step)
{
	double a = M_PI * down / (options.size + 1), b = M_PI * across / (options.size + 1);
	double frequency = 2 * asin(hypot(sin(a / 2), sin(b / 2)) * M_SQRT1_2);

	return sin(a * (block.range[DOWN].first + row)) *
	       sin(b * (block.range[ACROSS].first + column)) * cos(frequency * step);
}

/* The short wave changes so much in a step that one stale halo would show. */
static double exact(int row, int column, int step)
{
	return standing_wave(1, 1, row, column, step) +
	       standing_wave(options.size / 3 + 1, options.size / 5 + 1, row, column, step);
}

static void fill(double *grid, int step)
{
	for (int row = 1; row <= block.range[DOWN].count; row++)
		for (int column = 1; column <= block.range[ACROSS].count; column++)
			grid[row * block.stride[DOWN] + column] = exact(row, column, step);
}

static double error_of(const double *grid, int step)
{
	double error = 0;

	for (int row = 1; row <= block.range[DOWN].count; row++)
		for (int column = 1; column <= block.range[ACROSS].count; column++)
			error = worse(error, grid[row * block.stride[DOWN] + column] -
						     exact(row, column, step));
	return error;
}

/* Leapfrog at its longest stable time step. @other has the last step, and gets the next. */
static void advance(const double *restrict now, double *restrict other)
{
	MPI_Aint down = block.stride[DOWN];

	for (int row = 1; row <= block.range[DOWN].count; row++)
		for (MPI_Aint i = row * down + 1; i <= row * down + block.range[ACROSS].count; i++)
			other[i] = (now[i - down] + now[i - 1] + now[i + 1] + now[i + down]) / 2 -
				   other[i];
}

static struct outcome run(enum variant variant)
{
	struct exchange exchange;
	double *memory = exchange_open(&exchange, variant, 2 * block.grid_points, sizeof(double));
	double *grids[] = { memory, memory + block.grid_points }, start;
	struct outcome outcome;

	fill(grids[1], -1);
	fill(grids[0], 0);
	MPI_Barrier(MPI_COMM_WORLD);
	start = MPI_Wtime();
	for (int step = 0; step < options.steps; step++) {
		exchange_run(&exchange, block.links[step % 2], block.nr_links);
		advance(grids[step % 2], grids[(step + 1) % 2]);
	}
	outcome.seconds = MPI_Wtime() - start;
	outcome.exchange_seconds = exchange.seconds;
	/* Ranks may share a CPU: let none check while another is still being timed. */
	MPI_Barrier(MPI_COMM_WORLD);
	outcome.error = error_of(grids[options.steps % 2], options.steps);
	exchange_close(&exchange);
	return outcome;
}

int main(int argc, char **argv)
{
	bool correct;

	example_start(argc, argv, &options, MAX_SIZE);
	divide_drum();
	if (!rank)
		printf("%d steps on %d x %d points, %d x %d ranks\n", options.steps, options.size,
		       options.size, block.nr_blocks[DOWN], block.nr_blocks[ACROSS]);
	correct = example_run(&options, run);
	MPI_Type_free(&block.edge[DOWN]);
	MPI_Type_free(&block.edge[ACROSS]);
	MPI_Finalize();
	return !correct;
}
