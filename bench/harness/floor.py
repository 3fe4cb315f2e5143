# SPDX-License-Identifier: MIT
"""What two cores can do with no library in the way."""
from . import tables
from .commands import output_of
from .contenders import ROOT, Contender, compile_program, count_cores
from .laps import Job, figures_in
from .part import Options, Part
from .results import Results

NAME = "hardware"


def jobs(options: Options, contenders: list[Contender], results: Results) -> list[Job]:
    results.versions = {NAME: "no library"}
    if count_cores() < 2:
        results.skipped.append("this needs two cores")
        return []
    program = compile_program(ROOT / "bench/floor.c", options.programs / NAME, [])
    return [Job("floor", NAME, lambda: figures_in(output_of([program], 30)))]


PART = Part("The floor", 3, 15, jobs, lambda options, results: tables.comparison(results))
