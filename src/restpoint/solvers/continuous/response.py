"""A player's global best response in some model, and its derivatives with respect to the policy.

At an interior best action a(s), Q_a = 0. So for a coordinate x of the policy profile,

    da/dx = -Q_ax / Q_aa,    and by the envelope theorem    (I - discount P) dV/dx = Q_x at fixed V.

Axes: b batch, s and t state, j player, o outcome (the payoff, then the chance of each next state).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from restpoint.core.arrays import Array, Mask, Record

_FLAT = 1e-7  # a Newton step shorter than this share of the interval counts as Q_a = 0


class Local(NamedTuple):
    """A model's outcome at one own action per state, and its derivatives."""

    outcome: Array  # [b, s, o]
    slope: Array  # [b, s, o], in the own action
    curvature: Array  # [b, s, o]
    by_policy: Array  # [b, s, j, o], in player j's policy for the same state
    slope_by_policy: Array  # [b, s, j, o]


@dataclass(frozen=True)
class Response:
    plans: Record  # [b], after the planner has run
    local: Callable[[Array], Local]

    @property
    def best(self) -> Array:
        return self.plans["best"]

    @property
    def gap(self) -> Array:
        return self.plans["gap"]

    @cached_property
    def curvature(self) -> Array:
        """[b, s]: Q_aa at the best action."""
        return self._worth(self._at_best.curvature)

    @cached_property
    def on_bound(self) -> Mask:
        lower, upper = self.plans["lower"][:, None], self.plans["upper"][:, None]
        return (self.best == lower) | (self.best == upper)

    def best_derivative(self) -> Array:
        """[b, s, j, t]; NaN at a kink of Q, and on a bound that only just binds."""
        at = self._at_best
        span = (self.plans["upper"] - self.plans["lower"])[:, None]
        stationary = np.abs(self._worth(at.slope)) <= _FLAT * span * np.abs(self.curvature)
        with np.errstate(all="ignore"):
            pull = self._change(at.slope, at.slope_by_policy) / -self.curvature[..., None, None]
        pull[self.on_bound & ~stationary] = 0.0
        pull[self.on_bound == stationary] = np.nan
        return pull

    def gap_derivative(self) -> Array:
        """[b, s, j, t]: the derivative of the gap by player j's action in state t."""
        best, other = self._at_best, self.local(self.plans["other"])
        with np.errstate(all="ignore"):
            return self._change(best.outcome - other.outcome, best.by_policy - other.by_policy)

    @cached_property
    def _at_best(self) -> Local:
        return self.local(self.best)

    def _worth(self, outcome: Array) -> Array:
        """Contract the last axis: the payoff, plus the discounted value of what follows."""
        return outcome[..., 0] + np.einsum("b...t,bt->b...", outcome[..., 1:], self.plans["onward"])

    @cached_property
    def _onward_derivative(self) -> Array:
        """[b, s, j, t]: the derivative of discount x V(s)."""
        at, discount = self._at_best, self.plans["discount"][:, None, None]
        visits = np.linalg.inv(np.eye(self.best.shape[1]) - discount * at.outcome[..., 1:])
        return np.einsum("bst,btj->bsjt", discount * visits, self._worth(at.by_policy))

    def _change(self, outcome: Array, by_policy: Array) -> Array:
        """[b, s, j, t]: the derivative of `_worth(outcome)`, directly and through the values."""
        change = np.einsum("bsu,bujt->bsjt", outcome[..., 1:], self._onward_derivative)
        np.einsum("bsjs->bsj", change)[...] += self._worth(by_policy)
        return change


class Reply(Protocol):
    """What a field needs of a response."""

    @property
    def best(self) -> Array: ...

    @property
    def gap(self) -> Array: ...

    def best_derivative(self) -> Array: ...

    def gap_derivative(self) -> Array: ...


class Responder(Protocol):
    """What one player aims at, given everyone's policy."""

    def __call__(self, policy: Array, pivot: Array) -> Reply:
        """`policy` is [b, j, s]. `pivot` is [b, s], and says on which side to look for a tie."""
