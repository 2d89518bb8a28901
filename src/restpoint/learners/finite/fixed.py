"""`fixed`: plays one stationary policy for ever."""

from typing import Literal

import numpy as np

from restpoint.core.arrays import Array, Record
from restpoint.core.compiler import inline
from restpoint.engine.parts import Program
from restpoint.equilibrium.finite.field import Chooser
from restpoint.games.finite.model import FiniteModel
from restpoint.learners.finite.base import FiniteLearner, OwnPolicy, Pace, Seat, own_policy
from restpoint.learners.finite.steps import play_policy


class Fixed(FiniteLearner):
    """`policy` is a list of chances or an action's name, for all states or for each."""

    kind: Literal["fixed"] = "fixed"
    policy: OwnPolicy = None

    def check(self, model: FiniteModel, player: int) -> None:
        self._policy(model, player)

    def variables(self, model: FiniteModel, player: int) -> dict[str, Pace]:
        return {}

    def chooser(self, model: FiniteModel, player: int) -> Chooser:
        return Chooser(np.inf, self._policy(model, player))

    def mixes(self, seat: Seat) -> Array:
        return self._policy(seat.model, seat.player)

    def targets(self, seat: Seat, plays: Array) -> dict[str, Array]:
        return {}

    def program(self, model: FiniteModel, player: int, periods: int) -> Program:
        return Program([], {"policy": self._policy(model, player)}, _start, play_policy, _learn)

    def _policy(self, model: FiniteModel, player: int) -> Array:
        return own_policy("policy", self.policy, model, player)


def _start(me: Record) -> None:
    pass


@inline
def _learn(
    me: Record, history: Array, period: int, state: int, action: int, payoff: float, following: int
) -> None:
    pass
