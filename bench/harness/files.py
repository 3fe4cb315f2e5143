# SPDX-License-Identifier: MIT
"""MPI-IO on a file in the temporary folder."""
import tempfile
from functools import partial
from pathlib import Path

from . import tables
from .commands import output_of
from .contenders import ROOT, Contender
from .laps import Figure, Job, figures_in
from .part import Options, Part
from .results import Results


def run(contender: Contender, program: Path, nr_ranks: int) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        return figures_in(output_of([*contender.launch(nr_ranks), program, Path(folder) / "data"],
                                    120, contender.environment))


def jobs(options: Options, contenders: list[Contender], results: Results) -> list[Job]:
    results.setting["ranks"] = str(options.nr_ranks)
    results.by_median = True
    return [Job("files", each.name,
                partial(run, each, each.compile(ROOT / "bench/files.c", options.programs),
                        options.nr_ranks))
            for each in contenders]


PART = Part("Files", 5, 60, jobs, lambda options, results: tables.comparison(results))
