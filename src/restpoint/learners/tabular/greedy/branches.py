"""Rest points of the inclusion as a parameter moves, and the values at which each one ends.

A strict point keeps its policy until two values of Q meet. A sliding point can also end where a
share reaches 0 or 1, or in a fold with another. The parameter is a share of its range.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array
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


def carried(game: TremblingGame, points: Points, signs: Array) -> tuple[Points, Array]:
    """The points of this game that continue these, and their signs, with 0 for any that is gone.

    A sign is that of `settle`, or 1 for a strict point. One given as NaN may be either.
    """
    sliding, shares, found = points.is_sliding, points.shares.copy(), np.ones(len(points))
    if sliding.any():
        settled, found[sliding] = settle(game, points[sliding])
        shares[sliding] = settled.shares
    points = replace(points, shares=shares)
    for chosen in (sliding, ~sliding):
        found[chosen] *= margins(game, points[chosen]) > 0
    return points, found * (found != -signs)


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
    """Carries each seed on through the stations. Each branch gets only the end that this reaches."""
    branches: list[Branch] = []
    active: list[tuple[Branch, float]] = []  # each with its sign
    for share in stations:
        if active:
            last = Points.joined(branch.points[-1] for branch, _ in active)
            points, signs = carried(at(share), last, np.array([sign for _, sign in active]))
            for k, (branch, sign) in enumerate(active):
                place, point = (
                    (share, points[[k]])
                    if signs[k]
                    else last_place(at, branch.shares[-1], share, last[[k]], sign, is_precise)
                )
                branch.shares.append(place)
                branch.points.append(point)
                if place != share:
                    branch.ends.append(kind_of_end(at(place), point) if is_precise else "")
            active = [(branch, sign) for branch, sign in active if not branch.ends]
        if share in seeds:
            known = {branch.points[-1].keys()[0] for branch, _ in active}
            points, signs = carried(at(share), seeds[share], np.full(len(seeds[share]), np.nan))
            for k, key in enumerate(points.keys()):
                if signs[k] and key not in known:
                    known.add(key)
                    branches.append(Branch([share], [points[[k]]], []))
                    active.append((branches[-1], signs[k]))
    for branch, _ in active:
        branch.ends.append("range")
    return branches


def last_place(
    at: GameAt, inside: float, outside: float, point: Points, sign: float, is_precise: bool = True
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
    goal, precision = outside, _PRECISION if is_precise else abs(outside - inside) / 20
    while abs(outside - inside) > precision:
        onward, (found,) = carried(at(middle := (inside + outside) / 2), point, np.array([sign]))
        inside, outside, point = (middle, outside, onward) if found else (inside, middle, point)
    if outside == goal:  # then Newton's method may only have started too far away
        onward, (found,) = carried(at(goal), point, np.array([sign]))
        return (goal, onward) if found else (inside, point)
    return inside, point


def kind_of_end(game: TremblingGame, point: Points) -> str:
    shares = point.shares[0, game.learners]
    if not point.is_sliding[0] or margins(game, point)[0] < _AT_ZERO:
        return "meeting"
    return "support" if np.minimum(shares, 1 - shares).min() < _AT_ZERO else "fold"
