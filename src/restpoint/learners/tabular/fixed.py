"""`fixed`: plays one stationary policy for ever."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import inline
from restpoint.engine.parts import Program
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.policies import is_pure, own_policy
from restpoint.learners.tabular.base import MixedLearner, OwnPolicy, PlayerView
from restpoint.learners.tabular.steps import play_policy, start_nothing
from restpoint.solvers.tabular.field import Chooser


class FixedPolicy(MixedLearner):
    """A player whose policy follows from its settings and the game."""

    is_fixed: ClassVar[bool] = True

    @abstractmethod
    def policy_in(self, model: TabularGame, player: int) -> Array:
        """[observation, action]: its chances."""

    def check(self, model: TabularGame, player: int) -> None:
        self.policy_in(model, player)

    def chooser(self, model: DenseGame, player: int) -> Chooser:
        return Chooser(np.inf, self.policy_in(model, player))

    def mixes(self, view: PlayerView) -> Array:
        return self.policy_in(view.model, view.player)

    def targets(self, view: PlayerView, plays: Array) -> dict[str, Array]:
        return {}

    def program(self, model: TabularGame, player: int, periods: int) -> Program:
        policy: NDArray[Any] = self.policy_in(model, player)
        act = play_policy
        if is_pure(policy) and not model.keeps_paths:
            policy, act = policy.argmax(axis=-1).astype(np.int16), _play_position
        form = policy.dtype.type, policy.shape
        return Program(
            [], {"policy": policy}, start_nothing, act, _learn, policy=form, last_change=_never
        )


class Fixed(FixedPolicy):
    """`policy` is a list of chances or an action's name, for all states or for each."""

    kind: Literal["fixed"] = "fixed"
    policy: OwnPolicy = None

    def policy_in(self, model: TabularGame, player: int) -> Array:
        return own_policy("policy", self.policy, model, player)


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
