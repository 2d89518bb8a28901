"""One player's optimal policy in a model of its world: policy iteration with a global search.

    Q(s, a) = r(s, a) + discount * sum_t P(t | s, a) max_b Q(t, b)        (Possnig, section 5)

These are compiled steps, used by the analysis and by learners alike. The model is two more steps:

    worth(me, state, action) -> Q and its first two derivatives in the action, given `me.onward`
    forecast(me, state, action) -> r, having written P(. | state, action) into `me.chances`
"""

import math

import numpy as np

from restpoint.core.arrays import Layout, Record
from restpoint.core.compiler import Step
from restpoint.core.linear import solve_in_place

_MAX_IMPROVEMENTS = 50
_MAX_POLISHES = 60
_PRECISION = 1e-13  # of a best action, as a share of its interval


def planner_layout(states: int) -> Layout:
    return [
        ("lower", np.float64),
        ("upper", np.float64),
        ("discount", np.float64),
        ("grid", np.int64),  # cells in the search over the action interval
        ("least_gain", np.float64),  # that is worth another round, as a share of the range of Q
        ("best", np.float64, (states,)),  # the result, and the next call's first guess
        ("onward", np.float64, (states,)),  # discount x value, less that of the first state
        ("pivot", np.float64, (states,)),
        ("other", np.float64, (states,)),  # the best peak of Q beyond the pivot, seen from `best`
        ("gap", np.float64, (states,)),  # Q(best) - Q(other), or infinity if there is no such peak
        ("chances", np.float64, (states,)),
        ("bellman", np.float64, (states, states + 1)),
    ]


def planner(worth: Step, forecast: Step) -> Step:
    """The step `plan(me)`, which sets `me.best` to the optimal policy in this model."""

    def plan(me: Record) -> None:
        for _ in range(_MAX_IMPROVEMENTS):
            _evaluate(me, forecast)
            improved = False
            for state in range(len(me.best)):
                improved |= _improve(me, worth, state)
            if not improved:
                return

    return plan


def _evaluate(me: Record, forecast: Step) -> None:
    """Solve (I - discount P) V = r. Only differences matter, so large payoffs lose no digits."""
    states = len(me.best)
    level = 0.0
    for state in range(states):
        reward = forecast(me, state, me.best[state])
        if state == 0:
            level = reward
        for following in range(states):
            me.bellman[state, following] = -me.discount * me.chances[following]
        me.bellman[state, state] += 1.0
        me.bellman[state, states] = reward - level
    solve_in_place(me.bellman, states)
    for state in range(states):
        me.onward[state] = me.discount * (me.bellman[state, states] - me.bellman[0, states])


def _improve(me: Record, worth: Step, state: int) -> bool:
    """Polish every peak of Q on the grid and take the highest. Says whether that gained."""
    cell = (me.upper - me.lower) / me.grid
    before = worth(me, state, me.best[state])[0]
    left, left_value, right, right_value = me.lower, -math.inf, me.upper, -math.inf
    previous = current = first = last = -math.inf
    least = math.inf
    for point in range(me.grid + 2):
        following = -math.inf
        if point <= me.grid:
            following = last = worth(me, state, _grid_point(me, point))[0]
            first = following if point == 0 else first
            least = min(least, following)
        # Both ends of a plateau count as peaks, and so span the set of best actions.
        if current >= max(previous, following) and current > min(previous, following):
            peak, value = _polish(me, worth, state, _grid_point(me, point - 1), cell)
            if peak <= me.pivot[state] and value > left_value:
                left, left_value = peak, value
            if peak > me.pivot[state] and value >= right_value:
                right, right_value = peak, value
        previous, current = current, following
    top = max(left_value, right_value)
    best, other = (left, right) if left_value >= right_value else (right, left)
    gap = top - min(left_value, right_value)
    if gap == math.inf and (best == me.lower or best == me.upper):
        # If Q is linear the far bound is no peak, yet the best action jumps to it.
        other, gap = (me.upper, top - last) if best == me.lower else (me.lower, top - first)
    me.best[state], me.other[state] = best, other
    me.gap[state] = gap if abs(best - other) > 1e-3 * cell else math.inf
    return top - before > me.least_gain * (top - least) + 1e-14 * abs(top)


def _grid_point(me: Record, point: int) -> float:
    return me.upper if point == me.grid else me.lower + point * ((me.upper - me.lower) / me.grid)


def _polish(me: Record, worth: Step, state: int, start: float, cell: float) -> tuple[float, float]:
    """Climb to a local maximum within a cell of `start`: Newton steps, or else bisection."""
    span = me.upper - me.lower
    low, high = max(me.lower, start - cell), min(me.upper, start + cell)
    action, trial = start, start
    value, slope, curvature = -math.inf, math.inf, 0.0
    for _ in range(_MAX_POLISHES):
        trial_value, trial_slope, trial_curvature = worth(me, state, trial)
        # Very near the top, values differ by less than rounding but slopes still tell.
        flatter = abs(trial - action) < 1e-6 * span and abs(trial_slope) < abs(slope)
        if flatter or trial_value >= value - 1e-14 * abs(value):
            action, value, slope, curvature = trial, trial_value, trial_slope, trial_curvature
            if slope == 0.0 and not curvature > 0.0:
                break
            uphill_is_left = slope < 0.0 or (math.isnan(slope) and action == me.upper)
            low, high = (low, action) if uphill_is_left else (action, high)
        else:
            low, high = (trial, high) if trial < action else (low, trial)
        trial = action - slope / curvature
        usable = low < trial < high or abs(trial - action) <= _PRECISION * span
        if not (usable and -math.inf < curvature < 0.0):
            trial = (low + high) / 2
        if abs(trial - action) <= _PRECISION * span:
            break
    return action, value
