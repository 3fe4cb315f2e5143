# SPDX-License-Identifier: MIT
"""usage: files.py LIBMPI RANKS PACKAGE write|read

Writes a package's files in the current folder, or reads them and compares every number. What they
hold does not depend on the number of ranks, and a reader divides it otherwise than a writer.
"""
import ctypes
import os
import re
import sys
from pathlib import Path

import numpy
from mpi4py import MPI

WORLD = MPI.COMM_WORLD

# It is larger than an aggregator's buffer, and no chunk or number of ranks divides it.
SHAPE = (7, 131, 211)
CHUNK = (2, 50, 64)
DIMENSIONS = ("time", "y", "x")
FIELD = numpy.arange(1, numpy.prod(SHAPE) + 1, dtype="f8").reshape(SHAPE) / 8


def share(length):
    return slice(length * WORLD.rank // WORLD.size, length * (WORLD.rank + 1) // WORLD.size)


def block(axis):
    """Our part of FIELD, if the ranks divide this axis."""
    return tuple(share(n) if i == axis else slice(0, n) for i, n in enumerate(SHAPE))


COLUMNS, ROWS = block(2), block(1)


def expect(found, expected):
    numpy.testing.assert_array_equal(found, expected, strict=True)


def h5py_write():
    import h5py

    with h5py.File("h5py.h5", "w", driver="mpio", comm=WORLD) as file:
        file.attrs["title"] = "a field"
        for name, chunks in (("plain", None), ("chunked", CHUNK)):
            file.create_dataset(f"independent/{name}", SHAPE, "f8", chunks=chunks)[COLUMNS] = \
                FIELD[COLUMNS]
        for name, options in (("plain", {}), ("chunked", {"chunks": CHUNK}),
                              ("compressed", {"chunks": CHUNK, "compression": "gzip"})):
            data = file.create_dataset(f"collective/{name}", SHAPE, "f8", **options)
            with data.collective:
                data[COLUMNS] = FIELD[COLUMNS]
        # The second write leaves holes, where the first one's numbers must stay.
        data = file.create_dataset("collective/overwritten", SHAPE, "f8")
        with data.collective:
            data[ROWS] = numpy.where(numpy.arange(SHAPE[2]) % 3, FIELD, 0)[ROWS]
            data[:, ROWS[1], ::3] = FIELD[:, ROWS[1], ::3]


def h5py_read():
    import h5py

    with h5py.File("h5py.h5", "r", driver="mpio", comm=WORLD) as file:
        datasets = [*file["independent"].values(), *file["collective"].values()]
        assert file.attrs["title"] == "a field" and len(datasets) == 6
        for data in datasets:
            expect(data[ROWS], FIELD[ROWS])
            with data.collective:
                expect(data[COLUMNS], FIELD[COLUMNS])


# netCDF writes the first through HDF5, and the second through PnetCDF.
NETCDF_FORMATS = ("NETCDF4", "NETCDF3_64BIT_DATA")


def netcdf4_write():
    import netCDF4

    for form in NETCDF_FORMATS:
        with netCDF4.Dataset(f"{form}.nc", "w", format=form, parallel=True, comm=WORLD) as file:
            for name, length in zip((*DIMENSIONS, "z"), (None, *SHAPE[1:], SHAPE[0])):
                file.createDimension(name, length)
            fixed = file.createVariable("fixed", "f8", ("z", "y", "x"))
            records = [file.createVariable("records", "f8", DIMENSIONS),
                       file.createVariable("compressed", "f8", DIMENSIONS,
                                           zlib=form == "NETCDF4")]
            for variable in records:
                variable.set_collective(True)
            for time in range(SHAPE[0]):
                for variable in records:
                    variable[time, :, COLUMNS[2]] = FIELD[time, :, COLUMNS[2]]
            fixed.set_collective(False)
            fixed[COLUMNS] = FIELD[COLUMNS]


def netcdf4_read():
    import netCDF4

    for form in NETCDF_FORMATS:
        with netCDF4.Dataset(f"{form}.nc", parallel=True, comm=WORLD) as file:
            assert file.file_format == form and len(file.dimensions["time"]) == SHAPE[0]
            file.set_auto_mask(False)
            for name in ("fixed", "records", "compressed"):
                file[name].set_collective(True)
                expect(file[name][COLUMNS], FIELD[COLUMNS])
            file["fixed"].set_collective(False)
            expect(file["fixed"][ROWS], FIELD[ROWS])


class Pnetcdf:
    """A file, through PnetCDF's C interface. Variables are numbered in the order of definition."""
    NC_64BIT_DATA, NC_DOUBLE, NC_UNLIMITED, NC_REQ_ALL = 0x20, 6, 0, -1

    def __init__(self, opener, mode):
        self.library = ctypes.CDLL(f"{sys.prefix}/lib/libpnetcdf.so")
        self.id = ctypes.c_int()
        self.call_bare(opener, ctypes.c_int(WORLD.handle), b"pnetcdf.nc", mode,
                       ctypes.c_int(MPI.INFO_NULL.handle), ctypes.byref(self.id))

    def call_bare(self, name, *arguments):
        result = getattr(self.library, f"ncmpi_{name}")(*arguments)
        assert result == 0, f"ncmpi_{name} has returned {result}"

    def call(self, name, *arguments):
        self.call_bare(name, self.id, *arguments)

    def define(self, what, name, *arguments):
        number = ctypes.c_int()
        self.call(f"def_{what}", name.encode(), *arguments, ctypes.byref(number))
        return number.value

    def move(self, name, variable, part, array, *rest):
        offsets = ctypes.c_longlong * len(part)
        self.call(name, variable, offsets(*(each.start for each in part)), offsets(*array.shape),
                  ctypes.c_void_p(array.ctypes.data), *rest)


def pnetcdf_write():
    file = Pnetcdf("create", Pnetcdf.NC_64BIT_DATA)
    time, y, x, z = (file.define("dim", name, ctypes.c_longlong(length)) for name, length in
                     zip((*DIMENSIONS, "z"), (file.NC_UNLIMITED, *SHAPE[1:], SHAPE[0])))
    for number, first in enumerate((z, z, time, time)):
        file.define("var", f"v{number}", file.NC_DOUBLE, 3, (ctypes.c_int * 3)(first, y, x))
    file.call("enddef")
    own = [FIELD[COLUMNS].copy() for _ in range(2)]
    file.move("put_vara_double_all", 0, COLUMNS, own[0])
    # The wait makes one view of both record variables, whose records alternate in the file.
    for variable, array in zip((2, 3), own):
        file.move("iput_vara_double", variable, COLUMNS, array, None)
    file.call("wait_all", file.NC_REQ_ALL, None, None)
    file.call("begin_indep_data")
    file.move("put_vara_double", 1, COLUMNS, own[0])
    file.call("close")


def pnetcdf_read():
    file = Pnetcdf("open", 0)
    for name, part in (("get_vara_double_all", COLUMNS), ("get_vara_double", ROWS)):
        for variable in range(4):
            found = numpy.zeros(FIELD[part].shape)
            file.move(name, variable, part, found)
            expect(found, FIELD[part])
        file.call("begin_indep_data")
    file.call("close")


def petsc_objects(mode, axis):
    """A viewer that uses MPI-IO; a vector on a grid, and our part of FIELD there; a plain one."""
    from petsc4py import PETSc

    viewer = PETSc.Viewer().createMPIIO("petsc.bin", mode, WORLD)
    grid = PETSc.DMDA().create(sizes=SHAPE[::-1], comm=WORLD,
                               proc_sizes=[WORLD.size if i == axis else 1 for i in (2, 1, 0)])
    part = tuple(slice(*ends) for ends in grid.getRanges()[::-1])
    return viewer, grid.createGlobalVec(), FIELD[part].ravel(), \
        PETSc.Vec().createMPI(FIELD.size, comm=WORLD)


def petsc_write():
    viewer, on_grid, own, plain = petsc_objects("w", 2)
    on_grid.array[:] = own
    plain.array[:] = FIELD.ravel()[slice(*plain.getOwnershipRange())]
    # PETSc leaves the grid's view on the file, which would misplace whatever came next.
    viewer(plain)
    viewer(on_grid)
    viewer.destroy()


def petsc_read():
    viewer, on_grid, own, plain = petsc_objects("r", 1)
    expect(plain.load(viewer).array, FIELD.ravel()[slice(*plain.getOwnershipRange())])
    expect(on_grid.load(viewer).array, own)
    viewer.destroy()


def main(libmpi, ranks, package, action):
    # Ranks that did not find each other would each get the right answer alone.
    assert WORLD.size == int(ranks), f"there are {WORLD.size} ranks"
    globals()[f"{package}_{action}"]()
    loaded = set(re.findall(r"/.*/libmpi(?:ch)?\.so.*", Path("/proc/self/maps").read_text()))
    assert loaded == {os.path.realpath(libmpi)}, f"MPI is {loaded}"


if __name__ == "__main__":
    main(*sys.argv[1:])
