# SPDX-License-Identifier: MIT
"""The command line: runs the chosen parts, and writes their reports."""
import argparse
import math
import os
import signal
import time
from collections.abc import Callable, Collection
from pathlib import Path

from . import (contenders, files, floor, instructions, laps, machine, patterns, programs, race,
               sizes, startup, sweep, tables)
from .commands import Failure, say
from .part import Options
from .results import OURS, Results

PARTS = {"floor": floor.PART, "race": race.PART, "sweep": sweep.PART, "patterns": patterns.PART,
         "files": files.PART, "programs": programs.PART, "startup": startup.PART,
         "instructions": instructions.PART}


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(text.split(",")))
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return names
    return parse


def number_in(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"'{text}' is not a number from {least} to {most}")
        return int(text)
    return parse


def size_list(text: str) -> list[int]:
    try:
        return sizes.parse_list(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from error


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Times SoftMU beside other MPIs.",
                                     epilog="BUILD names the build folder, and PEERS the "
                                     "peers' prefixes. See Documentation/bench.md.")
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", type=names_from(PARTS),
        help=f"{', '.join(PARTS)} (default: all)")
    add("--laps", type=number_in(1, 1000), help="run so many laps, however long they take")
    add("--only", metavar="NAME,...", help="contenders, such as softmu,ompi-sm")
    add("--report", action="store_true", help="time nothing: report the last results again")
    add("--rows", metavar="NAME,...", type=names_from(race.TARGETS), default=list(race.TARGETS),
        help=f"of the race: {', '.join(race.TARGETS)}")
    add("--operations", metavar="NAME,...", type=names_from(sweep.OPERATIONS),
        default=sweep.OPERATIONS, help=f"of the sweep: {', '.join(sweep.OPERATIONS)}")
    add("--patterns", metavar="PREFIX,...", type=lambda text: text.split(","), default=[],
        help="the rows of the patterns that start so (default: all)")
    add("--sizes", type=size_list, default=sizes.ladder(0, sizes.LARGEST),
        help="of the sweep, such as 8,1k-64k (default: 0-64M)")
    add("--ranks", type=number_in(2, 4096), default=2,
        help="of the sweep, the patterns and the files (default: 2)")
    add("--round", metavar="MICROSECONDS", type=number_in(1, 10**7), default=2000,
        help="the length of a round of those (default: 2000)")
    add("--dip-margin", metavar="PERCENT", type=number_in(0, 99), default=15,
        help="how far a size may fall below a smaller one (default: 15)")
    add("--peer-margin", metavar="PERCENT", type=number_in(0, 99), default=5,
        help="how far a size may fall below a peer (default: 5)")
    return parser.parse_args()


def choose_contenders(build: Path, only: str | None) -> list[contenders.Contender]:
    if not (build / "bin/mpicc").exists():
        raise Failure(f"{build} has no MPI: run make first")
    prefixes = [Path(prefix).expanduser() for prefix in os.environ.get("PEERS", "").split()]
    found = {contender.name: contender for contender in contenders.find(build, prefixes)}
    wanted = list(found) if only is None else names_from(found)(only)
    return [contender for name, contender in found.items() if name in wanted]


def measure(name: str, options: Options, field: list[contenders.Contender],
            nr_laps: int | None) -> Results:
    part, start = PARTS[name], time.monotonic()
    results = Results(machine.describe(), {each.name: each.version for each in field})
    jobs = part.jobs(options, field, results)
    say(f"{name}: {', '.join(results.versions)}")
    seconds = math.inf if nr_laps else start + part.seconds - time.monotonic()
    results.setting["laps"] = str(laps.run_laps(jobs, results, nr_laps or part.nr_laps, seconds))
    results.setting["took"] = f"{time.monotonic() - start:.0f} s"
    return results


def write_report(name: str, options: Options, results: Results, folder: Path) -> None:
    part = PARTS[name]
    text = f"## {part.title}\n\n{part.report(options, results)}\n\n{tables.footnotes(results)}\n"
    (folder / f"{name}.md").write_text(text)
    for stale in folder.glob(f"{name}*.svg"):
        stale.unlink()
    for chart, svg in (part.charts(results) if results.rows else {}).items():
        (folder / f"{chart}.svg").write_text(svg)
    print(text, flush=True)


def run_parts(arguments: argparse.Namespace) -> bool:
    """Returns whether all of SoftMU's jobs ran, and gave right answers."""
    build = Path(os.environ.get("BUILD", contenders.ROOT / "build")).resolve()
    options = Options(build, arguments.rows, arguments.operations, arguments.sizes,
                      arguments.ranks, arguments.round, arguments.dip_margin / 100,
                      arguments.peer_margin / 100, arguments.patterns)
    field = [] if arguments.report else choose_contenders(build, arguments.only)
    folder, all_right = build / "bench", True
    for name in sum(arguments.parts, []) or PARTS:
        path = folder / f"{name}.json"
        if not arguments.report:
            folder.mkdir(exist_ok=True)
            measure(name, options, field, arguments.laps).save(path)
        elif not path.exists():
            say(f"{name} has not been run")
            all_right = False
            continue
        results = Results.load(path)
        write_report(name, options, results, folder)
        all_right &= OURS not in results.failures
    return all_right


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        return 0 if run_parts(parse_arguments()) else 1
    except (Failure, argparse.ArgumentTypeError) as failure:
        say(str(failure))
        return 2
    except KeyboardInterrupt:
        return 130
