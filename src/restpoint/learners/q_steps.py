"""The compiled steps of `q-learning`, whose equations are in `q_learning`.

For each state a learner keeps its `best` action, that action's Q as `top`, and a `bound` that no
other action's Q exceeds. Most updates then need no search of the row.

A mispredicted branch costs as much as a whole period, and the compiler turns some conditionals into
branches. So the choices that are hard to predict are made by a shift or an index.
"""

import math
import operator
from functools import cache

import numpy as np

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import Step, inline, times
from restpoint.engine.random import bits, uniform
from restpoint.learners.finite.steps import sample, soften
from restpoint.learners.schedule import rate

_RARE = 0.2

Steps = tuple[Step, Step, Step]


@inline
def greedily(me: Record, state: int, period: int) -> int:
    """Once exploration is rare, it draws how many moves to wait before it next may explore.

    The wait is geometric at the chance as it then is. That chance can only fall, so exploring with
    the ratio of the new one to the old gives each move its own (Lewis and Shedler's thinning).
    """
    here = np.uint64(state)
    if me.quiet > 0:
        me.quiet -= 1
        return np.int64(me.best[here])  # type: ignore[return-value]
    drawn, chance = bits(me), rate(me.exploration, period)
    explores = np.int64(drawn >> np.uint64(24)) * 2.0**-40 * me.odds < chance
    other = np.int64(drawn & np.uint64(2**24 - 1)) * me.counts[here] >> 24
    if chance < _RARE:
        wait = math.log(1 - uniform(me)) / math.log1p(-chance) if chance > 1e-18 else 1e18
        me.odds, me.quiet = chance, int(min(wait, 1e18))
    return (np.int64(me.best[here]) | other << 32) >> (np.int64(explores) << 5) & 0xFFFF


@inline
def softly(me: Record, state: int, period: int) -> int:
    soften(me.q[state], me.counts[state], rate(me.temperature, period), me.scratch)
    return sample(me.scratch, uniform(me))


@inline
def as_action(me: Record, state: int, action: int) -> None:
    me.policy[state] = action


@inline
def as_chances(me: Record, state: int, action: int) -> None:
    me.policy[state, me.best[state]] = 0.0
    me.policy[state, action] = 1.0


@inline
def last_change(me: Record) -> int:
    return me.last_updates[1]


@inline
def _as_found(me: Record, state: int, action: int) -> int:
    return action


@inline
def _any_of_the_best(me: Record, state: int, action: int) -> int:
    row, tied = me.q[state], 0
    for other in range(me.counts[state] if me.top[state] == me.bound[state] else 0):
        if row[other] == me.top[state]:
            tied += 1
            if tied == 1 or uniform(me) * tied < 1:
                action = other
    return action


@cache
def updating(publish: Step, ties: str) -> Steps:
    """`start(me)`, `rank(me, state, period)` and `update(me, state, action, target, period)`."""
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
        me.top[here], me.bound[here] = top, bound
        best = settle(me, state, best)
        me.last_updates[np.uint64(best != me.best[here])] = period
        publish(me, here, best)
        me.best[here] = best

    def start(me: Record) -> None:
        for state in range(len(me.q)):
            for action in range(me.counts[state] if me.spread else 0):
                me.q[state, action] += times(me.spread, uniform(me))
            rank(me, state, 0)

    @inline
    def update(me: Record, state: int, action: int, target: float, period: int) -> None:
        here, played = np.uint64(state), np.uint64(action)
        value = me.q[here, played] + times(rate(me.step, period), target - me.q[here, played])
        me.q[here, played] = value
        is_best, top, bound = action == me.best[here], me.top[here], me.bound[here]
        top = value if is_best else top
        bound = value if (value > bound) & (not is_best) else bound
        me.top[here], me.bound[here] = top, bound
        if top <= bound:
            rank(me, state, period)

    return start, rank, update


@cache
def asynchronous(table: Steps, act: Step) -> Steps:
    start, _, update = table

    @inline
    def learn(
        me: Record,
        history: Array,
        period: int,
        state: int,
        action: int,
        payoff: float,
        following: int,
        ended: bool,
    ) -> None:
        onward = 0.0 if ended else times(me.discount, me.top[np.uint64(following)])
        update(me, state, action, payoff + onward, period)

    return start, act, learn


@cache
def in_turn(table: Steps, choose: Step, firms: int) -> Steps:
    start, _, update = table

    @inline
    def act(me: Record, state: int, period: int) -> int:
        me.held, me.chosen = state, choose(me, state, period)
        me.waited, me.earned, me.weight = firms, 0.0, 1.0
        return me.chosen

    @inline
    def learn(
        me: Record,
        history: Array,
        period: int,
        state: int,
        action: int,
        payoff: float,
        following: int,
        ended: bool,
    ) -> None:
        me.earned += times(me.weight, payoff)
        me.weight *= me.discount
        me.waited -= 1
        if me.waited == 0:
            update(me, me.held, me.chosen, me.earned + times(me.weight, me.top[following]), period)

    return start, act, learn


@cache
def synchronous(
    table: Steps, choose: Step, seat: int, stride: int, remembers: bool, signal: Step
) -> Steps:
    begin, rank, _ = table

    def start(me: Record, world: Record) -> None:
        begin(me)

    @inline
    def act(me: Record, state: int, period: int, world: Record) -> int:
        return choose(me, state, period)

    @inline
    def learn(
        me: Record,
        history: Array,
        period: int,
        state: int,
        action: int,
        payoff: float,
        following: int,
        ended: bool,
        world: Record,
    ) -> None:
        step, older = rate(me.step, period), following - signal(world, world.shock, world.profile)
        row = me.q[state]
        for other in range(me.counts[state]):
            profile = world.profile + (other - action) * stride
            onward = me.top[older + signal(world, world.shock, profile) if remembers else 0]
            target = world.table[world.shock, profile, seat] + times(me.discount, onward)
            row[other] += times(step, target - row[other])
        rank(me, state, period)

    return start, act, learn
