# SPDX-License-Identifier: MIT
"""Has the contenders take turns at a part's jobs, lap after lap."""
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .commands import Failure, say
from .results import Results

Figure = tuple[str, str, float]  # row, unit, value


@dataclass
class Job:
    name: str
    contender: str
    run: Callable[[], Iterable[Figure]]


def figures_in(output: str) -> list[Figure]:
    """Reads the lines of "row value unit". A library may print others."""
    return [(row, unit, float(value))
            for row, value, unit in re.findall(r"^(\w+) +(\d+\.\d+) (\S+)$", output, re.M)]


def run_job(job: Job, results: Results) -> bool:
    try:
        figures = list(job.run())
        if not figures:
            raise Failure("it printed no figure")
    except Failure as failure:
        say(f"{job.contender}: {job.name}: {failure}")
        results.fail(job.contender, f"{job.name}: {failure}")
        return False
    for row, unit, value in figures:
        results.add(row, unit, job.contender, value)
    return True


def run_laps(jobs: list[Job], results: Results, nr_laps: int, seconds: float) -> int:
    """Starts no lap that would end after so many seconds. Returns the number of laps run.

    A job that has failed is not run again.
    """
    deadline = time.monotonic() + seconds
    for lap in range(1, nr_laps + 1):
        next_lap_seconds = 0.0
        for job in list(jobs):
            start = time.monotonic()
            if run_job(job, results):
                next_lap_seconds += time.monotonic() - start
            else:
                jobs = [other for other in jobs if other is not job]
        if not jobs or time.monotonic() + next_lap_seconds > deadline:
            return lap
    return nr_laps
