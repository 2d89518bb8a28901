"""`individual-q` and `decentralised-q`: see only the state, their own action and their own payoff.

Each plays pi = softmax(Q / temperature). For the action a that it played in state s,

    Q(s, a) <- Q(s, a) + min(1, step / pi(s, a)) (payoff + discount V(next) - Q(s, a))

Dividing by pi makes every action's estimate move at one mean rate, so the field is the Q dynamics,
dQ/dt = q(., rivals' pi) - Q, where q is the auxiliary game. The clip is Sayin et al.'s (2021).
Leslie's slides give three rules for V:

    "slow"   V(s) <- V(s) + value_step (pi . Q - V(s)), on a slower timescale
    "mean"   V = pi . Q; this is individual Q-learning (Leslie and Collins, 2005)
    "max"    V = max Q, and the step is not divided by pi
"""

from abc import abstractmethod
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import Step, inline
from restpoint.core.errors import InputError
from restpoint.core.settings import IF_GIVEN
from restpoint.engine.parts import Program
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.schedule import Level, Rate, Schedule, rate
from restpoint.learners.tabular.base import (
    DEFAULT_TEMPERATURE,
    Adaptive,
    Pace,
    PlayerView,
    kept_values,
)
from restpoint.learners.tabular.defaults import exploring_temperature, for_horizon, for_temperature
from restpoint.learners.tabular.steps import mean, move_toward, play_policy, softmax, start_policy
from restpoint.solvers.tabular.field import Chooser

LEAST_FIRST_CHANCE = 1e-6  # a softmax cannot start at 0

_STEP = Schedule(power=0.8, offset=1000)
_VALUE_STEP = Schedule(power=0.9, offset=1000, scale=10)
_LONG_FUTURE = 0.8  # a discount


class PayoffBased(Adaptive):
    """A learner that must try its actions to know them."""

    must_try_actions: ClassVar[bool] = True
    follows_game: ClassVar[tuple[str, ...]] = ("temperature", "initial")

    temperature: Level = DEFAULT_TEMPERATURE
    initial: Annotated[Literal["middle", "highest"] | None, IF_GIVEN] = None

    def defaults_for(self, model: TabularGame, player: int) -> dict[str, Any]:
        """With a long future, values start high.

        A rarely tried action keeps an old estimate. If values rise meanwhile, that estimate looks
        ever worse and the action is never tried again. If they fall, it is soon tried.
        """
        defaults: dict[str, Any] = {"temperature": exploring_temperature(model, player)}
        if model.discount[player] > _LONG_FUTURE and "step" not in self.model_fields_set:
            defaults["initial"] = "highest"
        return defaults

    def first_payoff(self, model: TabularGame, player: int) -> float:
        above = model.payoff_range[player] / 2 if self.initial == "highest" else 0.0
        return super().first_payoff(model, player) + float(above)

    def check(self, model: TabularGame, player: int) -> None:
        super().check(model, player)
        if not self.temperature.at(1):
            raise InputError(
                "temperature", "leaves the learner no way to explore. Keep it above 0.", 0
            )

    def chooser(self, model: DenseGame, player: int) -> Chooser:
        return Chooser(self.temperature.limit)


class SoftmaxQ(PayoffBased):
    follows_game: ClassVar[tuple[str, ...]] = (*PayoffBased.follows_game, "step")

    step: Rate = _STEP

    def defaults_for(self, model: TabularGame, player: int) -> dict[str, Any]:
        defaults = super().defaults_for(model, player)
        given = "temperature" in self.model_fields_set
        first = (self.temperature if given else defaults["temperature"]).at(1)
        step = for_horizon(_STEP, model, player)
        return defaults | {"step": for_temperature(step, model, player, first)}

    @property
    @abstractmethod
    def rule(self) -> str:
        """Which V it uses."""

    def chooser(self, model: DenseGame, player: int) -> Chooser:
        return Chooser(self.temperature.limit, greedy=self.rule == "max")

    def variables(self, model: TabularGame, player: int) -> dict[str, Pace]:
        paces = {"q": Pace(self.step, when_played=self.rule == "max")}
        if self.rule == "slow" and model.discount[player]:
            paces["value"] = Pace(self.schedules["value_step"])
        return paces

    def mixes(self, view: PlayerView) -> Array:
        return view.logit(view.own["q"])

    def targets(self, view: PlayerView, plays: Array) -> dict[str, Array]:
        q = view.own["q"]
        earned: Array = (plays[:, view.player] * q).sum(axis=-1)
        if self.rule == "max":
            earned = view.highest(q)
        return {"q": view.payoffs(plays, view.own.get("value", earned)), "value": earned}

    def program(self, model: TabularGame, player: int, periods: int) -> Program:
        layout, values = self.memory_with_values(model, player)
        return Program(
            # The average of past policies, at the pace of Q, is only for the Lyapunov function.
            layout=[*layout, ("average", np.float64, model.shape[1:])],
            values=values,
            start=_start,
            act=play_policy,
            learn=_learn_step(self.rule),
            recorded=("q", "value", "average"),
            kept=kept_values(model),
            policy=(np.float64, model.shape[1:]),
        )


class IndividualQ(SoftmaxQ):
    """Q-learning of its own actions' payoffs, on one timescale."""

    kind: Literal["individual-q"] = "individual-q"

    @property
    def rule(self) -> str:
        return "mean"


class DecentralisedQ(SoftmaxQ):
    """Fast Q and slow V, or with `value`, one of the two forerunners on a single timescale."""

    follows_game: ClassVar[tuple[str, ...]] = (*SoftmaxQ.follows_game, "value_step")

    kind: Literal["decentralised-q"] = "decentralised-q"
    value: Literal["slow", "mean", "max"] = "slow"
    value_step: Rate = _VALUE_STEP

    def defaults_for(self, model: TabularGame, player: int) -> dict[str, Any]:
        value_step = for_horizon(_VALUE_STEP, model, player, suffices=3)
        return super().defaults_for(model, player) | {"value_step": value_step}

    @property
    def rule(self) -> str:
        return self.value


def _start(me: Record) -> None:
    """Q starts at the first guess, spread so as to give the first policy."""
    start_policy(me)
    for state in range(len(me.q)):
        temperature, count = rate(me.temperature[state], 1), me.counts[state]
        for action in range(count):
            me.q[state, action] = temperature * np.log(
                max(me.policy[state, action], LEAST_FIRST_CHANCE)
            )
        level = me.value[state] - mean(me.policy[state], me.q[state])
        for action in range(count):
            me.q[state, action] += level
        softmax(me.q[state], count, temperature, me.policy[state])
        move_toward(me.average[state], me.policy[state], 1.0)


@inline
def _follow_slowly(me: Record, state: int, earned: float) -> None:
    me.value[state] += rate(me.value_step[state], me.visits[state]) * (earned - me.value[state])


@inline
def _take_mean(me: Record, state: int, earned: float) -> None:
    me.value[state] = mean(me.policy[state], me.q[state])


@inline
def _take_max(me: Record, state: int, earned: float) -> None:
    me.value[state] = me.q[state, 0]
    for action in range(1, me.counts[state]):
        me.value[state] = max(me.value[state], me.q[state, action])


@cache
def _learn_step(rule: str) -> Step:
    revalue = {"slow": _follow_slowly, "mean": _take_mean, "max": _take_max}[rule]
    divides = rule != "max"

    @inline
    def learn(
        me: Record, period: int, state: int, action: int, payoff: float, next_state: int
    ) -> None:
        me.visits[state] += 1
        q, policy, step = me.q[state], me.policy[state], rate(me.step[state], me.visits[state])
        earned = mean(policy, q)
        move_toward(me.average[state], policy, step)
        target = payoff if next_state < 0 else payoff + me.discount * me.value[next_state]
        q[action] += (min(1.0, step / policy[action]) if divides else step) * (target - q[action])
        softmax(q, me.counts[state], rate(me.temperature[state], me.visits[state] + 1), policy)
        revalue(me, state, earned)

    return learn
