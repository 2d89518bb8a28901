"""The parametric critic of Possnig's Appendix B, as compiled steps.

With z the own action scaled to [-1, 1], each state s has

    payoff       f_u(z) = sum_k payoff_fit[s, k] z^k,              by least squares (equation 8);
    transitions  f_p(t | z) ~ exp(sum_k move_fit[s, t, k] z^k),    by maximum likelihood (13).

The planner then finds the fixed point of equation (5). The fits read only sums and a weighted list
of actions, so the same steps serve a window of samples and the population that it is drawn from.
A next state that the data never reach gets probability 0, which is the likelihood's supremum.
"""

import math

import numpy as np

from restpoint.core.arrays import Array, Layout, Record
from restpoint.core.compiler import inline
from restpoint.core.linear import solve_in_place
from restpoint.solvers.continuous.planner import planner, planner_layout

# Ridge penalties on all but the constant terms. They stand in for the paper's compact parameter
# space, keep a fit to a handful of samples finite, and fade as the window grows.
PAYOFF_RIDGE = 1e-6
MOVE_RIDGE = 1e-3

_NEVER = 1e-13  # a next state with a smaller share of the data is taken as unreached
_MAX_NEWTON_STEPS = 100


def critic_layout(states: int, payoff_degree: int, transition_degree: int, nodes: int) -> Layout:
    unknowns = max((states - 1) * (transition_degree + 1), payoff_degree + 1)
    return [
        *planner_layout(states),
        ("power_sums", np.float64, (states, 2 * payoff_degree + 1)),  # of z^k
        ("payoff_sums", np.float64, (states, payoff_degree + 1)),  # of payoff x z^k
        ("move_sums", np.float64, (states, states, transition_degree + 1)),  # of z^k, by next state
        ("payoff_fit", np.float64, (states, payoff_degree + 1)),
        ("move_fit", np.float64, (states, states, transition_degree + 1)),
        ("reached", np.int64, (states, states)),  # next states in the data, the commonest first
        ("reached_count", np.int64, (states,)),
        ("tolerance", np.float64),  # on the change in log odds that ends Newton's method
        ("nodes", np.float64, (nodes,)),  # the distribution of z in the state being fitted
        ("weights", np.float64, (nodes,)),
        ("node_count", np.int64),
        ("node_chances", np.float64, (states, nodes)),
        ("totals", np.float64, (2 * transition_degree + 1,)),
        ("normal_equations", np.float64, (unknowns, unknowns + 1)),
    ]


def critic_grid(payoff_degree: int, transition_degree: int) -> int:
    return 16 * max(2, payoff_degree, transition_degree)


def fit_state(me: Record, state: int) -> None:
    _fit_payoff(me, state)
    _list_reached(me, state)
    if me.reached_count[state] > 1:
        for _ in range(_MAX_NEWTON_STEPS):
            if not _improve_moves(me, state) > me.tolerance:
                break


def _fit_payoff(me: Record, state: int) -> None:
    system, terms = me.normal_equations, me.payoff_fit.shape[1]
    for row in range(terms):
        for column in range(terms):
            system[row, column] = me.power_sums[state, row + column]
        system[row, terms] = me.payoff_sums[state, row]
        if row > 0 or me.power_sums[state, 0] == 0.0:
            system[row, row] += PAYOFF_RIDGE
    solve_in_place(system, terms)
    for row in range(terms):
        me.payoff_fit[state, row] = system[row, terms]


def _list_reached(me: Record, state: int) -> None:
    """List the next states, and measure the last fit's log odds against the commonest."""
    states, terms = me.move_fit.shape[1], me.move_fit.shape[2]
    sums, fit = me.move_sums[state], me.move_fit[state]
    base = state
    for following in range(states):
        if sums[following, 0] > sums[base, 0]:
            base = following
    me.reached[state, 0], count = base, 1
    for following in range(states):
        if following == base:
            continue
        reached = sums[following, 0] > _NEVER * sums[base, 0]
        is_new = fit[following, 0] == 0.0 and fit[base, 0] == 0.0
        for k in range(terms):
            fit[following, k] = fit[following, k] - fit[base, k] if reached else 0.0
        if reached:
            me.reached[state, count] = following
            count += 1
            if is_new:
                fit[following, 0] = math.log(sums[following, 0] / sums[base, 0])
    for k in range(terms):
        fit[base, k] = 0.0
    me.reached_count[state] = count


def _improve_moves(me: Record, state: int) -> float:
    """One Newton step up the likelihood. Returns a bound on its change to any log odds."""
    system, fit, reached = me.normal_equations, me.move_fit[state], me.reached[state]
    terms, others = me.move_fit.shape[2], me.reached_count[state] - 1
    size = others * terms
    for node in range(me.node_count):
        _predict_moves(me, state, me.nodes[node])
        for other in range(others):
            me.node_chances[other, node] = me.chances[reached[1 + other]]
    for first in range(others):
        following = reached[1 + first]
        _sum_powers(me, first, -1)
        for k in range(terms):
            penalty = MOVE_RIDGE * fit[following, k] if k > 0 else 0.0
            system[first * terms + k, size] = (
                me.move_sums[state, following, k] - me.totals[k] - penalty
            )
        for second in range(first + 1):
            _sum_powers(me, first, second)
            for k in range(terms):
                for m in range(terms):
                    row, column = first * terms + k, second * terms + m
                    ridge = MOVE_RIDGE if row == column and k > 0 else 0.0
                    system[row, column] = system[column, row] = me.totals[k + m] + ridge
    solve_in_place(system, size)

    largest = next_largest = 0.0
    for other in range(others):
        reach = 0.0
        for k in range(terms):
            reach += abs(system[other * terms + k, size])
        if not math.isfinite(reach):
            return 0.0
        largest, next_largest = max(largest, reach), max(next_largest, min(largest, reach))
    change = largest + next_largest
    # Curvature changes by at most the factor exp(change), so this damping always gains likelihood.
    damping = math.log1p(change) / change if change > 0.0 else 0.0
    for row in range(size):
        fit[reached[1 + row // terms], row % terms] += damping * system[row, size]
    return change


def _sum_powers(me: Record, first: int, second: int) -> None:
    """Set `me.totals[k]` to the data's sum of z^k times the chance of one next state.

    Unless `second` is -1, times the covariance of two next states' indicators instead.
    """
    for k in range(len(me.totals)):
        me.totals[k] = 0.0
    for node in range(me.node_count):
        term = me.weights[node] * me.node_chances[first, node]
        if second >= 0:
            term *= (first == second) - me.node_chances[second, node]
        for k in range(len(me.totals)):
            me.totals[k] += term
            term *= me.nodes[node]


@inline
def _polynomial(coefficients: Array, z: float) -> tuple[float, float, float]:
    """The value and first two derivatives, by Horner's rule."""
    value = slope = curvature = 0.0
    for k in range(len(coefficients) - 1, -1, -1):
        curvature = curvature * z + 2 * slope
        slope = slope * z + value
        value = value * z + coefficients[k]
    return value, slope, curvature


@inline
def _predict_moves(me: Record, state: int, z: float) -> None:
    """Write f_p into `me.chances`, for the reached next states only."""
    top = total = 0.0
    for k in range(me.reached_count[state]):
        following = me.reached[state, k]
        me.chances[following] = _polynomial(me.move_fit[state, following], z)[0]
        top = max(top, me.chances[following])
    for k in range(me.reached_count[state]):
        following = me.reached[state, k]
        odds = me.chances[following] - top
        me.chances[following] = 1.0 if odds == 0.0 else math.exp(odds)
        total += me.chances[following]
    for k in range(me.reached_count[state]):
        me.chances[me.reached[state, k]] *= 1 / total


@inline
def scaled(me: Record, action: float) -> float:
    return (2 * action - me.lower - me.upper) / (me.upper - me.lower)


def _forecast(me: Record, state: int, action: float) -> float:
    for following in range(len(me.chances)):
        me.chances[following] = 0.0
    _predict_moves(me, state, scaled(me, action))
    return _polynomial(me.payoff_fit[state], scaled(me, action))[0]


def _worth(me: Record, state: int, action: float) -> tuple[float, float, float]:
    z, stretch = scaled(me, action), 2 / (me.upper - me.lower)
    _predict_moves(me, state, z)
    onward = mean_tilt = 0.0
    for k in range(me.reached_count[state]):
        following = me.reached[state, k]
        onward += me.chances[following] * me.onward[following]
        mean_tilt += me.chances[following] * _polynomial(me.move_fit[state, following], z)[1]
    value, slope, curvature = _polynomial(me.payoff_fit[state], z)
    for k in range(me.reached_count[state]):
        following = me.reached[state, k]
        _, tilt, bend = _polynomial(me.move_fit[state, following], z)
        surprise = me.chances[following] * (me.onward[following] - onward)
        slope += surprise * tilt
        curvature += surprise * (bend + tilt * (tilt - 2 * mean_tilt))
    return value + onward, slope * stretch, curvature * stretch * stretch


plan_with_critic = planner(_worth, _forecast)
