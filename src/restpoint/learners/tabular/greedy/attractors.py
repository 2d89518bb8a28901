"""Where paths of the inclusion end: at a strict point, or wandering about ties for ever.

Paths are followed by Euler's method, and those that do not rest are sorted into groups. The
inclusion leaves open how a path moves along several ties at once, and the learners' own noise
decides that. So a few paths of each group go on by the learners' own recursion with a small step,
which gives the attractor's time averages. They depend a little on that step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.learners.tabular.greedy.flows import LONGEST, Ending, Flow
from restpoint.learners.tabular.greedy.recursion import LARGEST_STEP, Recursion
from restpoint.learners.tabular.greedy.trembling import TremblingGame

_PERIODS = 30_000_000  # of the recursion, over all paths
_LEAST_PERIODS, _MOST_PERIODS = 2_000_000, 6_000_000  # on one path
_REFINED = 6  # paths of one group
_ALIKE, _ROUGHLY_ALIKE = 0.1, 0.35  # the most by which two paths' shares of time differ
_LEAST_SAMPLES = 8
# Q has no trend if the means of two halves differ by less than either of these: a share of the
# stakes, or so many standard deviations. A straight line's differ by 1.7 of those.
_STEADY, _TREND = 0.05, 1.4
_NOISY = 4  # the recursion's noise allows at least so many times that share


class Attractor(NamedTuple):
    """The endings of some paths that went to one place."""

    kind: str  # "strict", "sliding", or "unresolved" if they were still on their way
    endings: list[Ending]

    @property
    def regimes(self) -> Indexes:
        return np.concatenate([ending.regimes for ending in self.endings])

    @property
    def shares(self) -> Array:
        return np.mean([ending.shares for ending in self.endings], axis=0)

    @property
    def q(self) -> Array:
        return np.mean([ending.q.mean(axis=0) for ending in self.endings], axis=0)


def kind_of(game: TremblingGame, ending: Ending) -> str:
    """A path is sliding if it stays at ties, and Q has no trend over its last stretch."""
    if ending.rests:
        return "strict"
    if len(ending.q) < _LEAST_SAMPLES:
        return "unresolved"
    q, steady = ending.q / game.model.stakes[:, None, None], _STEADY
    if np.isfinite(ending.step):  # noise is larger, and can make learners change roles
        q, steady = (
            q[:, game.learners].mean(axis=1),
            steady * max(_NOISY, 1 / (1 - float(game.model.discount.max()))),
        )
    early, late = (half.mean(axis=0) for half in np.array_split(q, 2))
    allowed = np.maximum(steady, _TREND * q.std(axis=0))
    at_ties = ending.duration >= LONGEST or (ending.regimes != ending.regimes[0]).any()
    return "sliding" if at_ties and (np.abs(late - early) <= allowed).all() else "unresolved"


def apart(game: TremblingGame, shares: Array, others: Array) -> Array:
    """The largest difference between learners' shares of time, in the states that play visits."""
    counted = game.allowed & (game.speeds[:, None] * game.is_visited > 0)[..., None]
    return np.asarray((np.abs(shares - others) * counted).max(axis=(-3, -2, -1)))


def attractors_from(
    flow: Flow, recursion: Recursion, starts: Array, delicate: Array, is_brief: bool
) -> tuple[list[Attractor], Indexes]:
    """The attractors, and the position of the one reached from each of `starts` and `delicate`.

    The `delicate` starts lie in what may be small basins. If they are few, they are left to the
    recursion from the outset. If it `is_brief`, the recursion's paths are short.
    """
    game, are_few = flow.game, len(delicate) <= _REFINED
    endings = flow.endings([*starts] if are_few else [*starts, *delicate])
    groups, places = _grouped(game, endings, is_final=False)
    reach = _MOST_PERIODS * LARGEST_STEP  # a path that Euler's method took further is left as it is
    moving = [
        np.flatnonzero(places == k)
        for k, (kind, own) in enumerate(groups)
        if kind != "strict" and (own[0].duration < reach or game.model.state_count == 1)
    ]
    moving = sorted(moving, key=len, reverse=True)[: _PERIODS // _LEAST_PERIODS]
    most = min(_REFINED, _PERIODS // _LEAST_PERIODS // max(len(moving), 1))
    points = [endings[own].q[-1] for members in moving for own in members[:most]]
    points += [*delicate] if are_few else []
    periods = int(np.clip(_PERIODS / max(len(points), 1), _LEAST_PERIODS, _MOST_PERIODS))
    refined = iter(_refined(flow, recursion, points, _LEAST_PERIODS if is_brief else periods))
    for members in moving:
        fine = [next(refined) for _ in members[:most]]
        for k, member in enumerate(members):
            endings[member] = fine[k % len(fine)]
    return _grouped(game, [*endings, *refined], is_final=True)


def _refined(
    flow: Flow, recursion: Recursion, starts: list[Array], periods: int
) -> Iterator[Ending]:
    """A path that has stopped switching goes back to Euler's method, which can tell if it rests."""
    for q in recursion.late_paths(starts, periods):
        regimes = flow.regimes(q)
        if (regimes[len(q) // 2 :] == regimes[-1]).all() and (end := flow.endings(q[-1:])[0]).rests:
            yield end
        else:
            yield Ending(False, recursion.step, periods * LARGEST_STEP, q, regimes)


def _grouped(
    game: TremblingGame, endings: list[Ending], is_final: bool
) -> tuple[list[Attractor], Indexes]:
    """In the end all unresolved paths form one group. Before that they count as sliding."""
    groups: list[Attractor] = []
    places = []
    for ending in endings:
        kind = kind_of(game, ending) if is_final or ending.rests else "sliding"
        within = _ALIKE if is_final else _ROUGHLY_ALIKE
        reach = {"strict": 0, "sliding": within, "unresolved": 1}[kind]
        alike = (
            k
            for k, group in enumerate(groups)
            if group.kind == kind and apart(game, group.shares, ending.shares) <= reach
        )
        places.append(next(alike, len(groups)))
        if places[-1] == len(groups):
            groups.append(Attractor(kind, []))
        if ending not in groups[places[-1]].endings:
            groups[places[-1]].endings.append(ending)
    return groups, np.array(places, dtype=np.intp)


def nearest_attractor(game: TremblingGame, attractors: list[Attractor], shares: Array) -> Indexes:
    """[batch]: the position of the sliding attractor that these shares of time are like, or -1."""
    gaps = [
        apart(game, shares, own.shares) if own.kind == "sliding" else np.ones(len(shares))
        for own in attractors
    ]
    return np.argmin([np.full(len(shares), _ROUGHLY_ALIKE), *gaps], axis=0) - 1
