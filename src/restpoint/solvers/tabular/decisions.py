"""The decision problem that each player faces when its rivals' policies are held."""

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.games.tabular.dense import DenseGame, expect, padded
from restpoint.solvers.values import improvement, values

_MAX_IMPROVEMENTS = 1000


def own_payoffs(games: list[Array], policy: Array) -> Array:
    """[..., player, state, action]: each player's mean of its own table, by its own action."""
    rows = [expect(game, policy, [i]) for i, game in enumerate(games)]
    return np.stack([padded(row, policy.shape[-1]) for row in rows], axis=-3)


def own_moves(model: DenseGame, policy: Array) -> Array:
    """[..., player, state, action, next state]: discounted chances, by the player's own action."""
    moves = own_payoffs([model.transitions] * len(model.players), policy[..., None, :, :, :])
    return np.moveaxis(moves, -4, -1) * model.discount[:, None, None, None]


def auxiliary_games(model: DenseGame, worth: Array) -> list[Array]:
    """Each player's table, [..., state, a1, ..., aN], for values [..., player, state]."""
    return [model.auxiliary_game(i, worth[..., i, :]) for i in range(len(model.players))]


def best_replies(model: DenseGame, policy: Array) -> tuple[Array, Array]:
    """Each player's best pure policy against the others, and its values."""
    payoffs = np.where(model.allowed, own_payoffs(list(model.payoffs), policy), -np.inf)
    choice, worth = improve(payoffs, own_moves(model, policy), payoffs.argmax(axis=-1))
    return np.eye(model.shape[-1])[choice], worth


def improve(
    payoffs: Array, moves: Array, choice: Indexes, tie: float = 0.0
) -> tuple[Indexes, Array]:
    """[..., state]: the best actions and their values, by policy iteration from `choice`.

    `payoffs` are [..., state, action], and `moves` are discounted chances with a last axis for the
    next state. An action is kept unless another is better by more than `tie` and rounding.
    """
    choice = choice[..., None]
    for _ in range(_MAX_IMPROVEMENTS):
        chain = np.take_along_axis(moves, choice[..., None], axis=-2)[..., 0, :]
        worth = np.linalg.solve(
            np.eye(chain.shape[-1]) - chain, np.take_along_axis(payoffs, choice, -1)
        )
        q = payoffs + (moves @ worth[..., None, :, :])[..., 0]
        margin = tie + 1e-14 * np.abs(worth).max(axis=-2, keepdims=True)
        better = q.max(axis=-1, keepdims=True) > np.take_along_axis(q, choice, -1) + margin
        if not better.any():
            break
        choice = np.where(better, q.argmax(axis=-1)[..., None], choice)
    return choice[..., 0], worth[..., 0]


def exploitability(model: DenseGame, policy: Array) -> Array:
    """[batch]: the least epsilon for which each policy is an epsilon-equilibrium."""
    model = model.centred
    return improvement(model, values(model, policy), best_replies(model, policy)[1])
