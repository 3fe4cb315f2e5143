# SPDX-License-Identifier: MIT
"""What a part has measured, and the figure that stands for several laps."""
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "softmu"
RATES = ("M/s", "GB/s")


@dataclass
class Row:
    unit: str
    laps: dict[str, list[float]] = field(default_factory=dict)  # by contender
    by_median: bool = False

    def score(self, contender: str) -> float | None:
        """The median lap; or else the second-best, or the best of fewer than three.

        A shared machine's CPUs drift between near and far cores, which changes a figure up to
        fivefold. The second-best compares all at their best, if each had two laps on near cores.
        The median compares all on the cores that they had most often, whichever those were.
        """
        laps = sorted(self.laps.get(contender, []), reverse=self.unit in RATES)
        if not laps:
            return None
        return laps[(len(laps) - 1) // 2 if self.by_median else len(laps) > 2]

    def best_peer(self) -> tuple[float, str] | None:
        scores = [(score, name) for name in self.laps
                  if name != OURS and (score := self.score(name)) is not None]
        return (max if self.unit in RATES else min)(scores, default=None)

    def lead(self) -> float | None:
        """How many times better SoftMU is than the best peer."""
        ours, peer = self.score(OURS), self.best_peer()
        if not ours or not peer or not peer[0]:
            return None
        return ours / peer[0] if self.unit in RATES else peer[0] / ours


@dataclass
class Results:
    setting: dict[str, str] = field(default_factory=dict)  # the machine, the date, the method
    versions: dict[str, str] = field(default_factory=dict)  # by contender
    rows: dict[str, Row] = field(default_factory=dict)
    failures: dict[str, list[str]] = field(default_factory=dict)  # by contender
    skipped: list[str] = field(default_factory=list)
    by_median: bool = False  # for the rows that are added

    def add(self, row: str, unit: str, contender: str, value: float) -> None:
        laps = self.rows.setdefault(row, Row(unit, by_median=self.by_median)).laps
        laps.setdefault(contender, []).append(value)

    def fail(self, contender: str, reason: str) -> None:
        self.failures.setdefault(contender, []).append(reason)

    def contenders(self) -> list[str]:
        """Those that have a figure."""
        return [name for name in self.versions
                if any(name in row.laps for row in self.rows.values())]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        fields = json.loads(path.read_text())
        fields["rows"] = {name: Row(**row) for name, row in fields["rows"].items()}
        return Results(**fields)
