# SPDX-License-Identifier: MIT
"""Solves a small Poisson problem with PETSc, many times, and prints the answer and the time."""
import time

from petsc4py import PETSc  # type: ignore[import]

EDGE = 24
NR_SOLVES = 400


def main() -> None:
    grid = PETSc.DMDA().create([EDGE, EDGE], stencil_width=1, stencil_type="star")
    matrix = grid.createMatrix()
    (first_x, end_x), (first_y, end_y) = grid.getRanges()
    row, column = PETSc.Mat.Stencil(), PETSc.Mat.Stencil()
    for y in range(first_y, end_y):
        for x in range(first_x, end_x):
            row.index = (x, y)
            for place in (x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
                if 0 <= min(place) and max(place) < EDGE:
                    column.index = place
                    matrix.setValueStencil(row, column, 4 if place == (x, y) else -1)
    matrix.assemble()
    solution, load = matrix.createVecs()
    load.set(1)
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-12)
    solver.solve(load, solution)
    start = time.monotonic()
    for _ in range(NR_SOLVES):
        solver.solve(load, solution)
    seconds = time.monotonic() - start
    PETSc.Sys.Print(f"{PETSc.COMM_WORLD.size} ranks: norm {solution.norm():.9f} in {seconds:.6f} s")


if __name__ == "__main__":
    main()
