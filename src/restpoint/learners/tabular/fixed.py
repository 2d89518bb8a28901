"""`fixed`: plays one stationary policy for ever."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import inline
from restpoint.engine.parts import Program
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.policies import is_pure, own_policy
from restpoint.learners.tabular.base import MixedLearner, OwnPolicy, PlayerView
from restpoint.learners.tabular.steps import play_policy
from restpoint.solvers.tabular.field import Chooser


class Fixed(MixedLearner):
    """`policy` is a list of chances or an action's name, for all states or for each."""

    kind: Literal["fixed"] = "fixed"
    policy: OwnPolicy = None

    def check(self, model: TabularGame, player: int) -> None:
        self._policy(model, player)

    def chooser(self, model: DenseGame, player: int) -> Chooser:
        return Chooser(np.inf, self._policy(model, player))

    def mixes(self, view: PlayerView) -> Array:
        return self._policy(view.model, view.player)

    def targets(self, view: PlayerView, plays: Array) -> dict[str, Array]:
        return {}

    def program(self, model: TabularGame, player: int, periods: int) -> Program:
        policy: NDArray[Any] = self._policy(model, player)
        act = play_policy
        if is_pure(policy) and not model.keeps_paths:
            policy, act = policy.argmax(axis=-1).astype(np.int16), _play_position
        form = policy.dtype.type, policy.shape
        return Program([], {"policy": policy}, _start, act, _learn, policy=form, last_change=_never)

    def _policy(self, model: TabularGame, player: int) -> Array:
        return own_policy("policy", self.policy, model, player)


def _start(me: Record) -> None:
    pass


@inline
def _learn(
    me: Record, period: int, state: int, action: int, payoff: float, next_state: int
) -> None:
    pass


@inline
def _play_position(me: Record, state: int, period: int) -> int:
    return me.policy[state]


@inline
def _never(me: Record) -> int:
    return 0
