"""Finite games by loops and general-purpose solvers. Shares no code with the product.

A game here is three settings of a `FiniteGame`: `payoffs` and `transitions`, and `discount`.
A policy is [player][state], a list of chances.
"""

from itertools import product

import numpy as np
from scipy.optimize import fsolve, linprog
from scipy.special import softmax


def plain(game):
    given = game.as_arrays()
    if given.transitions is None:
        return [given.payoffs], [np.ones((*given.payoffs.shape[1:], 1))], [0] * len(given.payoffs)
    return given.payoffs, given.transitions, given.discount


def against(table, mixes, player):
    """A player's mean of a table [a1]...[aN][...], by its own action."""
    means = np.zeros((len(mixes[player]), *table.shape[len(mixes) :]))
    for profile in product(*map(range, map(len, mixes))):
        chance = np.prod([mixes[j][a] for j, a in enumerate(profile) if j != player])
        means[profile[player]] += chance * table[profile]
    return means


def action_values(game, policy, player, greedy=False):
    """[state][action], by value iteration, following the policy or else the best action."""
    payoffs, transitions, discount = game
    mixes = list(zip(*policy, strict=True))
    now = [against(table[player], mix, player) for table, mix in zip(payoffs, mixes, strict=True)]
    moves = [against(table, mix, player) for table, mix in zip(transitions, mixes, strict=True)]
    worth = np.zeros(len(payoffs))
    for _ in range(700 if discount[player] else 1):
        q = [r + discount[player] * p @ worth for r, p in zip(now, moves, strict=True)]
        worth = np.array(
            [max(a) if greedy else a @ x for a, x in zip(q, policy[player], strict=True)]
        )
    return q, worth


def logit_error(game, policy, temperature, greedy=False):
    return max(
        np.abs(softmax(q / temperature) - mix).max()
        for player, own in enumerate(policy)
        for q, mix in zip(action_values(game, policy, player, greedy)[0], own, strict=True)
    )


def bimatrix_logit_equilibria(a, b, temperature, starts=1500):
    """Player 1's mixes, from Powell's method on its logits."""

    def residual(logits):
        return a @ softmax(softmax(logits) @ b / temperature) / temperature - logits

    found = []
    for column in np.random.default_rng(0).dirichlet([0.5] * a.shape[1], starts):
        logits, details, *_ = fsolve(
            residual, a @ column / temperature, full_output=True, xtol=1e-13
        )
        mix = softmax(logits)
        if np.abs(details["fvec"]).max() < 1e-9 and all(
            np.abs(mix - x).max() > 1e-6 for x in found
        ):
            found.append(mix)
    return np.array(found)


def matrix_value(table):
    rows, columns = table.shape
    limits = np.column_stack([-table.T, np.ones(columns)])
    bounds = [(0, 1)] * rows + [(None, None)]
    return -linprog(
        [0] * rows + [-1], limits, np.zeros(columns), [[1] * rows + [0]], [1], bounds
    ).fun


def shapley_iteration(game, rounds):
    payoffs, transitions, (discount, _) = game
    worth = np.zeros(len(payoffs))
    for _ in range(rounds):
        tables = (r[0] + discount * p @ worth for r, p in zip(payoffs, transitions, strict=True))
        worth = np.array([*map(matrix_value, tables)])
    return worth
