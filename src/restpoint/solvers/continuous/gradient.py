"""A player's payoff gradient as a response, so that gradient learners share the others' field.

In each state the gradient is g = dQ/da at the player's own action, where Q is the payoff now plus
the discounted values that the current policies earn. Projected gradient play is taken as

    dx/dt = (clip(x + reach g) - x) / reach,

which is g itself except near a bound that g points at, and has the same rest points as the exact
projection. `reach` is short enough that a move of reach g never overshoots.

Axes: b batch, s and t state, j player, o outcome (the payoff, then the chance of each next state).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.continuous.model import ContinuousModel

# Gives [b, s, o] at policies [b, j, s], differentiated by these players' actions.
Outcomes = Callable[[Array, tuple[int, ...]], Array]


def plain_outcomes(model: ContinuousModel, player: int) -> Outcomes:
    def outcomes(policy: Array, by: tuple[int, ...]) -> Array:
        states = range(len(model.states))
        return np.stack([model.outcome(player, s, policy[..., s], by) for s in states], axis=1)

    return outcomes


@dataclass(frozen=True)
class Drift:
    """A response that is the policy plus a move, with no rival peak to jump to."""

    own: Array  # [b, s]
    move: Array  # [b, s]
    derivative: Callable[[], Array]  # of own + move, [b, s, j, t]; NaN to have it differenced

    @property
    def best(self) -> Array:
        return self.own + self.move

    @property
    def gap(self) -> Array:
        return np.full_like(self.own, np.inf)

    def best_derivative(self) -> Array:
        return self.derivative()

    def gap_derivative(self) -> Array:
        return np.zeros_like(self.derivative())


@dataclass(frozen=True)
class GradientResponder:
    model: ContinuousModel
    player: int
    outcomes: Outcomes

    @cached_property
    def reach(self) -> float:
        """Half the inverse of the gradient's typical steepness."""
        model = self.model
        inside = 0.9 * model.probes(64) + 0.1 * model.middle
        policies = model.in_every_state(inside)
        slopes = np.abs(self.jacobian(policies) * model.width[:, None]).sum(axis=(2, 3)).max(axis=1)
        steepness = np.nanquantile(slopes + np.abs(self.gradient(policies)).max(axis=1), 0.9)
        return 0.5 * model.width[self.player] / (steepness or 1.0)

    def __call__(self, policy: Array, pivot: Array) -> Drift:
        def derivative() -> Array:
            change = self.reach * self.jacobian(policy)
            change[:, :, self.player] += np.eye(policy.shape[2])
            return change

        far = 1e6 * self.model.width[self.player]
        move = np.nan_to_num(self.reach * self.gradient(policy), posinf=far, neginf=-far)
        return Drift(policy[:, self.player], move, derivative)

    def gradient(self, policy: Array) -> Array:
        """[b, s]: the derivative of the player's value by its own action."""
        return _worth(self.outcomes(policy, (self.player,)), self.future(policy)[0])

    @np.errstate(invalid="ignore")  # an infinite slope on a bound leaves it to differences
    def jacobian(self, policy: Array) -> Array:
        """[b, s, j, t]: the derivative of the gradient by player j's action in state t."""
        (onward, visits), me, players = self.future(policy), self.player, range(policy.shape[1])
        earned = np.stack([_worth(self.outcomes(policy, (j,)), onward) for j in players], axis=1)
        reached = self.outcomes(policy, (me,))[..., 1:] @ visits
        change = reached[:, :, None] * earned[:, None]
        for j in players:
            np.einsum("bss->bs", change[:, :, j])[...] += _worth(
                self.outcomes(policy, (me, j)), onward
            )
        return change

    def future(self, policy: Array) -> tuple[Array, Array]:
        """Discount times the values, [b, s], and times the discounted visits, [b, s, t]."""
        discount, outcome = self.model.discount[self.player], self.outcomes(policy, ())
        visits = discount * np.linalg.inv(np.eye(policy.shape[2]) - discount * outcome[..., 1:])
        return (visits @ outcome[..., :1])[..., 0], visits

    def q(self, policy: Array, actions: Array) -> Array:
        """[b, s]: the value of these own actions for one period, and of the policy after it."""
        changed = policy.copy()
        changed[:, self.player] = actions
        return _worth(self.outcomes(changed, ()), self.future(policy)[0])


def _worth(outcome: Array, onward: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return outcome[..., 0] + np.einsum("bst,bt->bs", outcome[..., 1:], onward)
