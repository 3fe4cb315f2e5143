# SPDX-License-Identifier: MIT
"""Writes mpif.h, the sources of the modules, and the C behind them into a folder."""
import argparse
import sys
from pathlib import Path

from description import DescriptionError, read

from . import glue, modules
from .constants import constants_in
from .routines import routines_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path)
    parser.add_argument("header", type=Path, help="mpi.h, after `cc -E -dD`")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    try:
        routines = routines_of(read([options.description]))
        constants = constants_in(options.header.read_text())
        files = {
            "mpif.h": modules.include_file(routines, constants),
            "softmu_mpi_types.f90": modules.types_module(constants),
            "mpi.f90": modules.mpi_module(routines, constants),
            "mpi_f08.f90": modules.f08_module(routines, constants),
            "by_address.c": glue.by_address(routines),
            "by_descriptor.c": glue.by_descriptor(routines),
        }
    except DescriptionError as error:
        sys.exit(f"{options.description}: {error}")
    for name, lines in files.items():
        (options.folder / name).write_text("\n".join(lines) + "\n")


main()
