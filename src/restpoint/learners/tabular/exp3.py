"""`exp3`: exponential weights on the payoffs of the actions that it played (Auer et al., 2002).

With K actions, and a payoff r that is measured from the lowest in units of `scale`,

    policy = (1 - exploration) softmax(score) + exploration / K
    score(a) <- score(a) + step r / policy(a),  for the action a that it played.

Each score rises on average by its action's expected payoff. So as the step shrinks, the weights
x = softmax(score) follow the replicator dynamics, dx(a)/dt = x(a) (payoff(a) - x . payoff).
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import inline
from restpoint.core.settings import Number
from restpoint.engine.parts import Program
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.schedule import Rate, Schedule, rate
from restpoint.learners.tabular.bandit import Bandit
from restpoint.learners.tabular.policy_learner import PolicyLearner
from restpoint.learners.tabular.steps import play_policy
from restpoint.solvers.tabular.choice import admissible

_EXPLORATION = 0.05
_WIDEST_SCORE = 400.0
_LEAST_TOTAL = 1e-40  # of the weights; past this or its inverse, they are rescaled


class Exp3(Bandit, PolicyLearner):
    """By default the step is exploration / K, and the first policy is uniform."""

    follows_game: ClassVar[tuple[str, ...]] = ("step",)

    kind: Literal["exp3"] = "exp3"
    step: Rate = Schedule(scale=_EXPLORATION / 2)
    exploration: Number = Field(_EXPLORATION, gt=0, lt=1)

    def defaults_for(self, model: TabularGame, player: int) -> dict[str, Any]:
        return {"step": Schedule(scale=self.exploration / model.sizes[player])}

    def check(self, model: TabularGame, player: int) -> None:
        Bandit.check(self, model, player)
        PolicyLearner.check(self, model, player)

    def least_chance(self, actions: int) -> float:
        return self.exploration / actions

    def why_no_field_in(self, model: Any) -> str | None:
        if model.state_count > 1 or model.lasts_by_chance:
            return "it ignores what comes next, and is modelled only in a game with one state"
        return self.why_no_field()

    def prefers_unlisted(self, model: Any, learners: Sequence[Any]) -> bool:
        return bool(model.state_count > 1)

    def _drift(self, model: DenseGame, player: int, policy: Array, payoffs: Array) -> Array:
        spare = policy - self._floor(model, player)
        mean = (spare * payoffs).sum(axis=-1, keepdims=True) / (1 - self.exploration)
        return np.asarray(spare * (payoffs - mean) / self.payoff_bounds(model, player)[1])

    def program(self, model: TabularGame, player: int, periods: int) -> Program:
        (layout, values), floor = self.memory(model, player), self._floor(model, player)
        layout += [(name, np.float64) for name in ("lowest", "width", "exploration")]
        policy = admissible(values["policy"], floor, model.allowed[player])
        lowest, width = self.payoff_bounds(model, player)
        values |= {"lowest": lowest, "width": width, "exploration": self.exploration}
        return Program(
            [*layout, *((name, np.float64, model.shape[1:]) for name in ("scores", "weights"))],
            values | {"policy": policy},
            _start,
            play_policy,
            _learn,
            policy=(np.float64, model.shape[1:]),
        )


def _start(me: Record) -> None:
    for state in range(len(me.policy)):
        for action in range(me.counts[state]):
            spare = me.policy[state, action] - me.exploration / me.counts[state]
            me.weights[state, action] = max(spare, _LEAST_TOTAL**4)
            me.scores[state, action] = math.log(me.weights[state, action])


@inline
def _learn(
    me: Record, period: int, state: int, action: int, payoff: float, next_state: int
) -> None:
    """A weight is exp(score), so one period takes one exponential."""
    me.visits[state] += 1
    policy, scores, weights = me.policy[state], me.scores[state], me.weights[state]
    estimate = (payoff - me.lowest) / me.width / policy[action]
    scores[action] += rate(me.step[state], me.visits[state]) * estimate
    weights[action] = _weight(scores[action])
    count, total = me.counts[state], 0.0
    for other in range(count):
        total += weights[other]
    if not _LEAST_TOTAL < total < 1 / _LEAST_TOTAL:
        total = _rescale(scores, weights, count)
    share, floor = (1 - me.exploration) / total, me.exploration / count
    for other in range(count):
        policy[other] = floor + share * weights[other]


@inline
def _weight(score: float) -> float:
    """It stays clear of overflow, and of the subnormal numbers, which are slow."""
    return math.exp(min(max(score, -_WIDEST_SCORE), _WIDEST_SCORE))


def _rescale(scores: Array, weights: Array, count: int) -> float:
    """Measures the scores from the highest, and returns the new sum of the weights."""
    highest, total = -math.inf, 0.0
    for action in range(count):
        highest = max(highest, scores[action])
    for action in range(count):
        scores[action] -= highest
        weights[action] = _weight(scores[action])
        total += weights[action]
    return total
