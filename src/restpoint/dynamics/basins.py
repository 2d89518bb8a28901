"""Which attractor each of many starting policies flows to.

Every path has its own step length, in the second-order pair of Shampine and Reichelt (1997). That
is explicit on one timescale and linearly implicit on several. A path has arrived once it has stayed
near an attractor for a while.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.core.cores import Progress, on_cores
from restpoint.dynamics.cycles import SAMPLES, Cycle
from restpoint.dynamics.field import confine, width
from restpoint.dynamics.newton import solve_each
from restpoint.dynamics.orbits import DURATION, Motion, resample
from restpoint.dynamics.rest_points import RestPoints
from restpoint.dynamics.stability import Stability

NEAR = 0.02  # as a share of the box, or a quarter of the way to any other rest point or cycle

_STAY = 2.0  # in the time that the slowest variable takes
_ERROR, _LEAST_ERROR = 0.03, 1e-4  # of a step: as a share of its move, plus one of the range
_SHORTEST = 0.01  # in the time that the fastest takes; shorter steps would stall along a jump
_MOST_STEPS = 4000
_STIFF = 30
_GAMMA = 1 / (2 + np.sqrt(2))
_CHUNK_ENTRIES = 200_000


@dataclass(frozen=True)
class Attractors:
    """Rest points are numbered from 1, and cycles after them. Those that repel catch no path."""

    found: RestPoints[Any]
    cycles: Sequence[Cycle]

    @property
    def stability(self) -> list[Stability]:
        return self.found.stability + [cycle.stability for cycle in self.cycles]

    @cached_property
    def _nearby(self) -> tuple[Any, Indexes, Array]:
        """A search tree of their members, each member's number, and each number's radius."""
        from scipy.spatial import KDTree

        parts = [rest.members for rest in self.found.sets]
        parts += [resample(cycle.loop, 10 * SAMPLES) for cycle in self.cycles]
        numbers = np.arange(1, len(parts) + 1).repeat([len(part) for part in parts])
        members = np.concatenate(parts) / width(self.found.field)
        radii = np.zeros(1 + len(parts))
        for number, stability in enumerate(self.stability, start=1):
            if stability != Stability.UNSTABLE:
                gaps = KDTree(members[numbers == number]).query(
                    members[numbers != number], p=np.inf
                )
                radii[number] = (gaps[0] / 4).min(initial=NEAR)
        return KDTree(members), np.append(numbers, 0), radii

    def near(self, policies: Array) -> Indexes:
        """The number of the attractor that each policy is near, or 0."""
        tree, numbers, radii = self._nearby
        gaps, members = tree.query(
            policies / width(self.found.field), p=np.inf, distance_upper_bound=NEAR
        )
        return np.where(gaps < radii[numbers[members]], numbers[members], 0)

    @property
    def slowest_rate(self) -> float:
        stable = (
            verdict for verdict in self.found.verdicts if verdict.stability == Stability.STABLE
        )
        return min((-flags.leading.real for flags in stable), default=np.inf)


def destinations(
    motion: Motion,
    attractors: Attractors,
    policies: Array,
    workers: int | None = None,
    progress: Progress = lambda done: None,
) -> Indexes:
    """The number of each policy's attractor, or 0 if it reached none."""
    if not (attractors.found.sets or attractors.cycles):
        return np.zeros(len(policies), dtype=int)
    attractors.near(policies[:1])  # before the threads would each build the tree
    most = int(np.clip(_CHUNK_ENTRIES // len(motion.speeds) ** (1 + _is_stiff(motion)), 1, 1024))
    chunks = np.array_split(policies, -(-len(policies) // most))
    return np.concatenate(on_cores(partial(_follow, motion, attractors), chunks, workers, progress))


def _is_stiff(motion: Motion) -> bool:
    return bool(motion.speeds.max() > _STIFF * motion.speeds.min())


def _follow(motion: Motion, attractors: Attractors, policies: Array) -> Indexes:
    unit, shortest = 1 / motion.speeds.min(), _SHORTEST / motion.speeds.max()
    duration = max(DURATION * float(unit), 15 / attractors.slowest_rate)
    points = motion.lift(policies).copy()
    slopes, steps = motion.drift(points), np.full(len(points), 10 * shortest)
    times, since = np.zeros((2, len(points)))
    near, arrived = np.zeros((2, len(points)), dtype=int)
    active = np.arange(len(points))
    for _ in range(_MOST_STEPS):
        onward, slope, excess = _step(motion, points[active], slopes[active], steps[active])
        usable = np.isfinite(onward + slope).all(axis=1)
        taken = usable & ((excess <= 1) | (steps[active] <= shortest))
        if (moved := active[taken]).size:
            points[moved], slopes[moved] = onward[taken], slope[taken]
            times[moved] += steps[moved]
            now = attractors.near(motion.policies(points[moved]))
            since[moved] = np.where(now == near[moved], since[moved], times[moved])
            near[moved] = now
            arrived[moved] = now * (times[moved] - since[moved] >= _STAY * unit)
        stuck = ~usable & (steps[active] <= shortest)
        change = np.clip(0.85 / np.sqrt(np.nan_to_num(excess, nan=100.0) + 1e-9), 0.25, 3)
        steps[active] = np.clip(steps[active] * change, shortest, _STAY * unit)
        active = active[(arrived[active] == 0) & (times[active] < duration) & ~stuck]
        if not active.size:
            break
    return arrived


def _step(motion: Motion, points: Array, slopes: Array, steps: Array) -> tuple[Array, Array, Array]:
    """The next points, the drift there, and the error over that allowed."""
    step, damp = steps[:, None], _damping(motion, points, slopes, steps)
    first = damp(slopes)
    middle = motion.drift(confine(motion, points + step * first / 2))
    second = damp(middle - first) + first
    onward = confine(motion, points + step * second)
    last = motion.drift(onward)
    third = damp(last - (6 + np.sqrt(2)) * (second - middle) - 2 * (first - slopes))
    error, move = (
        np.abs(step * change / motion.ranges).max(axis=1)
        for change in ((first - 2 * second + third) / 6, second)
    )
    return (
        onward,
        last,
        error
        / (_ERROR * np.minimum(move, 0.1) + _LEAST_ERROR * np.minimum(move / 0.01, 1) + 1e-12),
    )


def _damping(
    motion: Motion, points: Array, slopes: Array, steps: Array
) -> Callable[[Array], Array]:
    """Multiplies by the inverse of I - gamma x step x Jacobian; without stiffness, by 1."""
    if not _is_stiff(motion):
        return lambda vector: vector
    count, size = points.shape
    nudges = 1e-7 * motion.ranges
    nearby = motion.drift((points[:, None] + np.diag(nudges)).reshape(-1, size))
    jacobian = (nearby.reshape(count, size, size) - slopes[:, None]).swapaxes(1, 2) / nudges
    identity = np.broadcast_to(np.eye(size), jacobian.shape)
    inverse = solve_each(identity - _GAMMA * steps[:, None, None] * jacobian, identity)
    return lambda vector: np.einsum("bij,bj->bi", inverse, vector)
