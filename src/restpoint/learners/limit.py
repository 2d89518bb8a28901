"""The limiting ODE of a table of learners: its field, and how fast each player moves in it."""

from collections.abc import Sequence

import numpy as np

from restpoint.dynamics.stability import Timescales
from restpoint.equilibrium.field import ResponseField
from restpoint.games.game import Model
from restpoint.games.grid.model import GridModel
from restpoint.games.model import ContinuousModel
from restpoint.learners.actor import ContinuousLearner
from restpoint.learners.learner import Learner
from restpoint.learners.schedule import Schedule


def why_no_field(model: Model | GridModel, learners: Sequence[Learner]) -> str | None:
    for name, learner in zip(model.players, learners, strict=True):
        if reason := learner.why_no_field():
            return f"The learner of {name} has no limiting ODE: {reason}."
    return None


def limiting_field(model: ContinuousModel, learners: Sequence[ContinuousLearner]) -> ResponseField:
    """F + g of Possnig's Proposition 1."""
    return ResponseField(model, [each.aim(model, i, learners) for i, each in enumerate(learners)])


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
