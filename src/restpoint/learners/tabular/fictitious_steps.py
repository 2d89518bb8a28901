"""The compiled steps of the fictitious players, whose equations are in `fictitious`.

They read the public frequencies and the joint action from the world's record.
"""

import numpy as np

from restpoint.core.arrays import Layout, Record
from restpoint.core.compiler import inline
from restpoint.engine.random import uniform
from restpoint.learners.schedule import rate
from restpoint.learners.tabular.steps import (
    COLDEST,
    copy_row,
    mean,
    move_toward,
    sample,
    softmax,
    start_policy,
)


def _start(me: Record, world: Record) -> None:
    start_policy(me)
    for state in range(len(me.policy)):
        copy_row(me.policy[state], world.frequency[me.player, state])


@inline
def _expect(me: Record, world: Record, state: int) -> None:
    """Sets `q`, from the table `game` and the rivals' frequencies."""
    me.belief[0], length = 1.0, 1
    for rival in range(len(world.sizes)):
        if rival != me.player:
            size = world.sizes[rival]
            for earlier in range(length - 1, -1, -1):
                chance = me.belief[earlier]
                for action in range(size):
                    me.belief[earlier * size + action] = (
                        chance * world.frequency[rival, state, action]
                    )
            length *= size
    q = me.q[state]
    for action in range(len(q)):
        q[action] = 0.0
    for profile in range(len(me.belief)):
        chance = me.belief[profile]
        for action in range(len(q)):
            q[action] += chance * me.game[profile, action]


def static_layout(actions: int) -> Layout:
    """`bounds` are the running sums of `mix` as last computed, at the inverse temperature
    `coldness`. Since then, the rivals' steps have added up to `stale`. At temperature 0, the action
    `best` stays best while that is below `lead`.
    """
    scalars = [(name, np.float64) for name in ("stakes", "stale", "coldness", "lead")]
    return [("bounds", np.float64, (actions,)), ("best", np.int64), *scalars]


@inline
def _act_in_static(me: Record, state: int, period: int, world: Record) -> int:
    """Most draws fall so far from a bound that the old response settles the action, exactly.

    Beliefs have moved by at most `stale` in total variation. So the differences of q / temperature
    have moved by at most 4 `doubt`, and a running sum of their softmax by at most `doubt`.
    """
    temperature, draw = rate(me.temperature[0], period), uniform(me)
    if me.stale < me.lead:
        return me.best
    coldness = 1 / max(temperature, COLDEST)
    doubt = me.stakes * (2 * me.stale * coldness + abs(coldness - me.coldness)) / 4 + 1e-12
    lowest = highest = 0
    for action in range(len(me.bounds)):
        lowest += me.bounds[action] < draw - doubt
        highest += me.bounds[action] <= draw + doubt
    if lowest == highest and doubt < 1:
        return lowest
    _refresh(me, world, period, temperature)
    me.stale, me.coldness = 0.0, coldness
    return sample(me.mix, draw)


@inline
def _tracks_q(me: Record, world: Record) -> bool:
    """Whether q is updated with the one rival's frequency, which pays in all but small games."""
    return len(world.sizes) == 2 and len(me.belief) > 5


def _refresh(me: Record, world: Record, period: int, temperature: float) -> None:
    if period == 1 or not _tracks_q(me, world):
        _expect(me, world, 0)
    softmax(me.q[0], me.counts[0], temperature, me.mix)
    total = 0.0
    for action in range(len(me.mix)):
        total += me.mix[action]
        me.bounds[action] = total
    if temperature <= COLDEST:
        me.best, lead = sample(me.mix, 0.0), me.stakes
        for action in range(me.counts[0]):
            if action != me.best:
                lead = min(lead, me.q[0, me.best] - me.q[0, action])
        me.lead = lead / (2 * me.stakes) - 1e-12


@inline
def _learn_in_static(
    me: Record, period: int, state: int, action: int, payoff: float, next_state: int, world: Record
) -> None:
    copy_row(world.frequency[me.player, 0], me.policy[0])
    for player in range(len(world.sizes)):
        me.stale += world.last_step[player] if player != me.player else 0.0
    if _tracks_q(me, world):
        rival = 1 - me.player
        move_toward(me.q[0], me.game[world.actions[rival]], world.last_step[rival])


@inline
def _act(me: Record, state: int, period: int, world: Record) -> int:
    me.visits[state] += 1
    for profile in range(len(me.game)):
        copy_row(me.model[state, 0, profile], me.game[profile])
    for next_state in range(len(me.value)):
        onward = me.discount * me.value[next_state]
        for profile in range(len(me.game)):
            for action in range(len(me.mix)):
                me.game[profile, action] += (
                    onward * me.model[state, 1 + next_state, profile, action]
                )
    _expect(me, world, state)
    softmax(me.q[state], me.counts[state], rate(me.temperature[state], me.visits[state]), me.mix)
    exploration = rate(me.exploration[state], me.visits[state])
    for action in range(me.counts[state]):
        me.mix[action] += exploration * (1 / me.counts[state] - me.mix[action])
    return sample(me.mix, uniform(me))


@inline
def _learn(
    me: Record, period: int, state: int, action: int, payoff: float, next_state: int, world: Record
) -> None:
    copy_row(world.frequency[me.player, state], me.policy[state])
    step = rate(me.value_step[state], me.visits[state])
    me.value[state] += step * (mean(me.mix, me.q[state]) - me.value[state])
    if me.learns_model:
        profile = 0
        for rival in range(len(world.sizes)):
            if rival != me.player:
                profile = profile * world.sizes[rival] + world.actions[rival]
        me.seen[state, profile, action] += 1
        weight, means = 1 / me.seen[state, profile, action], me.model[state, :, profile, action]
        means[0] += weight * (payoff - means[0])
        for other in range(len(me.value)):
            means[1 + other] += weight * ((other == next_state) - means[1 + other])


STATIC = _start, _act_in_static, _learn_in_static
MARKOV = _start, _act, _learn
