"""A user's own rule for finite games. `learners.custom` lists the parts of a rule."""

import math
from functools import cache
from typing import Any, cast

import numpy as np

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import GPU_STAND_INS, Step, inline
from restpoint.core.errors import InputError
from restpoint.engine.parts import Program
from restpoint.engine.random import uniform
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.custom import Custom
from restpoint.learners.schedule import Rate, Schedule, rate
from restpoint.learners.tabular.base import Adaptive
from restpoint.learners.tabular.policy_learner import PolicyLearner
from restpoint.learners.tabular.steps import sample, start_policy
from restpoint.solvers.tabular.choice import admissible


class FiniteRule(Custom, PolicyLearner):
    """`me.policy` is [state, action], of which a state has `me.counts[state]`. It must stay a mixed
    action. `step` counts the state's visits, and `next_state` is -1 when the game has ended.

    In `field`, `policy` and `payoffs` are [..., action]. `payoffs` is the value of playing each
    action for one period and the policy after it.
    """

    step: Rate = Schedule(power=0.8, offset=1000)

    @staticmethod
    def act(me: Record, state: int) -> int:
        return sample(me.policy[state], uniform(me))

    def why_no_field(self) -> str | None:
        return Custom.why_no_field(self) or Adaptive.why_no_field(self)

    def program(self, model: TabularGame, player: int, periods: int) -> Program:
        shared, first = self.memory(model, player)
        shared.append(("floor", np.float64, shape := model.shape[1:]))
        layout, settings = self.own_memory(shape, shared)
        first["floor"] = self._floor(model, player)
        first["policy"] = admissible(first["policy"], first["floor"], model.allowed[player])
        steps, policy = _steps(*self.steps()), (np.float64, shape)
        return Program([*shared, *layout], settings | first, *steps, policy=policy, checked=True)

    def _drift(self, model: DenseGame, player: int, policy: Array, payoffs: Array) -> Array:
        """States with as many actions go to `field` together, without padding."""
        drift, counts = np.zeros_like(policy), model.counts[player]
        for count in np.unique(counts):
            part = np.s_[:, counts == count, :count]
            with np.errstate(all="ignore"):
                found = np.asarray(cast(Any, self).field(policy[part], payoffs[part]))
            if (
                found.shape != drift[part].shape
                or (abs(found.sum(axis=-1)) > 1e-6 * (1 + abs(found).sum(axis=-1))).any()
            ):
                problem = "should have the policy's shape, and sum to 0 over the actions."
                raise InputError(f"{type(self).__name__}.field", problem)
            drift[part] = found
        return drift


def _refuse(me: Record) -> None:
    raise IndexError


def _break_off(me: Record) -> None:
    me.diverged = True


GPU_STAND_INS[_refuse] = _break_off


@cache
def _steps(begin: Step, choose: Step, update: Step) -> tuple[Step, Step, Step]:
    """The engine's steps. They only refer to the user's, so the compiler sees any edit."""

    def start(me: Record) -> None:
        start_policy(me)
        for state in range(len(me.policy) if me.draws_start else 0):
            free = 1 - me.counts[state] * me.floor[state, 0]
            for action in range(me.counts[state]):
                me.policy[state, action] = me.floor[state, action] + free * me.policy[state, action]
        begin(me)

    @inline
    def act(me: Record, state: int, period: int) -> int:
        action = int(choose(me, state))
        if not 0 <= action < me.counts[state]:
            _refuse(me)
            return 0
        return action

    @inline
    def learn(
        me: Record, period: int, state: int, action: int, payoff: float, next_state: int
    ) -> None:
        me.visits[state] += 1
        update(me, rate(me.step[state], me.visits[state]), state, action, payoff, next_state)
        total = 0.0
        for other in range(me.counts[state]):
            total += me.policy[state, other] if me.policy[state, other] > -1e-9 else math.nan
        me.diverged = me.diverged or not abs(total - 1) < 1e-6

    return start, act, learn
