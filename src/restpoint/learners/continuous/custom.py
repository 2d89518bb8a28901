"""A user's own rule for continuous games. `learners.custom` lists the parts of a rule."""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, cast

import numpy as np

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import Step, inline
from restpoint.core.errors import InputError
from restpoint.engine.parts import Program
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous.actor import ContinuousLearner, draw_policy, policy_layout
from restpoint.learners.continuous.gradient import experienced_outcomes
from restpoint.learners.custom import Custom
from restpoint.learners.schedule import rate
from restpoint.solvers.continuous.field import Aim
from restpoint.solvers.continuous.gradient import Drift, GradientResponder


class ContinuousRule(Custom, ContinuousLearner):
    """`me.policy` is [state], and `me.lower` and `me.upper` are the bounds, to which it is clipped.

    In `field`, `policy` is [..., state]. `payoffs(actions)` gives, in that shape, the value of
    playing these actions for one period and the policy after it.
    """

    @staticmethod
    def act(me: Record, state: int) -> float:
        return me.policy[state]

    @property
    def chooses_actions(self) -> bool:
        return type(self).act is not ContinuousRule.act

    def why_no_field(self) -> str | None:
        return Custom.why_no_field(self) or ContinuousLearner.why_no_field(self)

    def aim(
        self, model: ContinuousModel, player: int, learners: Sequence[ContinuousLearner]
    ) -> Aim:
        earnings = GradientResponder(model, player, experienced_outcomes(model, player, learners))

        def drift(policy: Array) -> Array:
            found = np.asarray(
                cast(Any, self).field(policy[:, player].copy(), partial(earnings.q, policy))
            )
            if found.shape != policy[:, player].shape:
                raise InputError(f"{type(self).__name__}.field", "should have the policy's shape.")
            return found

        strongest = np.nanmax(np.abs(drift(model.in_every_state(model.probes(64)))))
        reach = 0.25 * model.width[player] / (strongest or 1.0)

        def respond(policy: Array, pivot: Array) -> Drift:
            unknown = partial(np.full, (len(policy), policy.shape[2], *model.shape), np.nan)
            return Drift(policy[:, player], reach * drift(policy), unknown)

        return Aim([respond] * 3, speed=1 / reach)

    def program(self, model: ContinuousModel, player: int, periods: int) -> Program:
        layout, values = self.own_memory(model.shape[1:], policy_layout())
        values |= self.policy_values(model, player)
        return Program([*policy_layout(), *layout], values, *_steps(*self.steps()), checked=True)


@cache
def _steps(begin: Step, choose: Step, update: Step) -> tuple[Step, Step, Step]:
    """The engine's steps. They only refer to the user's, so the compiler sees any edit."""

    def start(me: Record) -> None:
        draw_policy(me)
        begin(me)

    @inline
    def act(me: Record, state: int, period: int) -> float:
        return min(max(choose(me, state), me.lower), me.upper)

    @inline
    def learn(
        me: Record, period: int, state: int, action: float, payoff: float, next_state: int
    ) -> None:
        update(me, rate(me.step, period), state, action, payoff, next_state)
        for s in range(len(me.policy)):
            if math.isfinite(me.policy[s]):
                me.policy[s] = min(max(me.policy[s], me.lower), me.upper)
            else:
                me.diverged = True

    return start, act, learn
