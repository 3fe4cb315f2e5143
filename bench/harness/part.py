# SPDX-License-Identifier: MIT
"""What every part of the benchmark is given, and what it must offer."""
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .contenders import Contender
from .laps import Job
from .results import Results


@dataclass
class Options:
    build: Path
    rows: list[str]
    operations: list[str]
    sizes: list[int]
    nr_ranks: int
    round_microseconds: int
    dip_margin: float
    peer_margin: float
    patterns: list[str]

    @property
    def programs(self) -> Path:
        return self.build / "bench/programs"


@dataclass
class Part:
    title: str
    nr_laps: int
    seconds: int  # its share of a default run
    jobs: Callable[[Options, list[Contender], Results], list[Job]]
    report: Callable[[Options, Results], str]
    charts: Callable[[Results], dict[str, str]] = lambda results: {}  # SVG, by name
