"""The limiting ODE of a table of learners: its field, and how fast each player moves in it."""

from collections.abc import Sequence

import numpy as np

from restpoint.dynamics.stability import Timescales
from restpoint.equilibrium.field import ResponseField
from restpoint.games.model import ContinuousModel
from restpoint.learners.actor import Learner


def why_no_field(model: ContinuousModel, learners: Sequence[Learner]) -> str | None:
    for name, learner in zip(model.players, learners, strict=True):
        if reason := learner.why_no_field():
            return f"The learner of {name} has no limiting ODE: {reason}."
    return None


def limiting_field(model: ContinuousModel, learners: Sequence[Learner]) -> ResponseField:
    """F + g of Possnig's Proposition 1."""
    return ResponseField(model, [each.aim(model, i, learners) for i, each in enumerate(learners)])


def timescales(model: ContinuousModel, learners: Sequence[Learner]) -> Timescales:
    """Steps that vanish faster are a slower level. Within a level, the largest has weight 1."""
    steps = [learner.step for learner in learners]
    orders = sorted({step.order for step in steps}, reverse=True)
    levels = np.array([orders.index(step.order) for step in steps])
    sizes = np.array([step.limit or step.scale for step in steps])
    weights = sizes / [sizes[levels == level].max() for level in levels]
    return Timescales(levels.repeat(len(model.states)), weights.repeat(len(model.states)))
