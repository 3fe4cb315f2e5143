# SPDX-License-Identifier: MIT
"""Draws on a transparent ground, in colours that show on both white and black."""
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from html import escape

WIDTH = 760
GREY = "#777f89"
Point = tuple[float, float]


@dataclass
class Scale:
    """Maps the values from low to high on to the pixels from start to end."""
    low: float
    high: float
    start: float
    end: float
    logarithmic: bool = False

    def __call__(self, value: float) -> float:
        low, at, high = (math.log(each) if self.logarithmic else each
                         for each in (self.low, value, self.high))
        return self.start + (self.end - self.start) * ((at - low) / (high - low or 1))


def linear_ticks(values: Iterable[float]) -> list[float]:
    """At most six round numbers, which start at 0 and enclose the values."""
    high = max(values)
    decade = 10.0 ** math.floor(math.log10(high / 5))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor * 5 >= high)
    return [step * i for i in range(math.ceil(high / step) + 1)]


def decade_ticks(values: Collection[float]) -> list[float]:
    """Powers of ten that enclose the values."""
    return [10.0 ** power for power in range(math.floor(math.log10(min(values))),
                                             math.floor(math.log10(max(values))) + 2)]


def doubling_ticks(values: Iterable[float]) -> list[float]:
    """At most eight powers of two, which include 1 and enclose the values."""
    powers = [-0.5, 0.5, *map(math.log2, values)]
    step = math.ceil((max(powers) - min(powers)) / 6)
    return [2.0 ** (step * i)
            for i in range(math.floor(min(powers) / step), math.ceil(max(powers) / step) + 1)]


class Drawing:
    def __init__(self, title: str) -> None:
        self.title = title
        self.elements: list[str] = []
        self.text((8, 20), title, 'font-size="15" font-weight="bold"')

    def text(self, at: Point, words: str, style: str = "", anchor: str = "") -> None:
        style = f'{style} text-anchor="{anchor}"'.strip() if anchor else style
        self.elements.append(f'<text x="{at[0]:.0f}" y="{at[1]:.0f}"{" " * bool(style)}{style}>'
                             f"{escape(words, quote=False)}</text>")

    def line(self, points: Sequence[Point], style: str) -> None:
        path = " ".join(f"{x:.0f},{y:.1f}" for x, y in points)
        # With round caps, a lone point is a dot.
        self.elements.append(f'<path d="M{path}{"h0" * (len(points) == 1)}" fill="none" {style}/>')

    def rule(self, start: Point, end: Point, strong: bool = False) -> None:
        self.line([start, end], f'stroke="{GREY}"' + ' opacity=".3"' * (not strong))

    def bar(self, left: float, right: float, top: float, height: int, colour: str) -> None:
        self.elements.append(f'<rect x="{min(left, right):.0f}" y="{top:.0f}" height="{height}" '
                             f'width="{max(abs(right - left), 1):.0f}" fill="{colour}"/>')

    def finish(self, height: float) -> str:
        return "\n".join([
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height:.0f}" '
            f'viewBox="0 0 {WIDTH} {height:.0f}" font-family="sans-serif" font-size="12" '
            f'fill="{GREY}" stroke-linecap="round" stroke-linejoin="round">',
            f"<title>{escape(self.title)}</title>", *self.elements, "</svg>\n"])
