"""Learners in a continuous game, linearised at a rest point for `dynamics.rates`."""

from collections.abc import Sequence

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.field import width
from restpoint.dynamics.newton import unit_equations
from restpoint.dynamics.rates import Linearised
from restpoint.equilibrium.field import ResponseField
from restpoint.learners.actor import ContinuousLearner
from restpoint.learners.gradient import SmoothedGradient
from restpoint.learners.schedule import Schedule


def by_schedules(
    jacobian: Array,
    noise: Array,
    schedules: Sequence[Schedule],
    ranges: Array,
    view: Array,
    shares: Array | None = None,
) -> Linearised:
    """With a schedule for each coordinate, which is updated in these `shares` of the periods."""
    often = np.ones(len(schedules)) if shares is None else shares

    def steps(period: float) -> Array:
        return np.array(
            [m * it.at(max(m * period, 1)) for m, it in zip(often, schedules, strict=True)]
        )

    powers = np.array([np.inf if it.order[0] else it.order[1] for it in schedules])
    return Linearised(
        jacobian, noise / np.sqrt(np.outer(often, often)), steps, powers, ranges, view
    )


def linearise(
    field: ResponseField, learners: Sequence[ContinuousLearner], point: Array, noise: Array
) -> Linearised:
    """`noise` is the covariance of the learners' estimates of their own drift."""
    scale, states = width(field), len(field.model.states)
    unit = unit_equations(field, point[None]).jacobian[0]
    jacobian = field.speeds[:, None] * unit * scale[:, None] / scale
    seats = [learner for learner in learners for _ in range(states)]
    # A smoothed gradient is one more variable. It takes the estimate, and the policy follows it.
    smoothed = {k: it.smoothing for k, it in enumerate(seats) if isinstance(it, SmoothedGradient)}
    size, extra = len(point), np.arange(len(point), len(point) + len(smoothed))
    takes, own = np.arange(size), np.array([*smoothed], dtype=int)
    takes[own] = extra
    whole, shocks = np.zeros((2, size + len(extra), size + len(extra)))
    whole[takes, :size], shocks[np.ix_(takes, takes)] = jacobian, noise
    whole[own, extra], whole[extra, extra] = 1, -1
    ranges = np.concatenate([scale, (scale * field.speeds)[own] + np.sqrt(np.diag(noise))[own]])
    schedules = [*(it.step for it in seats), *smoothed.values()]
    return by_schedules(whole, shocks, schedules, ranges, np.eye(size, len(whole)))
