"""`best-response`: knows the game and the rivals' policies (Possnig, Definition 3 and Remark 3).

    x <- x + step_n (B(x) + g(x) - x + M)

B is the global best response. The bias g is a formula in the players' policies for the same
state; B + g is held within the action bounds. The limiting field is F_B + g.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
import sympy

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import Step, inline
from restpoint.core.settings import OneOrByName, by_name
from restpoint.engine.parts import Program
from restpoint.formulas.codegen import Expressions, entry, has_jump, on_scalars
from restpoint.formulas.parsing import Formula, Scope
from restpoint.games.continuous.checks import WANTED, check_finite, refuse_jump
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners.continuous.actor import (
    Actor,
    ContinuousLearner,
    actor_layout,
    move_actor,
    play_policy,
    set_next_refit,
    start_actor,
)
from restpoint.learners.schedule import rate
from restpoint.solvers.continuous.best_response import TrueModel
from restpoint.solvers.continuous.field import Aim, true_aim

_DRIFT_STEPS = 5


class BestResponse(Actor):
    """Moves toward its true best response, plus an optional bias."""

    kind: Literal["best-response"] = "best-response"
    bias: OneOrByName[Formula] | None = None

    def is_biased(self) -> bool:
        return self.bias is not None

    def noise_variance(self, model: ContinuousModel, player: int) -> float:
        return (self.noise * model.width[player]) ** 2 / 3

    def check(self, model: ContinuousModel, player: int) -> None:
        super().check(model, player)
        if self.bias is not None and WANTED.get():
            formulas = by_name("bias", self.bias, model.states, "state")
            for (field, text), bias in zip(formulas, self._bias(model, player), strict=True):
                refuse_jump((field, text) if has_jump(bias) else None)
                check_finite(model, field, text, bias)

    def aim(
        self, model: ContinuousModel, player: int, learners: Sequence[ContinuousLearner]
    ) -> Aim:
        return true_aim(model, player, self._bias(model, player) if self.is_biased() else None)

    def program(self, model: ContinuousModel, player: int, periods: int) -> Program:
        known = TrueModel(model, player)
        return Program(
            layout=[
                *actor_layout(len(model.states)),
                *known.layout,
                ("bias", np.float64, (len(model.states),)),
                ("stakes", np.float64),
                ("last_refit", np.int64),
            ],
            values=self.actor_values(model, player)
            | known.values
            | {"stakes": model.stakes[player], "least_gain": 1e-9},
            start=start_actor,
            act=play_policy,
            learn=_learn_step(known.step, self._bias(model, player)),
            needs=("policies",),
        )

    def _bias(self, model: ContinuousModel, player: int) -> Expressions:
        if self.bias is None:
            return (sympy.S.Zero,) * len(model.states)
        definitions = model.scope.definitions
        own = {} if "own" in definitions else {"own": entry("a", player)}
        scope = Scope(own | model.scope.symbols, definitions)
        return tuple(scope.parse(*g) for g in by_name("bias", self.bias, model.states, "state"))


@lru_cache(maxsize=64)
def _learn_step(respond: Step, biases: Expressions) -> Step:
    bias = on_scalars(tuple((g,) for g in biases))

    def refit(me: Record, period: int, policies: Array) -> None:
        for state in range(len(me.aim)):
            for player in range(len(policies)):
                me.profiles[state, player] = policies[player, state]
            me.bias[state] = bias(state, me.profiles[state], me.parameters, me.parameters)[0]
            me.pivot[state] = me.policy[state] - me.bias[state]
        respond(me)
        closest, moved = math.inf, 0.0
        for state in range(len(me.aim)):
            aim = min(max(me.best[state] + me.bias[state], me.lower), me.upper)
            closest = min(closest, me.gap[state] / me.stakes)
            moved = max(moved, abs(aim - me.aim[state]) / (me.upper - me.lower))
            me.aim[state] = aim
        # A stale aim would add a cycle of its own around a weakly attracting rest point. So come
        # back before the aim can jump, and before it drifts by more than a few steps.
        step = rate(me.step, period)
        until_drift = _DRIFT_STEPS * step * (period - me.last_refit) / moved if moved else math.inf
        me.last_refit = period
        set_next_refit(me, period, min(closest / (4 * step), until_drift))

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
        if period >= me.next_refit:
            refit(me, period, policies)
        move_actor(me, period)

    return learn
