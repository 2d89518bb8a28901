"""The actor that Possnig's learners share (his equations 2, 4 and 6). In every state,

    x <- x + step_n (aim - x + M).

The noise M is uniform and symmetric, and narrows near a bound, so that it has mean zero and keeps
x in bounds (Definition 3, items 3 to 5). The aim is recomputed on a cadence, and held in between.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Layout, Record
from restpoint.core.compiler import inline
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, OneOrEach, each
from restpoint.engine.random import uniform
from restpoint.equilibrium.field import Aim
from restpoint.games.model import ContinuousModel
from restpoint.learners.learner import Learner
from restpoint.learners.schedule import SCHEDULE, Rate, Schedule, rate

_STALEST = 0.05  # the policy covers at most this share of the way to an aim before the next
_URGENT = 0.3  # while the aim moves fast, the wait shrinks to this power of the usual one


class Actor(Learner):
    """The settings of any learner in a continuous game."""

    plays: ClassVar[type] = ContinuousModel

    step: Rate = Schedule(power=0.8, offset=100)
    noise: Number = Field(
        0.1, ge=0, description="Give the noise's half-width as a share of the action interval."
    )
    start: OneOrEach[Number] | None = Field(
        None, description="Give an action, or one per state. Leave it out for uniform draws."
    )
    refit_power: Number = Field(
        0.5, ge=0, lt=1, description="Give r to refit every n^r periods; 0 is every period."
    )

    @abstractmethod
    def aim(self, model: ContinuousModel, player: int, table: Sequence["Actor"]) -> Aim:
        """What the learner moves toward in the limit, seated among `table`."""

    @property
    def lasting_exploration(self) -> float:
        """The long-run chance of playing a uniform draw instead of the policy."""
        return 0.0

    def why_no_field(self) -> str | None:
        return None if self.step.at(1) else "its step is 0, so it never leaves its first policy"

    def is_biased(self) -> bool:
        """Whether its aim can differ from the true best response."""
        return True

    def check(self, model: ContinuousModel, player: int) -> None:
        lower, upper = model.lower[player], model.upper[player]
        if self.start is not None:
            actions = each("start", self.start, len(model.states), "state")
            if not lower <= min(actions) <= max(actions) <= upper:
                fix = (
                    f"Keep it within the bounds of {model.players[player]}, [{lower:g}, {upper:g}]."
                )
                raise InputError("start", f"is out of bounds. {fix}", self.start)

    def actor_values(self, model: ContinuousModel, player: int) -> dict[str, Any]:
        return {
            "step": self.step.model_dump(),
            "noise": self.noise * model.width[player],
            "refit_power": self.refit_power,
            "draws_start": self.start is None,
            "policy": self.start or 0.0,
        }


def actor_layout(states: int) -> Layout:
    """The actor also reads `lower` and `upper` from the planner's fields."""
    return [
        ("step", SCHEDULE),
        ("noise", np.float64),
        ("aim", np.float64, (states,)),
        ("next_refit", np.int64),
        ("refit_power", np.float64),
        ("draws_start", np.bool_),
    ]


def start_actor(me: Record) -> None:
    for state in range(len(me.policy)):
        if me.draws_start:
            me.policy[state] = me.lower + uniform(me) * (me.upper - me.lower)
        me.aim[state] = me.policy[state]


@inline
def move_actor(me: Record, period: int) -> None:
    step = rate(me.step, period)
    lower, upper, widest = me.lower, me.upper, step * me.noise
    for state in range(len(me.policy)):
        mean = me.policy[state] + step * (me.aim[state] - me.policy[state])
        reach = min(widest, mean - lower, upper - mean)
        # The bounds can only undo rounding here.
        me.policy[state] = min(max(mean + reach * (2 * uniform(me) - 1), lower), upper)


def set_next_refit(me: Record, period: int, safe_wait: float) -> None:
    """`safe_wait` is for how many periods the aim is expected to stay as good as unchanged."""
    usual = period**me.refit_power
    wait = min(usual, _STALEST / rate(me.step, period), max(safe_wait, usual**_URGENT))
    me.next_refit = period + max(1, int(wait))
