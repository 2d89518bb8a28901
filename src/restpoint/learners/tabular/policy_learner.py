"""A learner whose limiting ODE is a field on its own mixed actions."""

from abc import abstractmethod
from functools import partial

from restpoint.core.arrays import Array, Indexes, Record
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.schedule import Rate
from restpoint.learners.tabular.base import Adaptive, Pace, PlayerView
from restpoint.solvers.tabular.choice import admissible
from restpoint.solvers.tabular.field import Chooser
from restpoint.solvers.values import values


class PolicyLearner(Adaptive):
    step: Rate

    @abstractmethod
    def _drift(self, model: DenseGame, player: int, policy: Array, payoffs: Array) -> Array:
        """[batch, state, action]: how the policy moves, if its actions are worth `payoffs`."""

    def resume(self, memories: Record, model: TabularGame, player: int, periods: Indexes) -> None:
        super().resume(memories, model, player, periods)
        floor = self._floor(model, player)
        memories["policy"] = admissible(memories["policy"], floor, model.allowed[player])

    def variables(self, model: TabularGame, player: int) -> dict[str, Pace]:
        return {"policy": Pace(self.step)}

    def chooser(self, model: DenseGame, player: int) -> Chooser:
        drift = partial(self._drift, model, player)
        return Chooser(model.stakes[player], self._floor(model, player), rule=drift)

    def mixes(self, view: PlayerView) -> Array:
        return view.own["policy"]

    def targets(self, view: PlayerView, plays: Array) -> dict[str, Array]:
        model, player = view.model, view.player
        policy = admissible(view.own["policy"], self._floor(model, player), model.allowed[player])
        worth = values(model, plays)[:, player] if model.discount[player] else None
        return {"policy": policy + self._drift(model, player, policy, view.payoffs(plays, worth))}

    def _floor(self, model: TabularGame, player: int) -> Array:
        least = [[self.least_chance(count)] for count in model.counts[player]]
        return least * model.allowed[player]

    def least_chance(self, actions: int) -> float:
        """The chance below which the policy never puts any of so many actions."""
        return 0.0
