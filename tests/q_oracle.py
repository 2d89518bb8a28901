"""Q-learning's limit in a two-player game, by loops. Shares no code with the product.

A game is (payoffs[player][state][a][b], moves[state][a][b][next state], discount). Play is
[player][state][action], and a regime is [player][state], the position of the greedy action.
"""

from itertools import product

import numpy as np


def repeated(payoffs, discount, memory):
    """The symmetric game with these payoffs for the row player, remembered for 0 or 1 period."""
    size = len(payoffs)
    states = size**2 if memory else 1
    moves = np.zeros((states, size, size, states))
    for a, b in product(range(size), repeat=2):
        moves[:, a, b, (a * size + b) * memory] = 1
    both = np.array([payoffs, np.transpose(payoffs)], dtype=float)
    return np.repeat(both[:, None], states, axis=1), moves, discount


def exploring(regime, explorations, actions):
    chances = np.reshape(explorations, (-1, 1, 1))
    return (1 - chances) * np.eye(actions)[np.array(regime)] + chances / actions


def targets(game, q, play):
    payoffs, moves, discount = game
    found = np.zeros(q.shape)
    for player, state, a, b in np.ndindex(payoffs.shape):
        own, other = (a, b) if player == 0 else (b, a)
        onward = discount * moves[state, a, b] @ q[player].max(axis=1)
        found[player, state, own] += play[1 - player, state, other] * (
            payoffs[player, state, a, b] + onward
        )
    return found


def field(game, q, play):
    """The mean update of asynchronous learners, per period and unit step."""
    chain = np.einsum("sa,sb,sabt->st", play[0], play[1], game[1])
    equations = np.vstack([chain.T - np.eye(len(chain)), np.ones(len(chain))])
    visits = np.linalg.lstsq(equations, np.eye(len(chain) + 1)[-1])[0]
    return visits[:, None] * play * (targets(game, q, play) - q)


def strict_points(game, explorations):
    """{regime: Q}. Each policy's values against each of its rival's come from a linear system."""
    payoffs, moves, discount = game
    _, states, actions, _ = payoffs.shape
    found = {}
    for regime in product(product(range(actions), repeat=states), repeat=2):
        play, q = exploring(regime, explorations, actions), []
        for player, form in enumerate(["sb,sab...->sa...", "sa,sab...->sb..."]):
            now, onward = (
                np.einsum(form, play[1 - player], own) for own in (payoffs[player], moves)
            )
            chosen = np.arange(states), regime[player]
            worth = np.linalg.solve(np.eye(states) - discount * onward[chosen], now[chosen])
            q.append(now + discount * onward @ worth)
        ranked = np.sort(q, axis=-1)
        if (np.argmax(q, axis=-1) == regime).all() and (
            ranked[..., -1] > ranked[..., -2] + 1e-9
        ).all():
            found[regime] = np.array(q)
    return found


def least_mixed_drift(game, q, explorations):
    """The size of the least mix of the fields about a point, by a linear programme."""
    from scipy.optimize import linprog

    tied = [np.flatnonzero(row > row.max() - 1e-7) for row in q.reshape(-1, q.shape[-1])]
    regimes = (np.reshape(regime, q.shape[:2]) for regime in product(*tied))
    fields = np.transpose(
        [field(game, q, exploring(own, explorations, q.shape[-1])).ravel() for own in regimes]
    )
    slack = -np.ones((2 * len(fields), 1))
    costs, weights = np.eye(fields.shape[1] + 1)[-1], [[1] * fields.shape[1] + [0]]
    bounds = np.hstack([np.vstack([fields, -fields]), slack])
    return linprog(costs, bounds, np.zeros(len(bounds)), weights, [1]).fun
