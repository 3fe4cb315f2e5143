# SPDX-License-Identifier: MIT
"""Markdown that also reads well in a terminal."""
from collections.abc import Sequence

from .results import Results, Row


def number(value: float | None) -> str:
    """At least three digits."""
    if value is None:
        return "-"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def table(heads: Sequence[str], rows: Sequence[Sequence[str]], nr_left: int = 1) -> str:
    """The first nr_left columns are flush left, and the others flush right."""
    widths = [max(3, *map(len, column)) for column in zip(heads, *rows, strict=True)]
    rule = ["-" * (width - 1) + ("-" if i < nr_left else ":") for i, width in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = (cell.ljust(width) if i < nr_left else cell.rjust(width)
                  for i, (cell, width) in enumerate(zip(cells, widths)))
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [heads, rule, *rows]))


def scores(row: Row, contenders: Sequence[str]) -> list[str]:
    return [*(number(row.score(name)) for name in contenders), ratio(row.lead())]


def comparison(results: Results) -> str:
    names = results.contenders()
    heads = ["row", "unit", *names] + ["lead"] * (len(names) > 1)
    return table(heads, [[name, row.unit, *scores(row, names)][:len(heads)]
                         for name, row in results.rows.items()], 2)


def footnotes(results: Results) -> str:
    return "\n".join([
        *(f"- **Failed:** {name}: {reason}"
          for name, reasons in results.failures.items() for reason in reasons),
        *(f"- **Skipped:** {reason}" for reason in results.skipped),
        *(f"- {name}: {text}" for name, text in (results.versions | results.setting).items()),
    ])
