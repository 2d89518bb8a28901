"""The Lyapunov function of Leslie's slides, for the fast timescale of a zero-sum game.

In each state, with q the auxiliary games, pi = softmax(Q / t) and sigma the average of past pi,

    L = [ sum_i (pi_i . Q_i + t_i entropy(pi_i)) - lambda zeta ]_+  +  sum_i |Q_i - q_i(., sigma)|^2
    zeta = max |q_1 + q_2| + sum_i t_i log(number of i's actions)

Any lambda between 1 and 1 / discount will do; this takes 2 / (1 + discount). L = 0 says that each Q
is the payoff against a belief, and that the policies are within lambda zeta of solving the games.
"""

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.tabular.dense import DenseGame
from restpoint.solvers.tabular.decisions import auxiliary_games, own_payoffs


def lyapunov(
    model: DenseGame, q: Array | None, average: Array, worth: Array, temperature: Array
) -> Array:
    """[..., state]. `q` and `average` are [..., player, state, action]; the others lack the last.

    A fictitious player's Q is its payoff against `average`, which `q` = None stands for.
    """
    games = auxiliary_games(model, worth)
    believed = own_payoffs(games, average)
    q = believed if q is None else q
    highest = np.where(model.allowed, q, -np.inf).max(axis=-1)
    shortfall = np.where(model.allowed, q - highest[..., None], -np.inf)
    with np.errstate(over="ignore"):
        weights = np.exp(shortfall / np.maximum(temperature, 1e-300)[..., None])
    smoothed = highest + temperature * np.log(weights.sum(axis=-1))  # pi . Q + t entropy(pi)
    imbalance = np.abs(games[0] + games[1]).max(axis=(-1, -2))
    zeta = imbalance + (temperature * np.log(model.counts)).sum(axis=-2)
    excess = smoothed.sum(axis=-2) - 2 / (1 + model.discount[0]) * zeta
    return np.maximum(excess, 0) + (((q - believed) * model.allowed) ** 2).sum(axis=(-3, -1))
