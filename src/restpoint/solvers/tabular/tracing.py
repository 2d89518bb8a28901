"""Equilibria by cooling: from a prior policy at a high temperature, down to the players' own.

The extra temperature pulls toward the prior. With a uniform prior and equal temperatures the path
is the principal branch of McKelvey and Palfrey's logit equilibria; other priors lead to other ends.
In a stochastic game every state's auxiliary game is traced on its own, and the values are then
brought up to date, because one path for all states would wind back at every state's folds.
"""

from dataclasses import dataclass, replace

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.homotopy import follow, settle
from restpoint.solvers.tabular.choice import TRACE, Choices
from restpoint.solvers.tabular.decisions import auxiliary_games
from restpoint.solvers.tabular.field import EquilibriumField

_COOLING = 10.0  # the extra softness is exp(-_COOLING s)
_HOT, _COLD = -0.3, 1.8
_MAX_UPDATES = 30
_MOST_RESTARTS = 8  # values that keep throwing some state off its path are going round in a circle
_SETTLED = 1e-4


@dataclass(frozen=True)
class _Stages:
    """Normal-form games side by side, each in the place of a state."""

    games: list[Array]
    choices: Choices
    log_prior: Array

    def __call__(self, points: Array, members: Indexes) -> tuple[Array, Array]:
        size = points.shape[1] - 1
        policy = points[:, :-1].reshape(len(points), len(self.games), -1).swapaxes(0, 1)
        extra = np.exp(-_COOLING * np.maximum(points[:, -1:], 2 * _HOT))
        games, log_prior = [game[members] for game in self.games], self.log_prior[:, members]
        choices = Choices(*(part[:, members] for part in vars(self.choices).values()))
        choices = replace(choices, softness=choices.softness + extra)
        following, chosen = choices.respond(games, policy, extra * log_prior)
        sensitivity = choices.sensitivity(chosen)
        warming = (log_prior - np.log(np.maximum(chosen, 1e-300)))[..., None]
        slope = -_COOLING * extra * (sensitivity @ warming)[..., 0]
        jacobian = choices.derivative(games, policy, sensitivity).reshape(-1, size, size) - np.eye(
            size
        )
        residual = (following - policy).swapaxes(0, 1).reshape(-1, size)
        return residual, np.concatenate(
            [jacobian, slope.swapaxes(0, 1).reshape(-1, size, 1)], axis=2
        )


def trace(field: EquilibriumField, priors: Array) -> Array:
    """[prior, coordinate]: points that are near a root of the field, unless the tracing failed."""
    model, (count, players, states, actions) = field.model, priors.shape
    choices = Choices(*(np.tile(part, (1, count, 1)) for part in vars(field.choices).values()))
    side_by_side = priors.swapaxes(0, 1).reshape(players, -1, actions)
    log_prior = np.log(np.maximum(side_by_side, 1e-6))
    hot = (choices.share * side_by_side + choices.given).swapaxes(0, 1).reshape(count * states, -1)
    hot = np.column_stack([hot, np.full(len(hot), _HOT)])
    points = hot.copy()
    worth, active = field.continuation(priors)[0], np.ones(count, dtype=bool)
    restarts = np.zeros(count, dtype=int)
    for update in range(_MAX_UPDATES):
        shape = (count, *model.payoffs.shape[1:])
        games = [
            np.broadcast_to(g, shape).reshape(-1, *shape[2:]) for g in auxiliary_games(model, worth)
        ]
        stages, lost = _Stages(games, choices, log_prior), np.flatnonzero(active.repeat(states))
        if update:
            points[lost], found = settle(stages, points[lost], lost)
            lost = lost[~found]
        if lost.size:
            points[lost] = follow(stages, hot[lost], lost, _COLD)
            points[lost, -1] = _COLD
            restarts[np.unique(lost // states)] += 1
        policy = points[:, :-1].reshape(count, states, players, -1).swapaxes(1, 2)
        policy = np.maximum(policy, TRACE) * model.allowed
        policy /= policy.sum(axis=-1, keepdims=True)
        change = field.continuation(policy)[0] - worth
        active = (np.abs(change) * model.discount[:, None] / model.stakes[:, None]).max(
            axis=(1, 2)
        ) > _SETTLED
        active &= restarts < _MOST_RESTARTS
        if not active.any():
            break
        # Whole steps are fastest, but can go round in a circle.
        worth = worth + change * min(1, 5 / (update + 1))
    return policy.reshape(count, -1)
