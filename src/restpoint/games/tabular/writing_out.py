"""A market on a grid with every transition listed, for learners and predictions that need that."""

from typing import TYPE_CHECKING

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.tabular.assembly import check_size
from restpoint.games.tabular.dense import DenseGame, Gridded

if TYPE_CHECKING:
    from restpoint.games.tabular.repeated import RepeatedGame


def as_dense(game: RepeatedGame) -> DenseGame:
    check_size("", count := game.state_count, game.sizes)
    states, whole = np.arange(count)[:, None], game.in_full_view
    chosen = enumerate(zip(game.profiles.T, game.strides, strict=True))
    taken = sum(game.taken(i, states, actions) * stride for i, (actions, stride) in chosen)
    profiles = np.broadcast_to(taken, (count, len(game.profiles)))
    exists = (game.profiles < whole.counts.T[:, None]).all(axis=2)
    transitions = np.zeros((count, *profiles.shape))
    successors, chances = np.broadcast_arrays(*game.successors(states, profiles))
    for next_states, chance in zip(successors.T, chances.T, strict=True):
        transitions[next_states.T, states, np.arange(profiles.shape[1])] += chance.T * exists

    def by_state(table: Array) -> Array:
        stages = game.stages[states] if len(table) > 1 else 0
        by_profile = np.where(exists[..., None], table[stages, profiles], 0.0)
        return np.moveaxis(by_profile, -1, 0).reshape(-1, count, *game.sizes)

    measures = {name: by_state(table[..., None])[0] for name, table in game.measures.items()}
    best = by_state(game.best_rewards)
    return DenseGame(
        players=game.players,
        states=whole.states,
        actions=whole.actions,
        payoffs=by_state(game.rewards),
        transitions=transitions.reshape(count, count, *game.sizes),
        discount=game.discount,
        gridded=Gridded(game, by_state(game.levels), measures, None, best, whole.rules),
    )
