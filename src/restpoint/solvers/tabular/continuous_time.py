"""The best-response dynamics of Leslie, Perkins and Xu (2020) for zero-sum stochastic games.

In every state at once, from time t = 1,

    dx/dt in best responses to x in the auxiliary game with values u  -  x
    du/dt = (player 1's payoff from x in that game  -  u) / t

Policies settle on the auxiliary games' solutions, and u approaches the minimax values like
t^(discount - 1). The best response jumps, so the steps are Euler's. They chatter by about
their length, so they are made short for long enough before each record that policies settle.
"""

import numpy as np

from restpoint.core.arrays import Array, Layout, Record
from restpoint.core.compiler import compile_for_each
from restpoint.core.records import new_records
from restpoint.games.tabular.dense import DenseGame

_COARSE, _FINE = 0.02, 2e-4
_SETTLING = 8.0
_BLOCK_WORK = 50_000_000  # multiplications between chances to answer Ctrl-C


def best_response_paths(model: DenseGame, start: Array, times: Array) -> tuple[Array, Array]:
    """Policies and player 1's values u at these times, which rise from 1."""
    _, states, actions = model.shape
    given = {
        "payoffs": model.payoffs[0],
        "moves": model.discount[0] * np.moveaxis(model.transitions, 0, -1),
        "policy": start,
        "value": model.middle[0] / (1 - model.discount[0]) * np.ones(states),
        "onward": np.zeros(states),
        "q": np.zeros((2, actions)),
    }
    layout: Layout = [(name, np.float64, array.shape) for name, array in given.items()]
    layout += [("counts", np.int64, (2, states)), ("most", np.int64)]
    layout += [("time", np.float64), ("until", np.float64)]
    most = 1 + _BLOCK_WORK // model.transitions.size
    record = new_records(1, layout, given | {"counts": model.counts, "most": most, "time": 1.0})
    advance, policies, worth = compile_for_each(_advance, record), [], []
    for time in times:
        record["until"] = time
        while record["time"] < record["until"]:
            advance(record)
        policies.append(record["policy"][0].copy())
        worth.append(record["value"][0].copy())
    return np.array(policies), np.array(worth)


def _advance(dynamics: Record) -> None:
    for _ in range(dynamics.most):
        left = dynamics.until - dynamics.time
        if left <= 0:
            return
        step = min(_COARSE if left > _SETTLING else _FINE, left)
        for state in range(len(dynamics.value)):
            dynamics.onward[state] = dynamics.value[state]
        for state in range(len(dynamics.value)):
            dynamics.value[state] += (
                step * (_face(dynamics, state) - dynamics.value[state]) / dynamics.time
            )
            for player in range(2):
                best = 0
                for action in range(dynamics.counts[player, state]):
                    dynamics.policy[player, state, action] *= 1 - step
                    if dynamics.q[player, action] > dynamics.q[player, best]:
                        best = action
                dynamics.policy[player, state, best] += step
        dynamics.time += step


def _face(dynamics: Record, state: int) -> float:
    """Sets each player's payoffs by action in the auxiliary game, and returns player 1's mean."""
    for action in range(dynamics.q.shape[1]):
        dynamics.q[0, action] = dynamics.q[1, action] = 0.0
    mean = 0.0
    for row in range(dynamics.counts[0, state]):
        for column in range(dynamics.counts[1, state]):
            payoff = dynamics.payoffs[state, row, column]
            for following in range(len(dynamics.value)):
                payoff += dynamics.moves[state, row, column, following] * dynamics.onward[following]
            dynamics.q[0, row] += payoff * dynamics.policy[1, state, column]
            dynamics.q[1, column] -= payoff * dynamics.policy[0, state, row]
        mean += dynamics.q[0, row] * dynamics.policy[0, state, row]
    return mean
