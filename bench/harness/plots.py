# SPDX-License-Identifier: MIT
"""Line charts of the sweep."""
import math
from collections.abc import Callable
from dataclasses import dataclass

from . import charts, sizes, svg
from .dips import Curve
from .results import OURS, Results

# Smaller messages are drawn by their time, and larger ones by their rate.
SPLIT_BYTES = 4096
PEER_DASHES = ("", "5 4", "1 4")
PANEL_WIDTH = svg.WIDTH // 2
Lines = dict[str, dict[int, float]]  # by contender, then size


@dataclass
class Axis:
    ticks: Callable[[list[float]], list[float]]
    label: Callable[[float], str]
    logarithmic: bool
    baseline: float | None = None


def time_label(nanoseconds: float) -> str:
    for factor, unit in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")):
        if nanoseconds >= factor:
            return f"{nanoseconds / factor:g} {unit}"
    return f"{nanoseconds:g} ns"


TIME = Axis(svg.decade_ticks, time_label, logarithmic=True)
RATE = Axis(svg.linear_ticks, "{:g}".format, logarithmic=False, baseline=0)
LEAD = Axis(svg.doubling_ticks, charts.times, logarithmic=True, baseline=1)


@dataclass
class Panel:
    title: str
    axis: Axis
    lines: Lines


def stroke_of(contender: str, results: Results) -> str:
    stroke = f'stroke="{charts.colour_of(contender, results)}"'
    if contender == OURS:
        return f'{stroke} stroke-width="2.5"'
    peers = [name for name in results.versions if name != OURS]
    dashes = PEER_DASHES[peers.index(contender) % len(PEER_DASHES)]
    return f'{stroke} stroke-width="1.7"' + f' stroke-dasharray="{dashes}"' * bool(dashes)


def size_axis(drawing: svg.Drawing, all_sizes: list[int], left: float,
              y: svg.Scale) -> Callable[[int], float]:
    """Logarithmic, with 0 bytes where half a byte would be."""
    scale = svg.Scale(min(all_sizes) or 0.5, max(all_sizes) or 0.5, left + 50,
                      left + PANEL_WIDTH - 26, logarithmic=True)
    step = math.ceil(math.log2(scale.high / scale.low) / 6) or 1
    ticks = [1 << shift for shift in range(30, -1, -1)
             if scale.low <= 1 << shift <= scale.high][::step]
    for tick in ticks or all_sizes[:1]:
        at = scale(tick or 0.5)
        drawing.rule((at, y.start), (at, y.end))
        drawing.text((at, y.start + 15), sizes.name(tick), 'font-size="11"', "middle")
    return lambda size: scale(size or 0.5)


def draw_panel(drawing: svg.Drawing, panel: Panel, corner: svg.Point, height: int,
               results: Results) -> None:
    left, top = corner
    values = [value for line in panel.lines.values() for value in line.values()]
    ticks = panel.axis.ticks(values)
    y = svg.Scale(ticks[0], ticks[-1], top + height - 28, top + 24, panel.axis.logarithmic)
    x = size_axis(drawing, [size for line in panel.lines.values() for size in line], left, y)
    drawing.text((left + 50, top + 14), panel.title, 'font-weight="bold"')
    for tick in ticks:
        drawing.rule((left + 50, y(tick)), (left + PANEL_WIDTH - 26, y(tick)),
                     strong=tick == panel.axis.baseline)
        drawing.text((left + 45, y(tick) + 4), panel.axis.label(tick), 'font-size="11"', "end")
    for contender, line in reversed(panel.lines.items()):  # ours on top
        if line:
            drawing.line([(x(size), y(line[size])) for size in sorted(line)],
                         stroke_of(contender, results))


def draw_panels(drawing: svg.Drawing, panels: list[Panel], top: int, height: int,
                results: Results) -> str:
    panels = [panel for panel in panels if any(panel.lines.values())]
    for i, panel in enumerate(panels):
        draw_panel(drawing, panel, (i % 2 * PANEL_WIDTH, top + i // 2 * height), height, results)
    return charts.finish(drawing, top + (len(panels) + 1) // 2 * height, results)


def operation(name: str, curve: Curve, results: Results) -> str:
    drawing = svg.Drawing(f"{name} on {results.setting['ranks']} ranks")
    small: Lines = {}
    large: Lines = {}
    for i, contender in enumerate(results.contenders()):
        scores = {size: score for size, row in curve.items() if (score := row.score(contender))}
        small[contender] = {size: ns for size, ns in scores.items() if size <= SPLIT_BYTES}
        large[contender] = {size: size / ns for size, ns in scores.items() if size >= SPLIT_BYTES}
        drawing.line([(10 + 108 * i, 38), (34 + 108 * i, 38)], stroke_of(contender, results))
        drawing.text((40 + 108 * i, 42), contender)
    panels = [Panel("time; lower is better", TIME, small),
              Panel("GB/s; higher is better", RATE, large)]
    return draw_panels(drawing, panels, 50, 250, results)


def leads(curves: dict[str, Curve], results: Results) -> str:
    drawing = svg.Drawing("SoftMU's lead over the best peer at each size, on "
                          f"{results.setting['ranks']} ranks; above 1× is ahead")
    panels = [Panel(name, LEAD, {OURS: {size: lead for size, row in curve.items()
                                        if (lead := row.lead())}})
              for name, curve in curves.items()]
    return draw_panels(drawing, panels, 32, 160, results)
