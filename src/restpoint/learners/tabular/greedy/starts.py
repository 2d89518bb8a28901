"""First values of Q for paths of the inclusion, as [start, player, state, action]."""

import numpy as np

from restpoint.core.arrays import Array
from restpoint.learners.tabular.greedy.system import GreedySystem
from restpoint.learners.tabular.greedy.trembling import TremblingGame

_JITTER = 0.01  # as a share of the stakes


def value_range(game: TremblingGame) -> tuple[Array, Array]:
    """[player]: the lowest and the highest Q that a policy can earn, less the game's levels."""
    model = game.model
    ends = model.middle + np.outer([-0.5, 0.5], np.maximum(model.payoff_range, model.stakes))
    if model.lasts_by_chance:
        ends = np.array([np.minimum(ends[0], 0), np.maximum(ends[1], 0)])
    low, high = ends / (1 - model.discount * (1 - model.mean_ending)) - game.levels
    return low, high


def scattered_q(game: TremblingGame, random: np.random.Generator, count: int) -> Array:
    """Every entry is drawn uniformly from the `value_range`."""
    low, high = (end[:, None, None] for end in value_range(game))
    return random.uniform(low, high, (count, *game.model.shape))


def jittered(game: TremblingGame, random: np.random.Generator, q: Array) -> Array:
    """Points close by, since a path that starts with the players alike keeps them so."""
    return q + _JITTER * game.model.stakes[:, None, None] * random.uniform(-1, 1, q.shape)


def own_q(system: GreedySystem, random: np.random.Generator, count: int) -> Array:
    """Points beside those from which the learners' runs start."""
    q = np.zeros((count, *system.played.shape))
    for i in system.game.learners:
        first, spread = system.learners[i].first_q(system.played, i)
        q[:, i] = first + spread * random.random(q[:, i].shape) - system.game.levels[i]
    return jittered(system.game, random, system.rows.in_every_state(q))
