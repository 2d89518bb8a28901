"""The search for strict rest points, by enumeration if that is affordable."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Indexes
from restpoint.learners.tabular.greedy.points import Points, margins
from restpoint.learners.tabular.greedy.trembling import TremblingGame

_MOST_ENUMERATED = 4e8  # operations, of about states^2 (states + actions) for each policy
_SAMPLED = 2e7  # the same, for each round of best replies
_MOST_STARTS, _ROUNDS = 2000, 12
_BATCH_ENTRIES = 2_000_000


class Found(NamedTuple):
    points: Points
    complete: bool  # whether every candidate was tried
    tried: int


def strict_points(game: TremblingGame) -> Found:
    """The regimes in which each learner's policy is its only best reply to the others' play.

    A best reply leaves such a regime as it is, and makes many others equal.
    """
    *listed, last = sorted(game.learners, key=lambda i: policy_count(game, [i]))
    if policy_count(game, listed) * _work_per_policy(game) <= _MOST_ENUMERATED:
        regimes, repliers = every_regime(game, listed), [last, *listed]
        complete, tried = True, math.prod(game.options.ravel().tolist())
    else:
        regimes, repliers = _sampled_regimes(game), game.learners * _ROUNDS
        complete, tried = False, len(regimes)
    size = _BATCH_ENTRIES // game.moves[0, :, : game.model.shape[-1]].size + 1
    for player in repliers:
        regimes[:, player] = 0
        regimes = np.unique(regimes, axis=0) if player != repliers[0] or not complete else regimes
        for first in range(0, len(regimes), size):
            batch = regimes[first : first + size]
            batch[:, player] = game.best_reply(player, batch)
    points = Points.strict(np.unique(regimes, axis=0))
    return Found(points[margins(game, points) > 0], complete, tried)


def _work_per_policy(game: TremblingGame) -> int:
    _, states, actions = game.model.shape
    return states**2 * (states + actions) + 200


def policy_count(game: TremblingGame, players: list[int]) -> float:
    """The number of these players' joint policies, or a huge number if it would overflow."""
    return math.exp(min(np.log(game.options[players]).sum(), 600))


def every_regime(game: TremblingGame, players: list[int]) -> Indexes:
    """Every joint policy of these players. The others keep to their first actions."""
    options = np.ones_like(game.options)
    options[players] = game.options[players]
    place_values = np.cumprod([1, *options.ravel()])
    digits = np.arange(place_values[-1])[:, None] // place_values[:-1] % options.ravel()
    return digits.reshape(-1, *options.shape)


def _sampled_regimes(game: TremblingGame) -> Indexes:
    """Random policies, and those that random ones seldom lead to: constant and trigger policies."""
    random, (players, states, actions) = np.random.default_rng(0), game.model.shape
    count = int(np.clip(_SAMPLED / _work_per_policy(game), 20, _MOST_STARTS))
    drawn = random.integers(actions, size=(count, players, states))
    constant = constant_regimes(game)
    kept = np.einsum("kss->ks", game.chain_under(constant)) > 0.5  # states that each one stays in
    triggers = [
        np.where(kept[usual] | (kept[punishing] & forgives), constant[usual], constant[punishing])
        for usual, punishing, forgives in product(range(actions), range(actions), (False, True))
        if states > 1 and usual != punishing
    ]
    return np.concatenate(
        [constant, np.reshape(triggers, (-1, players, states)).astype(int), drawn % game.options]
    )


def constant_regimes(game: TremblingGame) -> Indexes:
    """For each position, the regime in which every learner always takes the action there."""
    return np.minimum(np.arange(game.model.shape[-1])[:, None, None], game.options - 1)
