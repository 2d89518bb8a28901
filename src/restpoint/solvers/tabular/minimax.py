"""The value of a two-player zero-sum stochastic game (Shapley, 1953).

Shapley's iteration replaces the values by those of the auxiliary games, each a linear program.
Here the values are then moved on to what player 1's maximin policy guarantees (Hoffman and Karp),
which takes a few rounds whatever the discount. What each player's policy guarantees brackets the
answer, so the error is known.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from restpoint.core.arrays import Array
from restpoint.games.tabular.dense import DenseGame
from restpoint.solvers.tabular.decisions import best_replies

_MAX_ROUNDS = 200
_PATIENCE = 8  # rounds without a narrower bracket, after which rounding is to blame


class Minimax(NamedTuple):
    values: Array  # [state], of player 1
    policy: Array  # [player, state, action]
    error: float  # the most that any value can be off


def minimax(game: DenseGame) -> Minimax:
    level = game.middle[0] * (game.centred is not game)
    payoffs = game.centred.payoffs[0]
    model = replace(game, payoffs=np.array([payoffs, -payoffs]))
    lower, best, waited = np.zeros(len(model.states)), None, 0
    for _ in range(_MAX_ROUNDS):
        policy = _saddle_points(model, model.auxiliary_game(0, lower))
        upper, lower = best_replies(model, policy)[1] * [[1], [-1]]
        error = float(np.abs(upper - lower).max() / 2)
        waited += 1
        if best is None or error < best.error:
            best = Minimax((upper + lower) / 2 + level / (1 - model.discount[0]), policy, error)
            waited = 0
        if error <= 1e-13 * model.stakes[0] / (1 - model.discount[0]) or waited == _PATIENCE:
            break
    assert best is not None
    return best


def _saddle_points(model: DenseGame, games: Array) -> Array:
    """Both players' optimal policies in every state's matrix game, from one linear program."""
    from scipy.optimize import linprog
    from scipy.sparse import block_diag, coo_array

    # With payoffs in [1, 2]: minimise sum(x) subject to table' x >= 1. Then x / sum(x) is optimal.
    tables = [games[model.cells(state)] for state in range(len(model.states))]
    scaled = (1 + (table - table.min()) / (np.ptp(table) or 1.0) for table in tables)
    limits = block_diag([coo_array(-table.T) for table in scaled])
    exact = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    solved = linprog(
        np.ones(limits.shape[1]),
        limits,
        -np.ones(limits.shape[0]),
        method="highs-ds",
        options=exact,
    )
    policy = np.zeros(model.shape)
    policy[model.allowed] = np.maximum(np.concatenate([solved.x, -solved.ineqlin.marginals]), 0)
    return policy / policy.sum(axis=-1, keepdims=True)
