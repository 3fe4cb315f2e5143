# SPDX-License-Identifier: MIT
"""Patterns from applications, with every buffer written before it is sent and read afterwards."""
import statistics
from functools import partial
from pathlib import Path

from . import tables
from .commands import output_of
from .contenders import ROOT, Contender
from .laps import Figure, Job, figures_in
from .part import Options, Part
from .results import Results

FOLDER = ROOT / "bench/patterns"
LEVEL = 0.95
# These time a wait and not a whole turn, and their large leads would swamp the mean.
OVERLAP_PREFIX = "wait_"


def run(options: Options, contender: Contender, program: Path) -> list[Figure]:
    command = [*contender.launch(options.nr_ranks), program, str(options.round_microseconds),
               *options.patterns]
    seconds = 60 + options.round_microseconds // 500
    return figures_in(output_of(command, seconds, contender.environment))


def jobs(options: Options, contenders: list[Contender], results: Results) -> list[Job]:
    results.setting["ranks"] = str(options.nr_ranks)
    results.by_median = True
    main = FOLDER / "main.c"
    rest = ["-O3", *(str(source) for source in sorted(FOLDER.glob("*.c")) if source != main)]
    folder = options.programs / "patterns"
    return [Job("patterns", each.name,
                partial(run, options, each, each.compile(main, folder, rest)))
            for each in contenders]


def verdict(results: Results) -> str:
    leads = {name: lead for name, row in results.rows.items()
             if not name.startswith(OVERLAP_PREFIX) and (lead := row.lead())}
    if not leads:
        return "There is nothing to compare."
    behind = [f"{name} {tables.ratio(lead)}" for name, lead in leads.items() if lead < LEVEL]
    return (f"The geometric mean of {len(leads)} leads is "
            f"{tables.ratio(statistics.geometric_mean(leads.values()))}" +
            (f"; behind: {', '.join(behind)}" if behind else ""))


def report(options: Options, results: Results) -> str:
    return f"{tables.comparison(results)}\n\n{verdict(results)}"


PART = Part("Patterns", 9, 90, jobs, report)
