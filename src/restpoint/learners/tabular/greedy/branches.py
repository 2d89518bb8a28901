"""Rest points of the inclusion as a parameter moves, and the values at which each one ends.

A strict point keeps its policy until two values of Q meet. A sliding point can also end where a
share reaches 0 or 1, or in a fold with another. The parameter is a share of its range.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Mask
from restpoint.learners.tabular.greedy.points import Points, margins, settle
from restpoint.learners.tabular.greedy.trembling import TremblingGame

type GameAt = Callable[[float], TremblingGame]  # best cached

_PRECISION = 1e-7  # of an end, as a share of the range
_AT_ZERO = 1e-4  # a margin or a share that has all but vanished


class Branch(NamedTuple):
    shares: list[float]  # rising: its two ends, and the stations between them
    points: list[Points]  # one point for each
    ends: list[str]  # "range", "fold", "meeting" (of two values of Q) or "support"

    def point_at(self, share: float) -> Points:
        return self.points[self.shares.index(share)]


def carried(game: TremblingGame, points: Points) -> tuple[Points, Mask]:
    """The rest points of this game that continue these, and which of them exist."""
    sliding, shares, exists = points.is_sliding, points.shares.copy(), np.ones(len(points), bool)
    if sliding.any():
        settled, exists[sliding] = settle(game, points[sliding])
        shares[sliding] = settled.shares
    points = replace(points, shares=shares)
    for chosen in (sliding & exists, ~sliding):
        exists[chosen] = margins(game, points[chosen]) > 0
    return points, exists


def follow_branches(
    at: GameAt, stations: Sequence[float], seeds: Mapping[float, Points], is_precise: bool = True
) -> list[Branch]:
    """The branches through the `seeds`, which are given at some of the rising `stations`.

    Unless it `is_precise`, an end is placed only to within a small part of the way to a station.
    """
    rising = _sweep(at, stations, seeds, is_precise)
    branches = []
    for first in sorted({branch.shares[0] for branch in rising}):
        own = [branch for branch in rising if branch.shares[0] == first]
        starts = {first: Points.joined(branch.points[0] for branch in own)}
        falling = _sweep(
            at, [share for share in stations[::-1] if share <= first], starts, is_precise
        )
        for down, up in zip(falling, own, strict=True):
            shares, points = down.shares[:0:-1] + up.shares, down.points[:0:-1] + up.points
            branches.append(Branch(shares, points, down.ends + up.ends))
    return branches


def _sweep(
    at: GameAt, stations: Sequence[float], seeds: Mapping[float, Points], is_precise: bool
) -> list[Branch]:
    """Carries each seed on through the stations. A branch gets only the end that this reaches."""
    branches: list[Branch] = []
    for share in stations:
        if active := [branch for branch in branches if not branch.ends]:
            points, exists = carried(at(share), Points.joined(own.points[-1] for own in active))
            for k, branch in enumerate(active):
                place, point = share, points[[k]]
                if not exists[k]:
                    place, point = _last_place(
                        at, branch.shares[-1], share, branch.points[-1], is_precise
                    )
                branch.shares.append(place)
                branch.points.append(point)
                if place != share:
                    branch.ends.append(_kind_of_end(at(place), point) if is_precise else "")
        if share in seeds:
            known = {branch.points[-1].keys()[0] for branch in branches if not branch.ends}
            points, exists = carried(at(share), seeds[share])
            points = points[exists].distinct()
            new = [k for k, key in enumerate(points.keys()) if key not in known]
            branches += [Branch([share], [points[[k]]], []) for k in new]
    return [branch._replace(ends=branch.ends or ["range"]) for branch in branches]


def _last_place(
    at: GameAt, inside: float, outside: float, point: Points, is_precise: bool
) -> tuple[float, Points]:
    """How far a point lasts on the way from `inside` to `outside`, and the point there."""
    if not point.is_sliding[0]:
        from scipy.optimize import brentq

        def margin(share: float) -> float:
            return float(np.clip(margins(at(share), point)[0], -1e3, 1e3))

        if is_precise:
            return float(brentq(margin, inside, outside, xtol=_PRECISION / 100)), point
        here, there = margin(inside), margin(outside)
        return inside + (outside - inside) * min(here / (here - there), 0.999), point
    # Newton's method also fails from too far away, so a place that failed is tried again.
    step = outside - inside
    least = _PRECISION if is_precise else abs(step) / 20
    while inside != outside and abs(step := step / 2) > least:
        for _ in range(2):
            trial = outside if abs(outside - inside) <= abs(step) * 1.001 else inside + step
            onward, (exists,) = carried(at(trial), point)
            if not exists:
                break
            inside, point = trial, onward
        else:
            step *= 4
    return inside, point


def _kind_of_end(game: TremblingGame, point: Points) -> str:
    shares = point.shares[0, game.learners]
    if not point.is_sliding[0] or margins(game, point)[0] < _AT_ZERO:
        return "meeting"
    return "support" if np.minimum(shares, 1 - shares).min() < _AT_ZERO else "fold"
