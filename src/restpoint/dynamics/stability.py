"""The stability of a rest point (Possnig, Definition 5), on one timescale or several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.field import Field, confine, width
from restpoint.dynamics.newton import difference_jacobian

Spectrum = NDArray[np.complex128]

_ZERO = 1e-6  # a real part smaller than this in size is taken as zero
_RADII = (1e-5, 1e-7)  # at which the linearisation is tested, as shares of the box's width
_JUMP = 1e-3


class Stability(StrEnum):
    STABLE = "stable"
    UNSTABLE = "unstable"
    NON_HYPERBOLIC = "non-hyperbolic"
    SET_VALUED = "set-valued"
    NOT_APPLICABLE = "not-applicable"


@dataclass(frozen=True)
class Timescales:
    """How fast each coordinate moves. Level 0 is slowest; weights are speeds within a level."""

    levels: Indexes
    weights: Array

    @classmethod
    def single(cls, size: int) -> Timescales:
        return cls(np.zeros(size, dtype=np.intp), np.ones(size))


class Reading(NamedTuple):
    """The verdict on a rest point.

    The slowest ODE decides it. But if some faster level is not attracted to the point, no slower
    ODE passes through it, and that level decides.

    The eigenvalues of gradient learners grow with the units of payoff. So those in `by_level` are
    divided by their level's entry of `speeds`, and tolerances apply to these.
    """

    stability: Stability
    by_level: list[Spectrum]  # fastest first, and the largest real part first; may be empty
    eigenvalues: Spectrum  # of the level that decides
    level: int
    speeds: tuple[float, ...] = ()  # fastest level first: its largest weight

    @classmethod
    def of(
        cls, jacobian: Array | Stability, timescales: Timescales, is_continuum: bool = False
    ) -> Reading:
        if isinstance(jacobian, Stability):
            return cls(jacobian, [], np.empty(0, complex), 0)
        by_level, levels, speeds = zip(*_spectra(jacobian, timescales), strict=True)
        k = _deciding(by_level)
        if (leading := by_level[k][0].real) > zero(by_level[k]):
            stability = Stability.UNSTABLE
        elif leading < -zero(by_level[k]) and not is_continuum:
            stability = Stability.STABLE
        else:
            stability = Stability.NON_HYPERBOLIC
        return cls(stability, [*by_level], speeds[k] * by_level[k], levels[k], speeds)

    @property
    def leading(self) -> complex:
        return self.eigenvalues[0] if self.by_level else complex(np.nan, np.nan)

    @property
    def relative_leading(self) -> complex:
        """The leading eigenvalue, divided by the speed of its level."""
        return self.by_level[_deciding(self.by_level)][0] if self.by_level else self.leading


def _deciding(by_level: Sequence[Spectrum]) -> int:
    """The position of the first level that is not attracted, or else of the slowest."""
    return next(
        (k for k, spectrum in enumerate(by_level) if spectrum[0].real >= -zero(spectrum)), -1
    )


def zero(eigenvalues: Spectrum) -> float:
    """Beside very large eigenvalues, rounding hides more than usual."""
    return max(_ZERO, 1e-13 * float(np.abs(eigenvalues).max()))


def _spectra(jacobian: Array, timescales: Timescales) -> Iterator[tuple[Spectrum, int, float]]:
    """Each level's eigenvalues over its speed, with faster coordinates at their rest point."""
    levels = timescales.levels
    jacobian = timescales.weights[:, None] * jacobian
    while True:
        fast = levels == levels.max()
        slow = ~fast
        block = jacobian[fast][:, fast]
        speed = float(timescales.weights[timescales.levels == levels.max()].max())
        eigenvalues = np.sort_complex(np.linalg.eigvals(block))[::-1] / speed
        yield eigenvalues, int(levels.max()), speed
        if fast.all() or np.abs(eigenvalues).min() < 1e-13:
            return
        settling = np.linalg.solve(block, jacobian[fast][:, slow])
        jacobian = jacobian[slow][:, slow] - jacobian[slow][:, fast] @ settling
        levels = levels[slow]


def linearisations(field: Field, points: Array) -> list[Array | Stability]:
    """For each rest point, a Jacobian that the field is seen to follow, or why there is none."""
    if not len(points):
        return []
    residuals, jacobians, set_valued = field.equations(points)
    scale = width(field)
    # Both are [point, radius, direction, coordinate].
    moves = (
        confine(field, points[:, None, None] + _probes(len(scale)) * scale) - points[:, None, None]
    )
    nearby = field.drift((points[:, None, None] + moves).reshape(-1, len(scale)))
    changes = (nearby.reshape(moves.shape) - residuals[:, None, None]) / scale

    def fits(k: int, jacobian: Array) -> bool:
        misfit = np.abs(changes[k] - moves[k] @ jacobian.T / scale).max(axis=(1, 2))
        return bool((misfit < 0.01 * (_RADII + np.abs(changes[k]).max(axis=(1, 2)))).any())

    def linearisation(k: int) -> Array | Stability:
        if not set_valued[k] and fits(k, jacobians[k]):
            return jacobians[k]
        if set_valued[k] or np.abs(changes[k, -1]).max() > _JUMP:
            return Stability.SET_VALUED
        differenced = difference_jacobian(field, points[k : k + 1])[0]
        return differenced if fits(k, differenced) else Stability.NOT_APPLICABLE

    return [linearisation(k) for k in range(len(points))]


@cache
def _probes(size: int) -> Array:
    directions = np.random.default_rng(0).uniform(-1, 1, (4, size))
    return np.multiply.outer(_RADII, np.concatenate([directions, -directions]))
