# SPDX-License-Identifier: MIT
"""Programs that are packaged for both MPICH and Open MPI. SoftMU runs the build for MPICH."""
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .commands import Failure, timed_output_of
from .contenders import ROOT, Contender
from .laps import Figure, Job
from .results import OURS, Results

NR_RANKS = 2
ENVIRONMENT = {"NWCHEM_BASIS_LIBRARY": "/usr/share/nwchem/libraries/", "OMP_NUM_THREADS": "1",
               "OPENBLAS_NUM_THREADS": "1"}
WATER_HARTREES = {"SCF": -76.02713412, "CCSD": -76.24365410}
POISSON_NORM = 643.852316059


def check_water(output: str) -> None:
    # Ranks that did not find each other would each get the right answer alone.
    if not re.search(rf"^ *nproc *= *{NR_RANKS}$", output, re.M):
        raise Failure(f"it did not run as one job of {NR_RANKS} ranks")
    for method, expected in WATER_HARTREES.items():
        found = re.findall(rf"Total {method} energy *[=:] *(-?\d+\.\d+)", output)
        if not found or abs(float(found[-1]) - expected) > 1e-8:
            raise Failure(f"the {method} energy is {found[-1] if found else 'missing'}, "
                          f"not {expected:.8f}")


def read_nwchem(output: str, seconds: float) -> Iterator[Figure]:
    """Its own clock counts only tenths, so the figure includes starting and ending the job."""
    check_water(output)
    yield "nwchem water", "ms", seconds * 1e3


def read_lu(output: str, seconds: float) -> Iterator[Figure]:
    """The tester checks its own residuals. Its rates have more digits than its times."""
    tests = re.findall(r"^WALL(?: +\d+){5} +(\d+) +(\d+)(?: +[\d.]+){2} +([\d.]+) +(\w+)$", output,
                       re.M)
    if not tests or any(verdict != "PASSED" for *_, verdict in tests):
        raise Failure("not all of its tests have passed")
    for grid in sorted({(rows, columns) for rows, columns, *_ in tests}):
        yield f"scalapack lu {'x'.join(grid)}", "M/s", statistics.median(
            float(rate) for rows, columns, rate, _ in tests if (rows, columns) == grid)


def read_poisson(output: str, seconds: float) -> Iterator[Figure]:
    match = re.search(rf"^{NR_RANKS} ranks: norm ([\d.]+) in ([\d.]+) s$", output, re.M)
    if not match or abs(float(match[1]) - POISSON_NORM) > 1e-7:
        raise Failure(f"the norm is {match[1] if match else 'missing'}, not {POISSON_NORM}")
    yield "petsc cg", "ms", float(match[2]) * 1e3


def from_debian(pattern: str, contender: Contender, field: list[Contender]) -> list[str | Path]:
    """Such a build is linked with Debian's MPI, so a peer's library is put before that."""
    flavour = "mpich" if contender.has_mpich_abi else "openmpi"
    found = sorted(Path("/").glob(pattern.format(flavour)))
    if not found or contender.name == OURS:
        return [*found[:1]]
    return ["env", f"LD_PRELOAD={':'.join(map(str, contender.mpi_libraries()))}", found[0]]


def python_with_petsc(contender: Contender, field: list[Contender]) -> list[str | Path]:
    """That of a peer's prefix, such as a conda environment."""
    owners = [contender] if contender.name != OURS else [
        each for each in field if each.has_mpich_abi and each.name != OURS]
    return [*[folder.parent / "bin/python" for each in owners for folder in each.library_folders()
              if any(folder.glob("python*/site-packages/petsc4py"))][:1]]


@dataclass
class Application:
    name: str
    package: str
    find: Callable[[Contender, list[Contender]], list[str | Path]]  # its command, or nothing
    input: Path
    read: Callable[[str, float], Iterator[Figure]]


APPLICATIONS = [
    Application("nwchem", "Debian's nwchem-mpich or nwchem-openmpi",
                partial(from_debian, "usr/bin/nwchem.{}"), ROOT / "selftests/apps/water.nw",
                read_nwchem),
    Application("scalapack", "Debian's scalapack-mpi-test",
                partial(from_debian, "usr/lib/*/scalapack/{}-tests/xdlu"),
                ROOT / "bench/inputs/LU.dat", read_lu),
    Application("petsc", "petsc4py, in a peer's prefix", python_with_petsc,
                ROOT / "bench/inputs/poisson.py", read_poisson),
]


def run(application: Application, contender: Contender, command: list[str | Path]) -> list[Figure]:
    launch = contender.launch(NR_RANKS) + ["--mpi"] * (contender.name == OURS)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(application.input, folder)
        output, seconds = timed_output_of([*launch, *command, application.input.name], 60,
                                          contender.environment | ENVIRONMENT, Path(folder))
    return list(application.read(output, seconds))


def jobs(field: list[Contender], results: Results) -> Iterator[Job]:
    for application in APPLICATIONS:
        commands = [(each, application.find(each, field)) for each in field]
        if lacking := [each.name for each, command in commands if not command]:
            results.skipped.append(f"{application.name} on {', '.join(lacking)}: "
                                   f"{application.package} is not installed")
        yield from (Job(application.name, each.name, partial(run, application, each, command))
                    for each, command in commands if command)
