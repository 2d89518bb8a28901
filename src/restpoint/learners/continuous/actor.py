"""The actor that Possnig's learners share (his equations 2, 4 and 6). In every state,

    x <- x + step_n (aim - x + M).

The noise M is uniform and symmetric, and narrows near a bound, so that it has mean zero and keeps
x in bounds (Definition 3, items 3 to 5). The aim is recomputed on a cadence, and held in between.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Layout, Record
from restpoint.core.compiler import inline
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, OneOrEach, each
from restpoint.engine.random import uniform
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.learner import Learner
from restpoint.learners.schedule import SCHEDULE, Rate, Schedule, rate
from restpoint.solvers.continuous.field import Aim

_STALEST = 0.05  # the policy covers at most this share of the way to an aim before the next
_URGENT = 0.3  # while the aim moves fast, the wait shrinks to this power of the usual one

Start = Annotated[
    OneOrEach[Number] | None,
    Field(description="Give an action, or one per state. Leave it out for uniform draws."),
]


class ContinuousLearner(Learner):
    """The settings of any learner in a continuous game."""

    step: Rate = Schedule(power=0.8, offset=100)
    start: Start = None

    @abstractmethod
    def aim(
        self, model: ContinuousModel, player: int, learners: Sequence[ContinuousLearner]
    ) -> Aim:
        """What the learner moves toward in the limit, when these are all the players' learners."""

    @property
    def lasting_exploration(self) -> float:
        """The long-run chance of playing a uniform draw instead of the policy."""
        return 0.0

    @property
    def chooses_actions(self) -> bool:
        """Whether a user's code chooses its actions, which may then be any."""
        return False

    @property
    def is_noisy(self) -> bool:
        return True

    def noise_variance(self, model: ContinuousModel, player: int) -> float | None:
        """The variance of each state's update at rest, per unit step; None if it is not known."""
        return None

    @property
    def gradient_smoothing(self) -> Schedule | None:
        """The step of a running average of its estimates, if its policy follows one."""
        return None

    def caveat(self) -> str | None:
        """What a reader must know of a prediction for this learner."""
        return None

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

    def policy_values(self, model: ContinuousModel, player: int) -> dict[str, Any]:
        return {
            "step": self.step.model_dump(),
            "lower": model.lower[player],
            "upper": model.upper[player],
            "draws_start": self.start is None,
            "policy": self.start or 0.0,
        }


class Follower(ContinuousLearner):
    """One that moves toward an aim, with noise."""

    noise: Number = Field(
        0.1, ge=0, description="Give the noise's half-width as a share of the action interval."
    )

    @property
    def is_noisy(self) -> bool:
        return self.noise > 0

    def actor_values(self, model: ContinuousModel, player: int) -> dict[str, Any]:
        return self.policy_values(model, player) | {"noise": self.noise * model.width[player]}


class Actor(Follower):
    """One that computes its aim itself, on a cadence."""

    refit_power: Number = Field(
        0.5, ge=0, lt=1, description="Give r to refit every n^r periods; 0 is every period."
    )

    def actor_values(self, model: ContinuousModel, player: int) -> dict[str, Any]:
        return super().actor_values(model, player) | {"refit_power": self.refit_power}


def unexplored(exploration: Schedule) -> str | None:
    """Why a critic with this exploration has no limit, if it has none."""
    if exploration.limit:
        return None
    return "its exploration ends at 0, so no data identify its critic; give it a `floor`"


def policy_layout() -> Layout:
    return [
        ("step", SCHEDULE),
        ("lower", np.float64),
        ("upper", np.float64),
        ("draws_start", np.bool_),
    ]


def actor_layout(states: int) -> Layout:
    """The actor also reads `lower` and `upper`, which a planner's fields include."""
    return [
        ("step", SCHEDULE),
        ("noise", np.float64),
        ("aim", np.float64, (states,)),
        ("next_refit", np.int64),
        ("refit_power", np.float64),
        ("draws_start", np.bool_),
    ]


def draw_policy(me: Record) -> None:
    if me.draws_start:
        for state in range(len(me.policy)):
            me.policy[state] = me.lower + uniform(me) * (me.upper - me.lower)


def start_actor(me: Record) -> None:
    draw_policy(me)
    for state in range(len(me.policy)):
        me.aim[state] = me.policy[state]


@inline
def play_policy(me: Record, state: int, period: int) -> float:
    return me.policy[state]


@inline
def explore(me: Record, state: int, period: int) -> float:
    """The policy, or with the chance `exploration` a uniform draw."""
    chance, draw = rate(me.exploration, period), uniform(me)
    # Given that it fell below `chance`, the draw is uniform up to there.
    return me.lower + draw / chance * (me.upper - me.lower) if draw < chance else me.policy[state]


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
