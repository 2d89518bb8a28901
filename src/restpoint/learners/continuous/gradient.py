"""`gradient` and `smoothed-gradient`: follow an estimate of the gradient of their own value.

    gradient             x <- clip(x + step estimate)
    smoothed-gradient    x <- clip(x + step V),    V <- V + smoothing (estimate - V)

The second is from Leslie's slides. Its V is the fast variable, so both have the field of
`solvers.continuous.gradient`. The estimate in a state is one of:

    "exact"    the gradient itself, from the game and the rivals' policies
    "noisy"    that, plus independent normal noise
    "payoff"   from its own payoffs alone. It plays x + u radius, with u = 1 or -1, and takes
               u (payoff + discount W(next) - W(state)) / radius, where W are values learnt by
               temporal differences. This is divided by the state's share of the visits so far.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array, Layout, Record
from restpoint.core.compiler import Step, inline
from restpoint.core.errors import InputError
from restpoint.core.linear import solve_in_place
from restpoint.core.settings import Number
from restpoint.engine.parts import Program
from restpoint.engine.random import normal, uniform
from restpoint.formulas.codegen import Expressions, differentiate, on_scalars
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous.actor import (
    ContinuousLearner,
    draw_policy,
    play_policy,
    policy_layout,
)
from restpoint.learners.continuous.defaults import mean_gradient
from restpoint.learners.continuous.exploration import exploration_rule
from restpoint.learners.learner import LEAST_MOVEMENT
from restpoint.learners.schedule import SCHEDULE, Level, Rate, Schedule, rate, without_rounding
from restpoint.solvers.continuous.field import Aim
from restpoint.solvers.continuous.gradient import GradientResponder, Outcomes, plain_outcomes

_STEP = Schedule(power=0.8, offset=100)

# The default Cournot duopoly has the width 3 and the mean gradient 1.75. There these shares give
# the step a scale of 1, and the noise a standard deviation of 0.5.
_STEP_SHARE, _NOISE_SHARE = 1.75 / 3, 0.5 / 1.75


class Gradient(ContinuousLearner):
    """Projected gradient ascent on its own value."""

    follows_game: ClassVar[tuple[str, ...]] = ("step", "noise")

    kind: Literal["gradient"] = "gradient"
    step: Level = _STEP  # in action squared per payoff, so it may exceed 1
    noise: Number = Field(
        0.5, ge=0, description='Give the standard deviation of a "noisy" estimate.'
    )
    estimate: Literal["exact", "noisy", "payoff"] = "noisy"
    radius: Rate = Schedule(power=0.2, offset=100, scale=0.5)
    value_step: Rate = Schedule(power=0.55, offset=1)

    def defaults_for(self, model: ContinuousModel, player: int) -> dict[str, Any]:
        width = model.width[player]
        gradient = mean_gradient(model, player) or model.stakes[player] / width
        return {
            "step": _STEP.scaled(_STEP_SHARE * width / gradient),
            "noise": without_rounding(_NOISE_SHARE * gradient),
        }

    def can_settle_in(self, model: ContinuousModel, player: int, periods: int) -> bool:
        reach = periods * self.step.at(periods) * mean_gradient(model, player)
        return not reach or bool(reach >= LEAST_MOVEMENT * model.width[player])

    @property
    def is_noisy(self) -> bool:
        return self.estimate == "payoff" or (self.estimate == "noisy" and self.noise > 0)

    def noise_variance(self, model: ContinuousModel, player: int) -> float | None:
        return {"exact": 0.0, "noisy": self.noise**2, "payoff": None}[self.estimate]

    def check(self, model: ContinuousModel, player: int) -> None:
        super().check(model, player)
        if not 0 < (first := self.radius.at(1)) <= 0.5:
            raise InputError(
                "radius", f"starts at {first:.3g} of the interval. Keep it in (0, 0.5]."
            )

    def why_no_field(self) -> str | None:
        if self.estimate == "payoff" and self.radius.limit:
            return "its `radius` does not fall to 0, so its estimates never become the gradient"
        return super().why_no_field()

    def aim(
        self, model: ContinuousModel, player: int, learners: Sequence[ContinuousLearner]
    ) -> Aim:
        felt = self.estimate == "payoff"
        outcomes = (
            experienced_outcomes(model, player, learners) if felt else plain_outcomes(model, player)
        )
        responder = GradientResponder(model, player, outcomes)
        return Aim([responder] * 3, speed=1 / responder.reach)

    def program(self, model: ContinuousModel, player: int, periods: int) -> Program:
        players, states = model.shape
        schedules = {name: step.model_dump() for name, step in self if isinstance(step, Schedule)}
        layout: Layout = [
            *policy_layout(),
            *((name, SCHEDULE) for name in schedules if name != "step"),
            *(
                (name, np.float64, (states,))
                for name in ("estimate", "smoothed", "value", "visits")
            ),
            *((name, np.float64) for name in ("discount", "noise", "tried")),
        ]
        values = (
            self.policy_values(model, player) | schedules | {"discount": model.discount[player]}
        )
        move = _smooth_and_move if "smoothing" in schedules else _move
        recorded = ("estimate", "smoothed") if "smoothing" in schedules else ("estimate",)
        if self.estimate == "payoff":
            return Program(
                layout,
                values,
                draw_policy,
                _try_aside,
                _learn_from_payoffs(move),
                recorded=recorded,
            )
        layout += [
            ("parameters", np.float64, model.parameters.shape),
            ("profile", np.float64, (players,)),
            ("system", np.float64, (states, states + 1)),
            ("slopes", np.float64, (states, states)),
        ]
        values |= {"parameters": model.parameters, "noise": self.noise * (self.estimate == "noisy")}
        outcomes = [
            (row[player], *moves)
            for row, moves in zip(model.payoffs, model.transitions, strict=True)
        ]
        learn = _learn_from_model(
            tuple(outcome + differentiate(outcome, (player,)) for outcome in outcomes), move
        )
        return Program(
            layout,
            values,
            draw_policy,
            play_policy,
            learn,
            needs=("policies",),
            recorded=recorded,
        )


class SmoothedGradient(Gradient):
    """Follows a running average of its gradient estimates."""

    kind: Literal["smoothed-gradient"] = "smoothed-gradient"  # type: ignore[assignment]
    smoothing: Rate = Schedule(power=0.4, offset=1)  # a longer lag can keep a point from attracting

    @property
    def gradient_smoothing(self) -> Schedule:
        return self.smoothing

    def why_no_field(self) -> str | None:
        if not self.smoothing.order < self.step.order:
            return "its `smoothing` is not on a faster timescale than its `step`; lower its power"
        return super().why_no_field()


def experienced_outcomes(
    model: ContinuousModel, player: int, learners: Sequence[ContinuousLearner]
) -> Outcomes:
    """Outcomes averaged over the rivals' uniform draws, which move with no policy."""
    plain = plain_outcomes(model, player)
    chances = tuple(learner.lasting_exploration for learner in learners)
    if not any(chances):
        return plain
    rule = exploration_rule(chances, 24, 4, 4000)
    drawn = (model.middle + rule.positions * model.width / 2)[..., None]

    def outcomes(policy: Array, by: tuple[int, ...]) -> Array:
        played = np.where(rule.explores[..., None], drawn, policy[:, None])
        found = plain(played.reshape(-1, *model.shape), by)
        weights = rule.weights * ~rule.explores[:, list(by)].any(axis=1)
        return np.tensordot(found.reshape(*played.shape[:2], *found.shape[1:]), weights, (1, 0))

    return outcomes


@inline
def _follow(me: Record, period: int, direction: Array) -> None:
    step = rate(me.step, period)
    for state in range(len(me.policy)):
        moved = me.policy[state] + step * direction[state]
        me.diverged |= math.isnan(moved)
        me.policy[state] = min(max(moved, me.lower), me.upper)


@inline
def _move(me: Record, period: int) -> None:
    _follow(me, period, me.estimate)


@inline
def _smooth_and_move(me: Record, period: int) -> None:
    _follow(me, period, me.smoothed)
    smoothing = rate(me.smoothing, period)
    for state in range(len(me.policy)):
        me.smoothed[state] += smoothing * (me.estimate[state] - me.smoothed[state])


@lru_cache(maxsize=64)
def _learn_from_model(jets: tuple[Expressions, ...], move: Step) -> Step:
    """Each state's jet is the payoff and the transition chances, and then their slopes."""
    jet, states = on_scalars(jets), len(jets)

    @inline
    def learn(
        me: Record,
        period: int,
        state: int,
        action: float,
        payoff: float,
        next_state: int,
        policies: Array,
    ) -> None:
        for s in range(states):
            for player in range(len(policies)):
                me.profile[player] = policies[player, s]
            found = jet(s, me.profile, me.parameters, me.parameters)
            me.system[s, states], me.estimate[s] = found[0], found[states + 1]
            for t in range(states):
                me.system[s, t] = (s == t) - me.discount * found[1 + t]
                me.slopes[s, t] = me.discount * found[states + 2 + t]
        if states > 1:
            solve_in_place(me.system, states)
        for s in range(states):
            for t in range(states if states > 1 else 0):
                me.estimate[s] += me.slopes[s, t] * me.system[t, states]
            if me.noise:
                me.estimate[s] += me.noise * normal(me)
        move(me, period)

    return learn


@inline
def _try_aside(me: Record, state: int, period: int) -> float:
    """Near a bound, the two actions tried are shifted to stay within it."""
    radius = rate(me.radius, period) * (me.upper - me.lower)
    me.tried = radius if uniform(me) < 0.5 else -radius
    centre = min(max(me.policy[state], me.lower + radius), me.upper - radius)
    return min(max(centre + me.tried, me.lower), me.upper)


@cache
def _learn_from_payoffs(move: Step) -> Step:
    @inline
    def learn(
        me: Record, period: int, state: int, action: float, payoff: float, next_state: int
    ) -> None:
        for s in range(len(me.policy)):
            me.estimate[s] = 0.0
            if period == 1:
                me.value[s] = payoff / (1 - me.discount)
        me.visits[state] += 1
        surprise = payoff + me.discount * me.value[next_state] - me.value[state]
        me.value[state] += rate(me.value_step, period) * surprise
        me.estimate[state] = surprise / me.tried * period / me.visits[state]
        move(me, period)

    return learn
