/* SPDX-License-Identifier: MIT */
/* Placing ranks on a grid so that neighbours share a node. This knows nothing of the job. */
#ifndef LIB_MPI_TOPO_TILING_H
#define LIB_MPI_TOPO_TILING_H

#include <stdbool.h>
#include <stdint.h>

/* Its cells are numbered in row-major order. */
struct grid {
	int ndims;
	const int *dims, *periods;
	int nr_cells;
};

/*
 * Gives each of .nr_cells ranks a cell, from the node that each is on. Unless that leaves fewer
 * edges between nodes, a rank's cell is its number. False for lack of memory.
 */
bool tile_grid(const struct grid *grid, const uint32_t *nodes, int *cells);

#endif
