# SPDX-License-Identifier: MIT
"""Finds the sizes at which SoftMU is slower than it should be."""
from dataclasses import dataclass
from itertools import groupby

from .results import OURS, Row

Curve = dict[int, Row]  # nanoseconds, by size


@dataclass
class Dip:
    """Neighbouring sizes with one fault. The other fields describe the worst of them."""
    first: int
    last: int
    worst: int
    share: float  # of the speed that it is compared with
    rival: int | str  # that speed's owner: a smaller size, or a peer


def merge(points: list[Dip | None]) -> list[Dip]:
    dips = []
    for _, group in groupby(points, key=bool):
        if run := [point for point in group if point]:
            worst = min(run, key=lambda point: point.share)
            dips.append(Dip(run[0].first, run[-1].last, worst.worst, worst.share, worst.rival))
    return dips


def falls(curve: Curve, margin: float) -> list[Dip]:
    """Sizes that move fewer bytes a second than some smaller size does."""
    points: list[Dip | None] = []
    peak_rate, peak_size = 0.0, 0
    for size in sorted(curve):
        if not (nanoseconds := curve[size].score(OURS)):
            continue
        rate = size / nanoseconds
        fallen = rate < peak_rate * (1 - margin)
        points.append(Dip(size, size, size, rate / peak_rate, peak_size) if fallen else None)
        peak_rate, peak_size = max((peak_rate, peak_size), (rate, size))
    return merge(points)


def losses(curve: Curve, margin: float) -> list[Dip]:
    """Sizes at which a peer is faster."""
    points: list[Dip | None] = []
    for size in sorted(curve):
        lead, peer = curve[size].lead(), curve[size].best_peer()
        if lead and peer:
            points.append(Dip(size, size, size, lead, peer[1]) if lead < 1 - margin else None)
    return merge(points)


def peers_share(curve: Curve, dip: Dip) -> float | None:
    """The best peers' fall between the same two sizes. If they fall as far, a cache is full."""
    if isinstance(dip.rival, str):
        return None
    low, peak = curve[dip.worst].best_peer(), curve[dip.rival].best_peer()
    return (dip.worst / low[0]) / (dip.rival / peak[0]) if low and peak else None
