"""The fictitious players: they watch everyone's actions, and respond to the public frequencies.

With q the player's payoffs against the frequencies, it plays pi = softmax(q / temperature), or at
temperature 0 a best response, drawn evenly on a tie. Its policy is its own frequency, whose field
is pi - frequency: the smooth best-response dynamics.

In a stochastic game, q is taken in the auxiliary game, payoff + discount V(next). That game moves
as its continuation values do: V(s) <- V(s) + value_step (pi . q - V(s)). `markov-fictitious-play`
moves them more slowly than the frequencies (Sayin, Parise and Ozdaglar, 2022); the other two kinds
move them on the timescale of their `step`.
"""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.settings import IF_GIVEN
from restpoint.engine.parts import Program
from restpoint.games.tabular.dense import DenseGame
from restpoint.games.tabular.model import TabularGame
from restpoint.learners.schedule import Level, Rate, Schedule
from restpoint.learners.tabular import fictitious_steps
from restpoint.learners.tabular.base import DEFAULT_TEMPERATURE, Adaptive, Pace, PlayerView
from restpoint.learners.tabular.defaults import for_horizon, informed_temperature
from restpoint.solvers.tabular.field import Chooser

_NEVER = Schedule(scale=0)
_SLOW_VALUE_STEP = Schedule(power=0.9, offset=100, scale=5)
_WHILE_LEARNING_THE_MODEL = Schedule(power=0.4)


class Fictitious(Adaptive):
    needs_dense: ClassVar[bool] = True
    follows_game: ClassVar[tuple[str, ...]] = ("value_step",)

    step: Rate = Schedule(power=1, offset=1)
    value_step: Annotated[Rate | None, IF_GIVEN] = None

    def defaults_for(self, model: DenseGame, player: int) -> dict[str, Any]:
        """Values move at a `step` that was given, and otherwise as fast as the horizon needs."""
        if "step" in self.model_fields_set or not model.discount[player]:
            return {}
        return {"value_step": for_horizon(self.step, model, player, suffices=2)}

    @property
    def schedules(self) -> dict[str, Schedule]:
        exploration = _NEVER if self.knows_model else _WHILE_LEARNING_THE_MODEL
        return {
            "step": self.step,
            "value_step": self.step,
            "temperature": _NEVER,
            "exploration": exploration,
        } | super().schedules

    @property
    def knows_model(self) -> bool:
        return True

    def chooser(self, model: DenseGame, player: int) -> Chooser:
        explored = self.schedules["exploration"].limit * model.uniform[player]
        return Chooser(self.schedules["temperature"].limit, explored)

    def variables(self, model: TabularGame, player: int) -> dict[str, Pace]:
        slow = {"value": Pace(self.schedules["value_step"])} if model.discount[player] else {}
        return {"frequency": Pace(self.step), **slow}

    def mixes(self, view: PlayerView) -> Array:
        exploration = self.schedules["exploration"].limit
        explored = exploration * view.model.uniform[view.player]
        return (1 - exploration) * view.logit(view.believed) + explored

    def targets(self, view: PlayerView, plays: Array) -> dict[str, Array]:
        return {"value": (plays[:, view.player] * view.believed).sum(axis=-1)}

    def program(self, model: DenseGame, player: int, periods: int) -> Program:
        _, states, actions = model.shape
        layout, values = self.memory_with_values(model, player)

        def own_last(table: Array) -> Array:
            """The table as [..., state, rivals' profile, own action]."""
            table = np.moveaxis(table, player - len(model.players), -1)
            table = np.pad(table, [(0, 0)] * (table.ndim - 1) + [(0, actions - table.shape[-1])])
            return table.reshape(*table.shape[: table.ndim - len(model.players)], -1, actions)

        payoffs = own_last(model.payoffs[player])
        layout += [
            ("player", np.int64),
            ("game", np.float64, payoffs.shape[1:]),
            ("belief", np.float64, payoffs.shape[1:2]),
            ("mix", np.float64, (actions,)),
        ]
        values |= {"player": player}
        simple = self.knows_model and not self.schedules["exploration"].at(1)
        if states == 1 and not model.discount[player] and simple:
            layout += fictitious_steps.static_layout(actions)
            values |= {"game": payoffs[0], "stakes": model.stakes[player], "stale": np.inf}
            return Program(layout, values, *fictitious_steps.STATIC, informed=True)
        # For each state: the payoffs, and then the chance of each next state.
        known = np.concatenate([payoffs[None], own_last(model.transitions)]).swapaxes(0, 1)
        if not self.knows_model:
            known[:, 0], known[:, 1:] = model.middle[player], 1 / states
        layout += [
            ("model", np.float64, known.shape),
            ("seen", np.int64, payoffs.shape),
            ("learns_model", np.bool_),
        ]
        values |= {"model": known, "learns_model": not self.knows_model}
        return Program(layout, values, *fictitious_steps.MARKOV, informed=True, recorded=("value",))


class FictitiousPlay(Fictitious):
    """Plays a best response to the frequencies (Brown, 1951)."""

    kind: Literal["fictitious-play"] = "fictitious-play"


class StochasticFictitiousPlay(Fictitious):
    """Plays the logit response to the frequencies (Fudenberg and Kreps, 1993)."""

    follows_game: ClassVar[tuple[str, ...]] = ("value_step", "temperature")

    kind: Literal["stochastic-fictitious-play"] = "stochastic-fictitious-play"
    temperature: Level = DEFAULT_TEMPERATURE

    def defaults_for(self, model: DenseGame, player: int) -> dict[str, Any]:
        temperature = informed_temperature(model, player)
        return super().defaults_for(model, player) | {"temperature": temperature}


class MarkovFictitiousPlay(Fictitious):
    """Fast frequencies and slow auxiliary games.

    With `model = "learnt"`, payoffs and transitions are the means seen after each joint action,
    and by default the player explores with a falling chance so as to see them.
    """

    kind: Literal["markov-fictitious-play"] = "markov-fictitious-play"
    step: Rate = Schedule(power=0.8, offset=10)
    value_step: Rate = _SLOW_VALUE_STEP
    temperature: Level = _NEVER
    model: Literal["known", "learnt"] = "known"
    exploration: Rate | None = None

    def defaults_for(self, model: DenseGame, player: int) -> dict[str, Any]:
        return {"value_step": for_horizon(_SLOW_VALUE_STEP, model, player, suffices=3)}

    @property
    def knows_model(self) -> bool:
        return self.model == "known"

    def why_no_field(self) -> str | None:
        if not (self.knows_model or self.schedules["exploration"].at(1) or self.temperature.at(1)):
            return "it neither explores nor has a temperature, so it may never learn the model"
        return super().why_no_field()
