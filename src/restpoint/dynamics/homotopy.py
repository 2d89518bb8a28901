"""Follows the roots of a batch of systems H(x, s) = 0 as s rises, around any folds.

Pseudo-arclength continuation (Allgower and Georg): a step along the tangent, then Newton's method
at right angles to it. Each member of the batch has its own step length.
"""

from collections.abc import Callable

import numpy as np

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.dynamics.newton import solve_each

# Takes [batch, (x, s)] and the members that those rows are. Gives H, and dH / d(x, s).
System = Callable[[Array, Indexes], tuple[Array, Array]]

_MAX_STEPS = 600
_CORRECTIONS = 5
_ON_PATH = 1e-8
_AIMED_MISS = 0.015  # how far the prediction should land from the path, in any coordinate
_SHORTEST = 1e-9


def settle(system: System, points: Array, members: Indexes) -> tuple[Array, Mask]:
    """Newton's method with s held, and whether it found a root."""
    held = np.zeros_like(points)
    held[:, -1] = 1
    points, _, found = _correct(system, points, held, members, 2 * _CORRECTIONS)
    return points, found


def follow(system: System, points: Array, members: Indexes, end: float) -> Array:
    """Where each path from a root near `points` first passes s = `end`, or where it stalled."""
    tangent = np.zeros_like(points)
    tangent[:, -1] = 1
    points, tangent, _ = _correct(system, points, tangent, members, 2 * _CORRECTIONS)
    length = np.full(len(points), 0.1)
    active = np.arange(len(points))
    for _ in range(_MAX_STEPS):
        guess = points[active] + length[active, None] * tangent[active]
        landed, onward, found = _correct(
            system, guess, tangent[active], members[active], _CORRECTIONS
        )
        miss = np.abs(landed - guess).max(axis=1)
        # A long correction or a sharp turn may have crossed to another path.
        found &= (miss < 3 * _AIMED_MISS) & ((onward * tangent[active]).sum(axis=1) > 0.85)
        points[active[found]], tangent[active[found]] = landed[found], onward[found]
        length[active] *= np.where(found, np.sqrt(_AIMED_MISS / (miss + _AIMED_MISS / 4)), 0.4)
        length[active] = np.minimum(length[active], 0.25)
        active = active[(points[active, -1] < end) & (length[active] > _SHORTEST)]
        if not active.size:
            break
    return points


def _correct(
    system: System, points: Array, tangent: Array, members: Indexes, most: int
) -> tuple[Array, Array, Mask]:
    """Points on the path, the tangents there, and whether each got there."""
    points, onward = points.copy(), tangent.copy()
    found = np.zeros(len(points), dtype=bool)
    active = np.arange(len(points))
    for _ in range(most):
        residual, jacobian = system(points[active], members[active])
        sides = np.zeros((len(active), points.shape[1], 2))
        sides[:, :-1, 0], sides[:, -1, 1] = -residual, 1
        solved = solve_each(np.concatenate([jacobian, tangent[active, None]], axis=1), sides)
        arrived = np.abs(residual).max(axis=1) < _ON_PATH
        going = ~arrived & (np.abs(solved[..., 0]).max(axis=1) < 1)
        direction = solved[arrived, :, 1]
        onward[active[arrived]] = direction / np.linalg.norm(direction, axis=1, keepdims=True)
        found[active[arrived]] = True
        points[active[going]] += solved[going, :, 0]
        active = active[going]
        if not active.size:
            break
    return points, onward, found
