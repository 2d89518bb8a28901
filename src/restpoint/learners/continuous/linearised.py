"""Learners in a continuous game, linearised at a rest point for `dynamics.rates`."""

from collections.abc import Sequence

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.field import width
from restpoint.dynamics.newton import unit_equations
from restpoint.dynamics.rates import Linearised
from restpoint.learners.continuous.actor import ContinuousLearner
from restpoint.learners.limit import by_schedules
from restpoint.solvers.continuous.field import ResponseField


def linearise(
    field: ResponseField, learners: Sequence[ContinuousLearner], point: Array, noise: Array
) -> Linearised:
    """`noise` is the covariance of the learners' estimates of their own drift."""
    scale, states = width(field), len(field.model.states)
    unit = unit_equations(field, point[None]).jacobian[0]
    jacobian = field.speeds[:, None] * unit * scale[:, None] / scale
    owners = [learner for learner in learners for _ in range(states)]
    # A smoothed gradient is one more variable. It takes the estimate, and the policy follows it.
    smoothed = {k: step for k, owner in enumerate(owners) if (step := owner.gradient_smoothing)}
    size, extra = len(point), np.arange(len(point), len(point) + len(smoothed))
    takes, own = np.arange(size), np.array([*smoothed], dtype=int)
    takes[own] = extra
    whole, shocks = np.zeros((2, size + len(extra), size + len(extra)))
    whole[takes, :size], shocks[np.ix_(takes, takes)] = jacobian, noise
    whole[own, extra], whole[extra, extra] = 1, -1
    ranges = np.concatenate([scale, (scale * field.speeds)[own] + np.sqrt(np.diag(noise))[own]])
    schedules = [*(owner.step for owner in owners), *smoothed.values()]
    return by_schedules(whole, shocks, schedules, ranges, np.eye(size, len(whole)))
