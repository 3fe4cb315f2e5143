# SPDX-License-Identifier: MIT
"""Whole programs: the two MPI examples, and NWChem."""
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import charts, tables
from .commands import Failure, output_of, timed_output_of
from .contenders import ROOT, Contender
from .laps import Figure, Job
from .part import Options, Part
from .results import OURS, Results

NR_RANKS = 2
VARIANTS = ("p2p", "fence", "passive")
NWCHEM = "nwchem.mpich"
NWCHEM_ENVIRONMENT = {"NWCHEM_BASIS_LIBRARY": "/usr/share/nwchem/libraries/",
                      "OMP_NUM_THREADS": "1"}
WATER = ROOT / "selftests/apps/water.nw"
WATER_HARTREES = {"SCF": -76.02713412, "CCSD": -76.24365410}


def run_example(contender: Contender, program: Path, variant: str) -> Iterator[Figure]:
    output = output_of([*contender.launch(NR_RANKS), program, "--variant", variant], 30,
                       contender.environment)
    if match := re.search(r"([\d.]+) ms, +([\d.]+) ms exchanging, .*: correct$", output, re.M):
        yield f"{program.name} {variant}", "ms", float(match[1])
        yield f"{program.name} {variant}, exchanging", "ms", float(match[2])


def check_water(output: str) -> None:
    # Ranks that did not find each other would each get the right answer alone.
    if not re.search(rf"^ *nproc *= *{NR_RANKS}$", output, re.M):
        raise Failure(f"it did not run as one job of {NR_RANKS} ranks")
    for method, expected in WATER_HARTREES.items():
        found = re.findall(rf"Total {method} energy *[=:] *(-?\d+\.\d+)", output)
        if not found or abs(float(found[-1]) - expected) > 1e-8:
            raise Failure(f"the {method} energy is {found[-1] if found else 'missing'}, "
                          f"not {expected:.8f}")


def run_nwchem(contender: Contender) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(WATER, folder)
        command = contender.launch(NR_RANKS)
        if contender.name == OURS:
            command.append("--mpi")
        else:
            command += ["-genv", "LD_PRELOAD", contender.mpich_library()]
        output, seconds = timed_output_of([*command, NWCHEM, WATER.name], 60,
                                          contender.environment | NWCHEM_ENVIRONMENT, Path(folder))
    check_water(output)
    yield "nwchem water", "ms", seconds * 1e3


def jobs(options: Options, contenders: list[Contender], results: Results) -> list[Job]:
    results.setting["ranks"] = str(NR_RANKS)
    examples: dict[str, list[str]] = {"stencil": []}
    try:
        examples["fft"] = output_of(["pkg-config", "--cflags", "--libs", "fftw3"]).split()
    except Failure:
        results.skipped.append("fft: FFTW is not installed")
    found = []
    for example, libraries in examples.items():
        source = ROOT / f"Documentation/examples/{example}.c"
        programs = [each.compile(source, options.programs, libraries) for each in contenders]
        found += [Job(f"{example} {variant}", each.name, partial(run_example, each, built, variant))
                  for variant in VARIANTS for each, built in zip(contenders, programs)]
    if not shutil.which(NWCHEM):
        results.skipped.append(f"nwchem: {NWCHEM}, from Debian's nwchem-mpich, is not installed")
        return found
    return found + [Job("nwchem", each.name, partial(run_nwchem, each))
                    for each in contenders if each.has_mpich_abi]


def draw(results: Results) -> dict[str, str]:
    rows = {name: row for name, row in results.rows.items() if "exchanging" not in name}
    return {"programs": charts.grouped_bars(
        f"Whole programs on {NR_RANKS} ranks; shorter is better", rows, results)}


PART = Part("Whole programs", 3, 90, jobs, lambda options, results: tables.comparison(results),
            draw)
