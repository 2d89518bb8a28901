"""Damped Newton iterations from many starts at once. Sizes are shares of the box's width."""

import numpy as np

from restpoint.core.arrays import Array, Mask
from restpoint.dynamics.field import Equations, Field, confine, width

ROOT = 1e-8  # the largest residual of a root; iterations go on to rounding error where they can
_EXACT = 1e-14
_LONGEST_STEP = 0.5
_DAMPING = 1e-10  # directions flatter than this, such as along a continuum, get no step
_LARGEST_INVERSE = 1e6
_MAX_TRIALS = 80
_MAX_RETREATS = 4
_NUDGE = 1e-7
_BATCH_ENTRIES = 4_000_000  # of Jacobians


def find_roots(field: Field, starts: Array) -> tuple[Array, Mask]:
    """Where each start ends, and whether that is a root. A stall is not."""
    if len(starts) > 1 and starts.size * starts.shape[1] > _BATCH_ENTRIES:
        halves = (find_roots(field, half) for half in np.array_split(starts, 2))
        ends, found = map(np.concatenate, zip(*halves, strict=True))
        return ends, found
    points = confine(field, starts)
    size = np.full(len(points), np.inf)
    step = np.zeros_like(points)
    retreats = np.zeros(len(points), dtype=int)
    active = np.arange(len(points))
    for _ in range(_MAX_TRIALS):
        if not active.size:
            break
        trials = confine(field, points[active] + step[active] * width(field))
        residual, jacobian, _ = unit_equations(field, trials)
        trial_size = np.linalg.norm(residual, axis=1)
        better = trial_size < 0.99 * size[active]
        moved, stuck = active[better], active[~better]
        points[moved], size[moved], retreats[moved] = trials[better], trial_size[better], 0
        step[moved] = _newton_step(residual[better], jacobian[better])
        step[stuck] /= 3
        retreats[stuck] += np.where(size[stuck] < ROOT, _MAX_RETREATS + 1, 1)
        active = active[(size[active] > _EXACT) & (retreats[active] <= _MAX_RETREATS)]
    return points, size < ROOT


def unit_equations(field: Field, points: Array) -> Equations:
    """The equations on the unit box, with unknown Jacobians filled in by differences."""
    residual, jacobian, set_valued = field.equations(points)
    scale = width(field)
    unknown = ~np.isfinite(jacobian).all(axis=(1, 2))
    if unknown.any():
        jacobian[unknown] = np.nan_to_num(difference_jacobian(field, points[unknown]))
    return Equations(residual / scale, jacobian * scale / scale[:, None], set_valued)


def difference_jacobian(field: Field, points: Array) -> Array:
    """One-sided differences, taken toward the middle of the box."""
    count, size = points.shape
    nudges = np.where(2 * points < field.lower + field.upper, _NUDGE, -_NUDGE) * width(field)
    nearby = points[:, None] + nudges[:, None] * np.eye(size + 1, size, k=-1)
    residual = field.equations(nearby.reshape(-1, size)).residual.reshape(count, size + 1, size)
    return np.swapaxes(residual[:, 1:] - residual[:, :1], 1, 2) / nudges[:, None]


def solve_each(matrices: Array, sides: Array) -> Array:
    """Solves a batch of linear systems. A singular one gives NaN, and spoils no other."""
    try:
        return np.linalg.solve(matrices, sides)
    except np.linalg.LinAlgError:
        solved, regular = np.full(sides.shape, np.nan), np.linalg.slogdet(matrices).sign != 0
        solved[regular] = np.linalg.solve(matrices[regular], sides[regular])
        return solved


def _newton_step(residual: Array, jacobian: Array) -> Array:
    # Elimination is much faster than an SVD. A second, arbitrary right side shows where the
    # Jacobian is too near singular for it.
    probe = np.broadcast_to(np.cos(np.arange(residual.shape[1]) ** 2), residual.shape)
    step, stretched = np.moveaxis(solve_each(jacobian, np.stack([-residual, probe], axis=2)), 2, 0)
    if (flat := ~(np.abs(stretched).max(axis=1) < _LARGEST_INVERSE)).any():
        left, singular, right = np.linalg.svd(jacobian[flat])
        along = (
            np.einsum("bij,bi->bj", left, residual[flat]) * singular / (singular**2 + _DAMPING**2)
        )
        step[flat] = -np.einsum("bji,bj->bi", right, along)
    return step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP)
