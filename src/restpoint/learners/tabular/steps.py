"""Pieces of compiled steps for mixed actions. Each works on one state's row of a table."""

import math

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import inline
from restpoint.engine.random import uniform

COLDEST = 1e-300  # a lower temperature is taken as 0


def start_policy(me: Record) -> None:
    """Unless a first policy was given, draws one uniformly from each state's simplex."""
    if me.draws_start:
        for state in range(len(me.policy)):
            for action in range(me.counts[state]):
                me.policy[state, action] = 1e-300 - math.log(1 - uniform(me))
            _scale_to_one(me.policy[state])


@inline
def softmax(q: Array, count: int, temperature: float, mix: Array) -> None:
    """mix = softmax(q / temperature) over the first `count` actions; at 0, even over the best."""
    highest = q[0]
    for action in range(1, len(q)):
        if action < count:
            highest = max(highest, q[action])
    if temperature > COLDEST:
        coldness = 1 / temperature
        for action in range(len(q)):
            mix[action] = math.exp((q[action] - highest) * coldness) if action < count else 0.0
    else:
        for action in range(len(q)):
            mix[action] = (q[action] == highest) & (action < count)
    _scale_to_one(mix)


@inline
def _scale_to_one(mix: Array) -> None:
    total = 0.0
    for action in range(len(mix)):
        total += mix[action]
    share = 1 / total
    for action in range(len(mix)):
        mix[action] *= share


@inline
def sample(mix: Array, draw: float) -> int:
    """The action in whose part of [0, 1) the draw falls. Rounding never picks one of chance 0."""
    below, chosen = 0.0, 0
    for action in range(len(mix)):
        chosen = action if (below <= draw) & (mix[action] > 0) else chosen
        below += mix[action]
    return chosen


@inline
def play_policy(me: Record, state: int, period: int) -> int:
    return sample(me.policy[state], uniform(me))


@inline
def mean(mix: Array, q: Array) -> float:
    total = 0.0
    for action in range(len(mix)):
        total += mix[action] * q[action]
    return total


@inline
def move_toward(row: Array, target: Array, step: float) -> None:
    for action in range(len(row)):
        row[action] += step * (target[action] - row[action])


@inline
def copy_row(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


def start_nothing(me: Record) -> None:
    """The `start` of a learner whose record already holds its first values."""
