# SPDX-License-Identifier: MIT
"""Every size, for point to point and the main collectives."""
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import dips, plots, sizes, tables
from .commands import output_of
from .contenders import ROOT, Contender
from .laps import Figure, Job
from .part import Options, Part
from .results import OURS, Results

OPERATIONS = ["latency", "bandwidth", "allreduce", "bcast", "allgather", "alltoall", "reduce"]


def run(options: Options, contender: Contender, program: Path) -> Iterator[Figure]:
    nr_points = len(options.operations) * len(options.sizes)
    seconds = 60 + nr_points * options.round_microseconds // 100_000
    command = [*contender.launch(options.nr_ranks), program, str(options.round_microseconds),
               ",".join(options.operations), *map(str, options.sizes)]
    for words in map(str.split, output_of(command, seconds, contender.environment).splitlines()):
        if len(words) == 3 and words[0] in OPERATIONS:
            yield f"{words[0]} {words[1]}", "ns", float(words[2])


def jobs(options: Options, contenders: list[Contender], results: Results) -> list[Job]:
    results.setting["ranks"] = str(options.nr_ranks)
    results.by_median = True
    return [Job("sweep", contender.name, partial(
                run, options, contender,
                contender.compile(ROOT / "bench/sweep.c", options.programs)))
            for contender in contenders]


def curves(results: Results) -> dict[str, dips.Curve]:
    found: dict[str, dips.Curve] = {}
    for name, row in results.rows.items():
        operation, size = name.split()
        found.setdefault(operation, {})[int(size)] = row
    return found


def curve_table(curve: dips.Curve, names: list[str]) -> str:
    rows = []
    for size, row in curve.items():
        ours = row.score(OURS)
        rows.append([sizes.name(size), *tables.scores(row, names),
                     tables.number(size / ours if ours else None)])
    return tables.table(["size", *(f"{name}, ns" for name in names), "lead", f"{OURS}, GB/s"], rows)


def dip_cells(curve: dips.Curve, dip: dips.Dip) -> list[str]:
    return [" to ".join(map(sizes.name, sorted({dip.first, dip.last}))), sizes.name(dip.worst),
            dip.rival if isinstance(dip.rival, str) else f"{OURS} at {sizes.name(dip.rival)}",
            tables.ratio(dip.share), tables.ratio(dips.peers_share(curve, dip))]


def dip_table(options: Options, results: Results) -> str:
    rows = [[operation, *dip_cells(curve, dip)] for operation, curve in curves(results).items()
            for dip in (dips.falls(curve, options.dip_margin) +
                        dips.losses(curve, options.peer_margin))]
    if not rows:
        return "None."
    heads = ["operation", "sizes", "worst", "slower than", "share of that speed", "peers' share"]
    return tables.table(heads, rows, 4)


def report(options: Options, results: Results) -> str:
    sections = [f"### {operation}\n\n{curve_table(curve, results.contenders())}"
                for operation, curve in curves(results).items()]
    sections.append(f"### Dips\n\nMore than {options.dip_margin:.0%} below a smaller size, or "
                    f"{options.peer_margin:.0%} below a peer.\n\n{dip_table(options, results)}")
    return "\n\n".join(sections)


def draw(results: Results) -> dict[str, str]:
    drawn = {f"sweep-{operation}": plots.operation(operation, curve, results)
             for operation, curve in curves(results).items()}
    if any(row.lead() for row in results.rows.values()):
        drawn["sweep"] = plots.leads(curves(results), results)
    return drawn


PART = Part("Every size", 5, 130, jobs, report, draw)
