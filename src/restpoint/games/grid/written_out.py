"""Grid markets and continuous games written out as finite games, for the learners of those."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.codegen import Expressions
from restpoint.games.finite.assembly import check_size
from restpoint.games.finite.model import FiniteModel, Gridded, Names
from restpoint.games.grid.model import GridModel
from restpoint.games.model import ContinuousModel


def labels(grid: Array) -> Names:
    """With just enough digits to tell the points apart."""
    named = (tuple(f"{it:z.{digits}g}" for it in grid) for digits in range(4, 18))
    return next((it for it in named if len({*it}) == len(it)), tuple(map(str, range(len(grid)))))


def state_names(memories: Sequence[Any], count: int) -> Names:
    """From each thing that is remembered, [state], as indexes from 0."""
    parts = np.reshape(memories, (-1, count))
    return tuple(", ".join(map(str, it)) or "any" for it in parts.T.tolist())


def from_market(model: GridModel) -> FiniteModel:
    """A firm that does not move has the one action "wait"."""
    firms, count, sizes = len(model.players), model.state_count, [model.points] * len(model.players)
    check_size("", count, sizes)
    states = np.arange(count)[:, None]
    profiles = model.standing[:, None] + model.weights @ model.profiles.T
    exists = ((model.weights[:, None] > 0) | (model.profiles == 0)).all(axis=2)
    transitions = np.zeros((count, *profiles.shape))
    for following, chance in zip(
        model.following(states, profiles).T, model.move_chances, strict=True
    ):
        transitions[following.T, states, np.arange(profiles.shape[1])] += chance * exists

    def table(by_profile: Array) -> Array:
        return np.moveaxis(by_profile[profiles] * exists[..., None], -1, 0).reshape(
            -1, count, *sizes
        )

    names = state_names([*model.memories.values()], model.observation_count)
    if model.takes_turns:
        waiting = (", ".join(map(str, it)) for it in model.profiles[: count // firms, 1:].tolist())
        names = tuple(f"{who} after {it}" for who, it in product(model.players, waiting))
    return FiniteModel(
        players=model.players,
        states=names,
        actions=tuple(
            tuple(labels(grid) if moves else ("wait",) for moves in own)
            for grid, own in zip(model.grids, model.weights.T, strict=True)
        ),
        payoffs=table(model.expected),
        transitions=transitions.reshape(count, count, *sizes),
        discount=model.discount,
        gridded=Gridded(
            model,
            table(model.levels),
            {n: table(it[:, None])[0] for n, it in model.measures.items()},
            best_payoffs=table(model.best_payoffs),
        ),
    )


def from_formulas(model: ContinuousModel, points: int) -> FiniteModel:
    """Each player gets so many evenly spaced actions, its bounds among them."""
    players, states = model.shape
    check_size("", states, [points] * players)
    grids = np.linspace(model.lower, model.upper, points, axis=1)
    actions = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1)

    def table(rows: tuple[Expressions, ...]) -> Array:
        return np.moveaxis(np.array([model.evaluate(row, actions) for row in rows]), -1, 0)

    transitions = np.maximum(table(model.transitions), 0)
    payoffs = table(model.payoffs)
    return FiniteModel(
        players=model.players,
        states=model.states,
        actions=tuple((labels(grid),) * states for grid in grids),
        payoffs=payoffs,
        transitions=transitions / transitions.sum(axis=0),
        discount=model.discount,
        gridded=Gridded(
            model,
            np.broadcast_to(np.moveaxis(actions, -1, 0)[:, None], payoffs.shape),
            {name: table(((it,),) * states)[0] for name, it in model.measures.items()},
            table(model.payoff_noise),
        ),
    )
