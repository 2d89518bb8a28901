"""`ucb`: plays the action with the highest upper confidence bound (Auer et al., 2002).

After t plays, of which n were of an action, and with payoffs in units of `scale`, its bound is

    plain   mean + sqrt(2 ln t / n)
    tuned   mean + sqrt(ln t / n x min(1/4, variance + sqrt(2 ln t / n)))

It first tries each action once, in random order, and breaks ties at random. Its policy is the
action that it has played most.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np

from restpoint.core.arrays import Indexes, Layout, Record
from restpoint.core.compiler import Step, inline, times
from restpoint.engine.parts import Program
from restpoint.engine.random import uniform
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.tabular.bandit import Bandit
from restpoint.learners.tabular.steps import start_nothing


class UCB(Bandit):
    has_rest_points: ClassVar[bool] = False

    kind: Literal["ucb"] = "ucb"
    tuned: bool = False

    def why_no_field(self) -> str:
        return (
            "its bounds depend on how often each action was played, so it has no step that could "
            "shrink, and two such learners can fall into step with each other"
        )

    def prefers_unlisted(self, model: Any, learners: Sequence[Any]) -> bool:
        return True

    def resume(self, memories: Record, model: TabularGame, player: int, periods: Indexes) -> None:
        memories["policy"] = (memories["plays"] * model.allowed[player]).argmax(axis=-1)

    def program(self, model: TabularGame, player: int, periods: int) -> Program:
        _, states, _ = model.shape
        layout: Layout = [
            ("width", np.float64),
            ("changed_in", np.int64),
            *((name, np.int64, (states,)) for name in ("counts", "visits")),
            *((name, np.float64, model.shape[1:]) for name in ("plays", "means", "squares")),
        ]
        return Program(
            layout,
            {"width": self.payoff_bounds(model, player)[1], "counts": model.counts[player]},
            start_nothing,
            _choosing(_tuned_bonus if self.tuned else _plain_bonus),
            _learn,
            policy=(np.int16, (states,)),
            last_change=_last_change,
            can_diverge=False,
        )


@inline
def _plain_bonus(room: float, variance: float) -> float:
    return math.sqrt(2 * room)


@inline
def _tuned_bonus(room: float, variance: float) -> float:
    return math.sqrt(room * min(0.25, variance + math.sqrt(2 * room)))


@cache
def _choosing(bonus: Step) -> Step:
    @inline
    def act(me: Record, state: int, period: int) -> int:
        log_visits, top, best, tied = math.log(max(me.visits[state], 1)), -math.inf, 0, 0
        for action in range(me.counts[state]):
            bound, plays = math.inf, me.plays[state, action]
            if plays:
                spread = bonus(log_visits / plays, me.squares[state, action] / plays)
                bound = me.means[state, action] + times(me.width, spread)
            if bound >= top:
                tied = tied + 1 if bound == top else 1
                if tied == 1 or uniform(me) * tied < 1:
                    top, best = bound, action
        return best

    return act


@inline
def _learn(
    me: Record, period: int, state: int, action: int, payoff: float, next_state: int
) -> None:
    """`squares` is the sum of squared deviations from the mean, by Welford's recursion."""
    me.visits[state] += 1
    me.plays[state, action] += 1
    error = payoff - me.means[state, action]
    me.means[state, action] += error / me.plays[state, action]
    me.squares[state, action] += error / me.width * (payoff - me.means[state, action]) / me.width
    if me.plays[state, action] > me.plays[state, me.policy[state]]:
        me.policy[state], me.changed_in = action, period


@inline
def _last_change(me: Record) -> int:
    return me.changed_in
