# SPDX-License-Identifier: MIT
"""Bar charts, and what every chart carries: its colours, and where its figures were taken."""
import textwrap

from . import svg, tables
from .results import OURS, Results, Row

OUR_COLOUR = "#2f81f7"
PEER_COLOURS = ("#d9730d", "#1a9e77", "#c65fb0", "#a08c1a", "#8b74e8")
BEHIND_COLOUR = PEER_COLOURS[0]
CAPTION_COLUMNS = 125


def colour_of(contender: str, results: Results) -> str:
    if contender == OURS:
        return OUR_COLOUR
    peers = [name for name in results.versions if name != OURS]
    return PEER_COLOURS[peers.index(contender) % len(PEER_COLOURS)]


def finish(drawing: svg.Drawing, top: float, results: Results) -> str:
    """Ends a chart with a caption, which starts at top."""
    setting = results.setting
    paragraphs = [
        "; ".join(f"{name}: {results.versions[name]}" for name in results.contenders()),
        "{machine}; {kernel}; {backing} backing; settings: {settings}; laps: {laps}; {date}"
        .format_map(setting),
    ]
    if results.failures:
        paragraphs.append(f"Left out: the jobs of {', '.join(results.failures)} that failed")
    for paragraph in paragraphs:
        for line in textwrap.wrap(paragraph, CAPTION_COLUMNS):
            top += 14
            drawing.text((8, top), line, 'font-size="10.5"')
    return drawing.finish(top + 8)


def times(factor: float) -> str:
    return f"{factor:g}×" if factor >= 1 else f"1/{1 / factor:g}×"


def lead_bars(title: str, results: Results) -> str:
    """A bar for each row that has a lead, to the right of 1 or to the left."""
    leads = {name: lead for name, row in results.rows.items() if (lead := row.lead())}
    drawing, top, pitch = svg.Drawing(title), 52, 21
    bottom = top + pitch * len(leads)
    ticks = svg.doubling_ticks(leads.values())
    x = svg.Scale(ticks[0], ticks[-1], 120, 440, logarithmic=True)
    for tick in ticks:
        drawing.rule((x(tick), top), (x(tick), bottom), strong=tick == 1)
        drawing.text((x(tick), top - 6), times(tick), anchor="middle")
    for at, head in ((505, "lead"), (610, OURS), (685, "best peer")):
        drawing.text((at, top - 6), head, 'font-weight="bold"', "end")
    for i, (name, lead) in enumerate(leads.items()):
        row, y = results.rows[name], top + pitch * i + 15
        score, peer = row.best_peer() or (None, "")
        drawing.bar(x(1), x(lead), y - 11, 13, OUR_COLOUR if lead >= 1 else BEHIND_COLOUR)
        for at, words in ((110, name), (505, f"{tables.ratio(lead)}×"),
                          (610, f"{tables.number(row.score(OURS))} {row.unit}"),
                          (685, tables.number(score))):
            drawing.text((at, y), words, anchor="end")
        drawing.text((693, y), peer)
    return finish(drawing, bottom + 8, results)


def grouped_bars(title: str, rows: dict[str, Row], results: Results) -> str:
    """A bar for each contender in each row. Each row has a scale of its own."""
    drawing, y = svg.Drawing(title), 38
    for name, row in rows.items():
        scores = {each: score for each in results.contenders() if (score := row.score(each))}
        x = svg.Scale(0, max(scores.values(), default=1), 210, svg.WIDTH - 90)
        drawing.text((8, y + 10), name, 'font-weight="bold"')
        for contender, score in scores.items():
            drawing.text((x(0) - 6, y + 10), contender, anchor="end")
            drawing.bar(x(0), x(score), y, 11, colour_of(contender, results))
            drawing.text((x(score) + 6, y + 10), f"{tables.number(score)} {row.unit}")
            y += 15
        y += 10
    return finish(drawing, y - 4, results)
