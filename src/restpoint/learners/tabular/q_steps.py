"""The compiled steps of `q-learning`, whose equations are in `q_learning`.

For each state a learner keeps its best action as its `policy`, that action's Q as its `value`, and
a `bound` that no other action's Q exceeds. Most updates then need no search of the row.

A mispredicted branch costs as much as a whole period, and the compiler turns some conditionals into
branches. So the choices that are hard to predict are made by a shift or an index.
"""

import math
import operator
from functools import cache

import numpy as np

from restpoint.core.arrays import Record
from restpoint.core.compiler import Step, inline, times
from restpoint.engine.random import bits, uniform
from restpoint.learners.schedule import rate
from restpoint.learners.tabular.steps import sample, softmax

_RARE = 0.2


@inline
def epsilon_greedy(me: Record, state: int, period: int) -> int:
    """Once exploration is rare, it draws how many moves to wait before it next may explore.

    The wait is geometric at the chance as it then is. That chance can only fall, so exploring with
    the ratio of the new one to the old gives each move its own (Lewis and Shedler's thinning).
    """
    here = np.uint64(state)
    if me.greedy_moves_left > 0:
        me.greedy_moves_left -= 1
        return np.int64(me.policy[here])  # type: ignore[return-value]
    drawn, chance = bits(me), rate(me.exploration, period)
    explores = np.int64(drawn >> np.uint64(24)) * 2.0**-40 * me.thinning_chance < chance
    other = np.int64(drawn & np.uint64(2**24 - 1)) * me.counts[here] >> 24
    if chance < _RARE:
        wait = math.log(1 - uniform(me)) / math.log1p(-chance) if chance > 1e-18 else 1e18
        me.thinning_chance, me.greedy_moves_left = chance, int(min(wait, 1e18))
    return (np.int64(me.policy[here]) | other << 32) >> (np.int64(explores) << 5) & 0xFFFF


@inline
def boltzmann(me: Record, state: int, period: int) -> int:
    softmax(me.q[state], me.counts[state], rate(me.temperature, period), me.mix)
    return sample(me.mix, uniform(me))


@inline
def last_change(me: Record) -> int:
    return me.last_updates[1]


@inline
def _as_found(me: Record, state: int, action: int) -> int:
    return action


@inline
def _any_of_the_best(me: Record, state: int, action: int) -> int:
    row, tied = me.q[state], 0
    for other in range(me.counts[state] if me.value[state] == me.bound[state] else 0):
        if row[other] == me.value[state]:
            tied += 1
            if tied == 1 or uniform(me) * tied < 1:
                action = other
    return action


@cache
def asynchronous(ties: str) -> tuple[Step, Step, Step]:
    """`start`, `rank` and `learn`. `rank(me, state, period)` finds a state's best action anew."""
    settle = _any_of_the_best if ties == "random" else _as_found
    beats = operator.ge if ties == "highest" else operator.gt

    @inline
    def rank(me: Record, state: int, period: int) -> None:
        here = np.uint64(state)
        top, bound, best = me.q[here, 0], -math.inf, 0
        for action in range(1, me.q.shape[1]):
            value = me.q[here, action]
            lower = value if value < top else top
            bound = lower if lower > bound else bound
            best = action if beats(value, top) else best
            top = value if value > top else top
        me.value[here], me.bound[here] = top, bound
        best = settle(me, state, best)
        me.last_updates[np.uint64(best != me.policy[here])] = period
        me.policy[here] = best

    def start(me: Record) -> None:
        for state in range(len(me.q)):
            for action in range(me.counts[state] if me.spread else 0):
                me.q[state, action] += times(me.spread, uniform(me))
            rank(me, state, 0)

    @inline
    def learn(
        me: Record, period: int, state: int, action: int, payoff: float, next_state: int
    ) -> None:
        onward = 0.0 if next_state < 0 else times(me.discount, me.value[np.uint64(next_state)])
        here, played = np.uint64(state), np.uint64(action)
        error = payoff + onward - me.q[here, played]
        value = me.q[here, played] + times(rate(me.step, period), error)
        me.q[here, played] = value
        is_best, top, bound = action == me.policy[here], me.value[here], me.bound[here]
        top = value if is_best else top
        bound = value if (value > bound) & (not is_best) else bound
        me.value[here], me.bound[here] = top, bound
        if top <= bound:
            rank(me, state, period)

    return start, rank, learn


@cache
def synchronous(rank: Step, instead: Step, next_value: Step, player: int, stride: int) -> Step:
    """The `learn` that updates every action. `stride` is the player's digit in a profile."""

    @inline
    def learn(
        me: Record,
        period: int,
        state: int,
        action: int,
        payoff: float,
        next_state: int,
        world: Record,
    ) -> None:
        step, row = rate(me.step, period), me.q[state]
        for other in range(me.counts[state]):
            profile = instead(world, player, stride, action, other)
            onward = times(me.discount, next_value(world, player, state, profile, me.value))
            target = world.table[world.stage, profile, player] + onward
            row[other] += times(step, target - row[other])
        rank(me, state, period)

    return learn


@cache
def with_stale_shocks(learn: Step) -> Step:
    """The `learn` whose next state has the shocks as they were one period earlier."""

    @inline
    def stale_learn(
        me: Record,
        period: int,
        state: int,
        action: int,
        payoff: float,
        next_state: int,
        world: Record,
    ) -> None:
        older = me.shock_rows[world.left_state] - me.shock_rows[world.state]
        learn(me, period, state, action, payoff, next_state + older)

    return stale_learn
