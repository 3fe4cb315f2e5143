# SPDX-License-Identifier: MIT
"""The rows of yardstick.c, each with the lead over the best peer that we aim for."""
import os
from functools import partial
from pathlib import Path

from . import charts, tables
from .commands import Failure, output_of
from .contenders import ROOT, Contender
from .laps import Figure, Job, figures_in
from .part import Options, Part
from .results import Results

TARGETS = {
    "latency_8": 1.2, "latency_1k": 1.2, "latency_16k": 1.0, "rate_8": 2.0,
    "bandwidth_64k": 2.0, "bandwidth_4m": 2.0, "deep_match": 1.2, "strided": 1.2,
    "barrier": 1.3, "allreduce_8": 1.5, "allreduce_1m": 1.5, "bcast_1m": 1.0,
    "put_flush": 1.2, "fetch_add": 1.5, "fetch_add_own": 2.0, "crowded": 1.2, "threads": 4.0,
}
SPECIAL_RANKS = {"crowded": 4 * len(os.sched_getaffinity(0)), "threads": 1}


def run(contender: Contender, program: Path, nr_ranks: int, rows: list[str]) -> list[Figure]:
    output = output_of([*contender.launch(nr_ranks), program, *rows], 30, contender.environment)
    figures = [figure for figure in figures_in(output) if figure[0] in rows]
    if len(figures) != len(rows):
        raise Failure(f"it printed {len(figures)} of {len(rows)} rows")
    return figures


def jobs(options: Options, contenders: list[Contender], results: Results) -> list[Job]:
    programs = [contender.compile(ROOT / "bench/yardstick.c", options.programs)
                for contender in contenders]
    rows_by_ranks: dict[int, list[str]] = {}
    for row in options.rows:
        rows_by_ranks.setdefault(SPECIAL_RANKS.get(row, 2), []).append(row)
    return [Job(f"-n {nr_ranks}", contender.name, partial(run, contender, program, nr_ranks, rows))
            for nr_ranks, rows in rows_by_ranks.items()
            for contender, program in zip(contenders, programs)]


def verdict(results: Results) -> str:
    leads = {name: row.lead() for name, row in results.rows.items()}
    if not any(leads.values()):
        return "There is nothing to compare."
    short = [f"{name} {tables.ratio(lead)}" for name, lead in leads.items()
             if lead is None or lead < TARGETS[name]]
    return (f"{len(leads) - len(short)} of {len(leads)} rows on target" +
            (f"; short: {', '.join(short)}" if short else ""))


def report(options: Options, results: Results) -> str:
    names = results.contenders()
    rows = [[name, row.unit, *tables.scores(row, names), f"{TARGETS[name]:.1f}"]
            for name, row in results.rows.items()]
    return f"{tables.table(['row', 'unit', *names, 'lead', 'target'], rows, 2)}\n\n" \
           f"{verdict(results)}"


def draw(results: Results) -> dict[str, str]:
    if not any(row.lead() for row in results.rows.values()):
        return {}
    return {"race": charts.lead_bars("SoftMU's lead over the best peer in each row", results)}


PART = Part("The race", 7, 160, jobs, report, draw)
