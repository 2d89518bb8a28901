"""The stability of a rest point (Possnig, Definition 5), on one timescale or several."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.field import Field, confine, width
from restpoint.dynamics.newton import difference_jacobian
from restpoint.dynamics.sets import RestSet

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
    def single(cls, size: int) -> "Timescales":
        return cls(np.zeros(size, dtype=np.intp), np.ones(size))


def classify(
    field: Field, rest: RestSet, timescales: Timescales
) -> tuple[Stability, Spectrum | None]:
    """The verdict, and the eigenvalues behind it with the largest real part first."""
    jacobian = _jacobian(field, rest.point)
    if isinstance(jacobian, Stability):
        return jacobian, None
    return judge(spectrum(jacobian, timescales)[0], rest)


def judge(eigenvalues: Spectrum, rest: RestSet) -> tuple[Stability, Spectrum]:
    zero = _zero(eigenvalues)
    if eigenvalues[0].real > zero:
        return Stability.UNSTABLE, eigenvalues
    if eigenvalues[0].real < -zero and not rest.is_continuum:
        return Stability.STABLE, eigenvalues
    return Stability.NON_HYPERBOLIC, eigenvalues


def _zero(eigenvalues: Spectrum) -> float:
    """Beside very large eigenvalues, rounding hides more than usual."""
    return max(_ZERO, 1e-13 * float(np.abs(eigenvalues).max()))


def spectrum(jacobian: Array, timescales: Timescales) -> tuple[Spectrum, int]:
    """The eigenvalues of the slowest ODE, in which faster coordinates sit at their rest point.

    If some faster level is not attracted to this point, no slower ODE passes through it, and
    the eigenvalues are that level's. The level is returned with them.
    """
    levels = timescales.levels
    jacobian = timescales.weights[:, None] * jacobian
    while True:
        fast = levels == levels.max()
        slow = ~fast
        block = jacobian[fast][:, fast]
        eigenvalues = np.sort_complex(np.linalg.eigvals(block))[::-1]
        if fast.all() or eigenvalues[0].real >= -_zero(eigenvalues):
            return eigenvalues, int(levels.max())
        settling = np.linalg.solve(block, jacobian[fast][:, slow])
        jacobian = jacobian[slow][:, slow] - jacobian[slow][:, fast] @ settling
        levels = levels[slow]


def _jacobian(field: Field, point: Array) -> Array | Stability:
    """A Jacobian that the field is seen to follow around `point`, or why there is none."""
    equations = field.equations(point[None])
    if equations.set_valued[0]:
        return Stability.SET_VALUED
    scale = width(field)
    directions = np.random.default_rng(0).uniform(-1, 1, (4, len(point)))
    directions = np.concatenate([directions, -directions]) * scale
    moves = np.array([confine(field, point + radius * directions) - point for radius in _RADII])
    nearby = field.drift(point + moves.reshape(-1, len(point))).reshape(moves.shape)
    changes = nearby - equations.residual

    def fits(jacobian: Array) -> bool:
        misfit = np.abs((changes - moves @ jacobian.T) / scale).max(axis=(1, 2))
        return bool((misfit < 0.01 * (_RADII + np.abs(changes / scale).max(axis=(1, 2)))).any())

    if fits(equations.jacobian[0]):
        return equations.jacobian[0]
    if np.abs(changes[-1] / scale).max() > _JUMP:
        return Stability.SET_VALUED
    differenced = difference_jacobian(field, point[None])[0]
    return differenced if fits(differenced) else Stability.NOT_APPLICABLE
