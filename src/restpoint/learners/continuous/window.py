"""The critic's data: in each state, the latest ceil(scale x visits^power) samples (Appendix B).

Samples wait in a ring in the learner's `past`, so that they can leave the critic's running sums
as they leave the window. The likelihood needs the distribution of the actions as well. It gets
two equally weighted actions for each of `BINS` narrow bins, with that bin's exact mean and
variance, so a refit costs the same for any window. Log odds differ from the exact fit's by about
1e-4, which is far below their sampling error.
"""

import math

import numpy as np

from restpoint.core.arrays import Array, Layout, Record
from restpoint.core.compiler import inline
from restpoint.learners.continuous.critic import fit_state

BINS = 32
_SAMPLE = 3  # floats: scaled action, payoff, next state


def window_layout(states: int) -> Layout:
    return [
        ("window_power", np.float64),
        ("window_scale", np.float64),
        ("capacity", np.int64),
        ("visits", np.int64, (states,)),
        ("grows_after", np.float64, (states,)),  # visits
        ("held", np.int64, (states,)),
        ("newest", np.int64, (states,)),  # place in the ring
        ("bins", np.float64, (states, BINS, 3)),  # sums of 1, offset and offset^2 from the centre
    ]


def window_capacity(periods: int, power: float, scale: float) -> int:
    return min(periods, math.ceil(scale * periods**power)) + 2


def history_length(states: int, capacity: int) -> int:
    return states * capacity * _SAMPLE


@inline
def remember(me: Record, past: Array, state: int, z: float, payoff: float, next_state: int) -> None:
    place = me.newest[state] + 1
    place = 0 if place == me.capacity else place
    me.newest[state] = place
    at = (state * me.capacity + place) * _SAMPLE
    past[at], past[at + 1], past[at + 2] = z, payoff, next_state
    _tally(me, state, z, payoff, next_state, 1.0)
    me.visits[state] += 1
    if me.visits[state] > me.grows_after[state]:
        me.held[state] += 1
        me.grows_after[state] = (me.held[state] / me.window_scale) ** (1 / me.window_power)
    else:
        oldest = place - me.held[state]
        at = (state * me.capacity + (oldest + me.capacity if oldest < 0 else oldest)) * _SAMPLE
        _tally(me, state, past[at], past[at + 1], int(past[at + 2]), -1.0)


@inline
def _tally(me: Record, state: int, z: float, payoff: float, next_state: int, sign: float) -> None:
    power = sign
    for k in range(max(me.power_sums.shape[1], me.move_sums.shape[2])):
        if k < me.power_sums.shape[1]:
            me.power_sums[state, k] += power
        if k < me.payoff_sums.shape[1]:
            me.payoff_sums[state, k] += power * payoff
        if k < me.move_sums.shape[2]:
            me.move_sums[state, next_state, k] += power
        power *= z
    place = min(int((z + 1) * (BINS / 2)), BINS - 1)
    offset = z - _centre(place)
    me.bins[state, place, 0] += sign
    me.bins[state, place, 1] += sign * offset
    me.bins[state, place, 2] += sign * offset * offset


@inline
def _centre(place: int) -> float:
    return (place + 0.5) * (2 / BINS) - 1


def fit_window(me: Record, state: int) -> None:
    nodes = 0
    for place in range(BINS):
        count = me.bins[state, place, 0]
        if count > 0:
            mean = me.bins[state, place, 1] / count
            spread = math.sqrt(max(0.0, me.bins[state, place, 2] / count - mean * mean))
            for side in (-1.0, 1.0):
                me.nodes[nodes] = _centre(place) + mean + side * spread
                me.weights[nodes] = count / 2
                nodes += 1
    me.node_count = nodes
    fit_state(me, state)
