"""Which attractors the inclusion has, and which rest point each is at or about."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.stability import Stability
from restpoint.learners.tabular.greedy.attractors import Attractor, apart, attractors_from
from restpoint.learners.tabular.greedy.flows import most_steps, work_per_step
from restpoint.learners.tabular.greedy.points import Points, resting_q
from restpoint.learners.tabular.greedy.starts import jittered, own_q, scattered_q
from restpoint.learners.tabular.greedy.system import GreedySystem
from restpoint.learners.tabular.greedy.trembling import TremblingGame

_STARTS, _STARTS_WORK = (12, 48), 6e8  # the fewest and the most, and their operations
_MOST_TESTED, _TESTED_WORK = 16, 400  # sliding points, and fewer if a step takes more operations
_ABOUT = 0.4  # an attractor is about a sliding point if its shares of time differ by less


class Survey(NamedTuple):
    """Where paths lead. Positions are among the `attractors`."""

    attractors: list[Attractor]
    rest_points: Indexes  # [attractor]: the position of the point that it is at or about, or -1
    scattered: Indexes  # reached from uniformly drawn Q
    own: Indexes  # reached from beside the learners' own first Q
    tested: Indexes  # the positions of the sliding points from beside which a path came to an end


def full_survey(system: GreedySystem) -> Survey:
    shape, random = system.model.shape, np.random.default_rng(0)
    count = int(np.clip(_STARTS_WORK / (most_steps(shape) * work_per_step(shape)), *_STARTS))
    scattered = scattered_q(system.game, random, count - count // 3)
    return _survey(system, system.points, scattered, own_q(system, random, count // 3))


def brief_survey(system: GreedySystem, points: Points) -> Survey:
    """Short paths, only from beside the sliding `points`."""
    nothing = np.empty((0, *system.model.shape))
    return _survey(system, points, nothing, nothing)


def _survey(system: GreedySystem, points: Points, scattered: Array, own: Array) -> Survey:
    """Follows these starts, and others beside the first of the sliding `points`."""
    game, q = system.game, resting_q(system.game, points)[:, 0]
    most = _MOST_TESTED // (1 + work_per_step(game.model.shape) // _TESTED_WORK)
    tested = np.flatnonzero(points.is_sliding)[:most]
    tested = tested.repeat(2 if len(tested) <= 2 else 1)
    starts = np.concatenate([scattered, own])
    beside = jittered(game, np.random.default_rng(1), q[tested])
    attractors, places = attractors_from(
        system.flow, system.recursion, starts, beside, not len(own)
    )
    from_scattered, from_own, from_beside = np.split(places, [len(scattered), len(starts)])
    has_ended = np.array([attractors[k].kind != "unresolved" for k in from_beside], dtype=bool)
    shares = system.shares(points)
    positions = np.array(
        [_point_of(game, found, points, shares, q) for found in attractors], dtype=np.intp
    )
    return Survey(attractors, positions, from_scattered, from_own, np.unique(tested[has_ended]))


def _point_of(
    game: TremblingGame, attractor: Attractor, points: Points, shares: Array, q: Array
) -> int:
    """The nearest point by shares of time, and of several with equal shares the nearest by Q."""
    gaps = apart(game, shares, attractor.shares)
    is_near = points.is_sliding & (gaps < _ABOUT) if attractor.kind == "sliding" else gaps == 0
    if attractor.kind == "unresolved" or not is_near.any():
        return -1
    in_q = np.abs(q - attractor.q) * game.allowed / game.model.stakes[:, None, None]
    return int(np.lexsort([in_q.max(axis=(1, 2, 3)), gaps.round(6), ~is_near])[0])


def stability_of(points: Points, survey: Survey | None) -> NDArray[np.str_]:
    """[point]: a strict point attracts. A sliding one is stable if some path stays about it.

    It is unstable if a path from beside it ended elsewhere, and otherwise there is no verdict.
    """
    verdicts = np.where(points.is_sliding, Stability.SET_VALUED, Stability.STABLE)
    if survey:
        verdicts[survey.tested] = Stability.UNSTABLE
        verdicts[survey.rest_points[survey.rest_points >= 0]] = Stability.STABLE
    return verdicts
