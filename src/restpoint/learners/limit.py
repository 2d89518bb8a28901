"""What every limiting ODE of learners needs: whether there is one, and its variables' speeds."""

from collections.abc import Sequence

import numpy as np

from restpoint.core.arrays import Array
from restpoint.dynamics.rates import Linearised
from restpoint.dynamics.stability import Timescales
from restpoint.games.game import AnyModel
from restpoint.learners.learner import Learner
from restpoint.learners.schedule import Schedule


def why_no_field(model: AnyModel, learners: Sequence[Learner]) -> str | None:
    for name, learner in zip(model.players, learners, strict=True):
        if reason := learner.why_no_field_in(model):
            return f"The learner of {name} has no limiting ODE: {reason}."
    return None


def timescales(steps: Sequence[Schedule], sizes: Sequence[int]) -> Timescales:
    """Steps that vanish faster are a slower level. Within a level, the largest has weight 1.

    Each step moves as many coordinates as its entry of `sizes`.
    """
    moving = [step for step, size in zip(steps, sizes, strict=True) if size]
    orders = sorted({step.order for step in moving}, reverse=True)
    levels = np.array([orders.index(step.order) for step in moving], dtype=np.intp)
    scales = np.array([step.limit or step.scale for step in moving])
    weights = scales / [scales[levels == level].max() for level in levels]
    counts = [size for size in sizes if size]
    return Timescales(levels.repeat(counts), weights.repeat(counts))


def by_schedules(
    jacobian: Array,
    noise: Array,
    schedules: Sequence[Schedule],
    ranges: Array,
    view: Array,
    shares: Array | None = None,
) -> Linearised:
    """The linearised recursion, if each coordinate is updated in these `shares` of periods."""
    often = np.ones(len(schedules)) if shares is None else shares

    def steps(period: float) -> Array:
        return np.array(
            [
                m * schedule.at(max(m * period, 1))
                for m, schedule in zip(often, schedules, strict=True)
            ]
        )

    powers = np.array(
        [np.inf if schedule.order[0] else schedule.order[1] for schedule in schedules]
    )
    return Linearised(
        jacobian, noise / np.sqrt(np.outer(often, often)), steps, powers, ranges, view
    )
