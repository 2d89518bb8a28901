"""Limit cycles, with their periods and Floquet multipliers.

A path that nearly closes is closed by shooting: Newton's method on its start and its period. The
multipliers are the eigenvalues of the derivative of one turn by its start. One of them is 1, for a
shift along the cycle, and the cycle attracts if all the others lie inside the unit circle.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.field import confine, width
from restpoint.dynamics.orbits import Fate, Flows, Motion, integrate, resample
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.stability import Reading, Spectrum, Stability

SAMPLES = 200

_LARGEST = 60  # variables; each takes two more paths
_ERROR, _NUDGE, _CLOSED = 1e-9, 1e-5, 1e-5
_MOST_STEPS, _MOST_TURNS = 10_000, 8
_NEUTRAL = 1e-3  # a multiplier this near the unit circle gives no verdict
_SAME = 0.03  # as a share of the box, or of a small cycle's own reach
_MOST_DOUBTFUL = 2
_MOST_FOCI = 4


class Cycle(NamedTuple):
    loop: Array  # [sample, coordinate]: policies, evenly spaced along it
    period: float  # in the time of the slowest ODE
    multipliers: Spectrum  # the largest first; empty if shooting failed
    start: Array  # the variables at one point of it

    @property
    def stability(self) -> Stability:
        if not len(self.multipliers):
            return Stability.NOT_APPLICABLE
        others = np.delete(self.multipliers, np.abs(self.multipliers - 1).argmin())
        if (largest := np.abs(others).max(initial=0.0)) > 1 + _NEUTRAL:
            return Stability.UNSTABLE
        return Stability.STABLE if largest < 1 - _NEUTRAL else Stability.NON_HYPERBOLIC


def beside_foci(found: RestPoints[Any]) -> Array:
    """Policies near the rest points that paths spiral out of, where a small cycle may lie."""
    points = found.points[[*map(_is_focus, found.verdicts)]][:_MOST_FOCI]
    moves = np.random.default_rng(0).uniform(-0.02, 0.02, points.shape)
    return confine(found.field, points + moves * width(found.field))


def may_cycle(verdicts: Sequence[Reading]) -> bool:
    """Whether these rest points, all that a system has, suggest a cycle."""
    may_attract = (Stability.STABLE, Stability.SET_VALUED, Stability.NON_HYPERBOLIC)
    return any(map(_is_focus, verdicts)) or all(
        verdict.stability not in may_attract for verdict in verdicts
    )


def _is_focus(verdict: Reading) -> bool:
    return any(
        ((spectrum.real > 0) & (np.abs(spectrum.imag) > 1e-6)).any()
        for spectrum in verdict.by_level
    )


def find_cycles(motion: Motion, flows: Flows, scale: Array) -> list[Cycle]:
    """The distinct cycles that these paths approach. `scale` is the policies' range."""
    cycles: list[Cycle] = []
    doubtful = 0
    order = np.argsort([ending.fate != Fate.CYCLES for ending in flows.endings], kind="stable")
    for (fate, loop, turn), last in ((flows.endings[k], flows.last[k]) for k in order):
        if np.isnan(turn) or _is_on_one(loop[-1], cycles, scale):
            continue
        if (doubtful := doubtful + (fate != Fate.CYCLES)) > _MOST_DOUBTFUL:
            break
        cycle = None if flows.is_rough else shoot(motion, last, turn, scale)
        if fate == Fate.CYCLES and not cycle:
            cycle = Cycle(resample(loop, SAMPLES), turn, np.empty(0, complex), last)
        counts = cycle and (fate == Fate.CYCLES or cycle.stability == Stability.STABLE)
        if cycle and counts and not _is_on_one(cycle.loop[0], cycles, scale):
            cycles.append(cycle)
    return cycles


def shoot(motion: Motion, start: Array, period: float, scale: Array) -> Cycle | None:
    """The cycle that passes near `start` and has about this period, if there is one."""
    size, ranges = len(start), motion.ranges
    if size > _LARGEST:
        return None
    nudges = _NUDGE * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])

    def drift(unit: Array) -> Array:
        return motion.drift(unit * ranges) / ranges

    point, first_period = start / ranges, period
    for _ in range(_MOST_TURNS):
        times, paths = integrate(drift, point + nudges, period, _MOST_STEPS, _ERROR)
        loop = motion.policies(paths[:, 0] * ranges)
        if times[-1] < period or np.ptp(loop / scale, axis=0).max() < 1e-3:
            return None
        miss = paths[-1, 0] - point
        turn = (paths[-1, 1 : 1 + size] - paths[-1, 1 + size :]).T / (2 * _NUDGE)
        # The start may not slide along the cycle, or it would have no one answer.
        along = drift(paths[-1, :1])[0]
        system = np.block([[turn - np.eye(size), along[:, None]], [along, 0.0]])
        move = np.linalg.lstsq(system, np.append(-miss, 0.0), rcond=1e-5)[0]
        point, period = point + move[:-1], period + move[-1]
        if np.abs(miss).max() < _CLOSED:
            multipliers = np.linalg.eigvals(turn).astype(complex)
            multipliers = multipliers[np.argsort(-np.abs(multipliers), kind="stable")]
            sound = np.abs(multipliers - 1).min() < 10 * _NEUTRAL
            return Cycle(
                resample(loop, SAMPLES), period, multipliers[: size * sound], point * ranges
            )
        if not (np.abs(move[:-1]).max() < 1 and first_period / 2 < period < 2 * first_period):
            return None
    return None


def distances(points: Array, cycles: Sequence[Cycle], scale: Array | float = 1.0) -> Array:
    """[point, cycle]: in the coordinate that differs most. NaN for a point that is not finite."""
    from scipy.spatial import KDTree

    found, usable = np.full((len(points), len(cycles)), np.nan), np.isfinite(points).all(axis=1)
    for k, cycle in enumerate(cycles):
        tree = KDTree(resample(cycle.loop, 10 * SAMPLES) / scale)
        found[usable, k] = tree.query(points[usable] / scale, p=np.inf)[0]
    return found


def _is_on_one(point: Array, cycles: Sequence[Cycle], scale: Array) -> bool:
    reaches = np.array([np.ptp(cycle.loop / scale, axis=0).max() for cycle in cycles])
    return bool((distances(point[None], cycles, scale) < _SAME * np.minimum(3 * reaches, 1)).any())
