# SPDX-License-Identifier: MIT
"""Whole programs: the two MPI examples, and packaged applications."""
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import applications, charts, tables
from .commands import Failure, output_of
from .contenders import ROOT, Contender
from .laps import Figure, Job
from .part import Options, Part
from .results import Results

NR_RANKS = applications.NR_RANKS
VARIANTS = ("p2p", "fence", "passive")


def run_example(contender: Contender, program: Path, variant: str) -> Iterator[Figure]:
    output = output_of([*contender.launch(NR_RANKS), program, "--variant", variant], 30,
                       contender.environment)
    if match := re.search(r"([\d.]+) ms, +([\d.]+) ms exchanging, .*: correct$", output, re.M):
        yield f"{program.name} {variant}", "ms", float(match[1])
        yield f"{program.name} {variant}, exchanging", "ms", float(match[2])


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
    return [*found, *applications.jobs(contenders, results)]


def draw(results: Results) -> dict[str, str]:
    rows = {name: row for name, row in results.rows.items()
            if row.unit == "ms" and "exchanging" not in name}
    return {"programs": charts.grouped_bars(
        f"Whole programs on {NR_RANKS} ranks; shorter is better", rows, results)}


PART = Part("Whole programs", 3, 90, jobs, lambda options, results: tables.comparison(results),
            draw)
