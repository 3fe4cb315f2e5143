# SPDX-License-Identifier: MIT
"""The time from starting the launcher to its exit."""
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import charts, tables
from .commands import Failure, timed_output_of
from .contenders import ROOT, Contender
from .laps import Figure, Job
from .part import Options, Part
from .results import Results

JOB_SIZES = (2, 64)


def run(contender: Contender, program: Path, nr_ranks: int) -> Iterator[Figure]:
    output, seconds = timed_output_of([*contender.launch(nr_ranks), program], 20,
                                      contender.environment)
    if f"{nr_ranks} ranks" not in output.splitlines():
        raise Failure("the ranks did not all meet")
    yield f"{nr_ranks} ranks", "ms", seconds * 1e3


def jobs(options: Options, contenders: list[Contender], results: Results) -> list[Job]:
    programs = [contender.compile(ROOT / "bench/startup.c", options.programs)
                for contender in contenders]
    return [Job(f"{nr_ranks} ranks", contender.name, partial(run, contender, program, nr_ranks))
            for nr_ranks in JOB_SIZES for contender, program in zip(contenders, programs)]


def draw(results: Results) -> dict[str, str]:
    return {"startup": charts.grouped_bars("Start-up to exit; shorter is better", results.rows,
                                           results)}


PART = Part("Start-up to exit", 5, 45, jobs, lambda options, results: tables.comparison(results),
            draw)
