"""How fast a stochastic approximation closes in on a stable rest point, and how it scatters there.

Near the point, the error follows e <- (I + A J) e + A M, where A holds the period's steps, J is the
Jacobian and the noise M has covariance G. So its covariance follows

    S <- (I + A J) S (I + A J)' + A G A.

Run from S = 0, that gives the covariance at a finite period. Holding the steps still gives the
asymptotic one, by a Lyapunov equation for each timescale (Konda and Tsitsiklis, 2004).
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Indexes

_PIECES, _LAST_PIECES = 6, 48  # of constant steps, between two of the periods asked for
_FIRST_ERROR = 0.3  # a uniform draw's standard deviation, as a share of its range


class Rates(NamedTuple):
    decay: float  # the error falls like period^-decay
    covariances: Array  # [time, entry, entry]
    asymptotic: Array  # [entry, entry], at the last time; NaN where the theory gives none
    steps_too_small: bool  # for the noise to set the rate, by the last time
    repels: bool  # at the last steps, being too large or too alike; covariances are then NaN


@dataclass(frozen=True)
class Linearised:
    jacobian: Array
    noise: Array
    steps: Callable[[float], Array]  # of each coordinate, in a period
    powers: Array  # [coordinate]: 0 for a constant step, and infinite for an exponential one
    ranges: Array  # [coordinate]: how far each can stray
    view: Array  # [entry, coordinate]: the derivative of what is reported

    def rates(self, times: Indexes) -> Rates:
        """`times` rise from 0."""
        asymptotic, decay, slowed = _asymptotic(
            *self._at(times[-1]), self.powers, self.view, times[-1]
        )
        covariances = np.full((len(times), len(self.view), len(self.view)), np.nan)
        # While the steps make the point repel, runs are far from it and the linear model is void.
        first = next((k + 1 for k in reversed(range(len(times))) if self._repels(times[k])), 0)
        if first >= len(times) - 1:
            return Rates(decay, covariances, asymptotic * np.nan, False, True)
        covariances[first:], remembered = self._propagate(times[first:])
        left = np.linalg.norm(self.view @ remembered * (_FIRST_ERROR * self.ranges))
        spread = max(np.sqrt(np.trace(covariances[-1])), 1e-6 * self.ranges.min())
        return Rates(decay, covariances, asymptotic, bool(slowed or left > spread), False)

    def _at(self, period: float) -> tuple[Array, Array]:
        """A J and A G A."""
        steps = self.steps(period)
        return steps[:, None] * self.jacobian, np.outer(steps, steps) * self.noise

    def _repels(self, period: float) -> bool:
        roots = np.linalg.eigvals(self._at(period)[0])
        return bool((2 * roots.real + np.abs(roots) ** 2 > 0).any())  # |1 + root| > 1

    def _propagate(self, times: Indexes) -> tuple[Array, Array]:
        """The covariances, and the derivative of the last error by the first."""
        remembered: Array = np.eye(len(self.noise))
        covariance: Array = np.zeros_like(self.noise)
        found = [covariance]
        for first, last in pairwise(times):
            pieces = _LAST_PIECES if last == times[-1] else _PIECES
            for before, after in pairwise(np.unique(np.linspace(first, last, pieces + 1).round())):
                drift, noise = self._at((before + 1 + after) / 2)
                move, added = _repeated(np.eye(len(drift)) + drift, noise, int(after - before))
                covariance, remembered = move @ covariance @ move.T + added, move @ remembered
            found.append(covariance)
        return self.view @ np.array(found) @ self.view.T, remembered


def _repeated(move: Array, added: Array, count: int) -> tuple[Array, Array]:
    """S -> move S move' + added, `count` times over, as one such map."""
    if count == 1:
        return move, added
    half, gained = _repeated(move, added, count // 2)
    whole, gained = half @ half, half @ gained @ half.T + gained
    return (move @ whole, move @ gained @ move.T + added) if count % 2 else (whole, gained)


def _asymptotic(
    drift: Array, noise: Array, powers: Array, view: Array, period: float
) -> tuple[Array, float, bool]:
    """The covariance, the rate of decay, and whether the drift is too weak for the usual rate."""
    from scipy.linalg import solve_continuous_lyapunov

    power, fast = powers.min(), powers == powers.min()
    slow, own = ~fast, drift[fast][:, fast]
    pull = -np.linalg.eigvals(own).real.max() * period
    if power > 1 or pull <= 0:
        return np.full((len(view), len(view)), np.nan), 0.0, True
    # Steps of k / period shrink as fast as the error does, which takes 1/2 from the pull.
    decay = power / 2 if noise[fast][:, fast].any() or not power else np.inf
    slowed = bool(power == 1 and pull <= 0.5)
    decay = min(decay, pull) if power == 1 else decay
    lagged = own + (power == 1) * np.eye(len(own)) / (2 * period)
    spread = (
        np.full_like(own, np.nan)
        if slowed
        else solve_continuous_lyapunov(lagged, -noise[fast][:, fast])
    )
    covariance = view[:, fast] @ spread @ view[:, fast].T
    if np.abs(view[:, fast]).max() < 1e-12:
        decay = np.inf
    if slow.any():
        follows = np.linalg.solve(own, drift[fast][:, slow])
        passed = np.eye(len(drift))[slow] - drift[slow][:, fast] @ np.linalg.solve(
            own, np.eye(len(drift))[fast]
        )
        reduced = drift[slow][:, slow] - drift[slow][:, fast] @ follows
        seen = view[:, slow] - view[:, fast] @ follows
        slower = _asymptotic(reduced, passed @ noise @ passed.T, powers[slow], seen, period)
        if np.abs(seen).max() >= 1e-12:
            return covariance + slower[0], min(float(decay), slower[1]), slowed or slower[2]
    return covariance, float(decay), slowed
