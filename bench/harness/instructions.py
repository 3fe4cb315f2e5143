# SPDX-License-Identifier: MIT
"""The instructions in one small send, with all that it calls, as callgrind counts them."""
import re
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import tables
from .commands import Failure, output_of
from .contenders import ROOT, Contender
from .laps import Figure, Job
from .part import Options, Part
from .results import OURS, Results

PROGRAMS = {"MPI_Isend": "count_mpi", "PAMI_Send_immediate": "count_pami"}
CALLGRIND = ["valgrind", "--quiet", "--tool=callgrind", "--zero-before=counted_windows",
             "--dump-after=counted_windows", "--compress-strings=no"]


def cost_of_calls(profile: str, caller: str, callee: str) -> tuple[int, int]:
    """Returns the number of calls, and their instructions. MPI_ and PMPI_ names are aliases."""
    nr_calls = nr_instructions = 0
    for function in re.split(r"^fn=", profile, flags=re.M):
        if function.startswith(f"{caller}\n"):
            for calls, cost in re.findall(rf"^cfn=P?{callee}(?:@.*)?\ncalls=(\d+) .*\n\S+ (\d+)",
                                          function, re.M):
                nr_calls += int(calls)
                nr_instructions += int(cost)
    return nr_calls, nr_instructions


def run(softmu: Contender, program: Path, function: str) -> Iterator[Figure]:
    dump = Path(f"{program}.rank0.1")  # rank 0's first
    dump.unlink(missing_ok=True)
    output = output_of([*softmu.launch(2), *CALLGRIND,
                        f"--callgrind-out-file={program}.rank%q{{PMI_RANK}}", program])
    if not dump.exists():
        raise Failure("callgrind left no profile")
    nr_calls, nr_instructions = cost_of_calls(dump.read_text(), "send_window", function)
    if f"{nr_calls} sends" not in output.splitlines():
        raise Failure(f"callgrind saw {nr_calls} calls, which is not how many were made")
    yield function, "instructions", nr_instructions / nr_calls


def jobs(options: Options, contenders: list[Contender], results: Results) -> list[Job]:
    results.versions = {each.name: each.version for each in contenders if each.name == OURS}
    if not shutil.which("valgrind"):
        results.skipped.append("valgrind is not installed")
        return []
    results.setting["counter"] = output_of(["valgrind", "--version"]).strip()
    return [Job(function, OURS, partial(
                run, each, each.compile(ROOT / f"bench/{name}.c", options.programs, ["-lpami"]),
                function))
            for function, name in PROGRAMS.items() for each in contenders if each.name == OURS]


PART = Part("Instructions in an 8-byte send", 1, 10, jobs,
            lambda options, results: tables.comparison(results))
