"""What tabular learners share: their variables, and their part in the limiting ODE.

Each variable z of a learner follows dz/dt = speed (target - z). Variables go by these names:

    frequency[state, action]   a player's public action frequency
    policy[state, action]      an actor's mixed action
    q[state, action]           estimated payoffs of the player's own actions
    value[state]               estimated continuation values

Except in `q-learning`, every schedule counts the visits to the state at hand. In a normal-form game
that is the period.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BeforeValidator

from restpoint.core.arrays import Array, Indexes, Layout, Record
from restpoint.core.numbers import as_lists
from restpoint.games.tabular.dense import DenseGame, expect, padded
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.observations import View
from restpoint.games.tabular.policies import own_policy
from restpoint.learners.learner import Learner
from restpoint.learners.schedule import SCHEDULE, Schedule
from restpoint.solvers.tabular.choice import logit
from restpoint.solvers.tabular.field import Chooser

DEFAULT_TEMPERATURE = Schedule()  # `Learner.suited_to` puts the game's own in its place

OwnPolicy = Annotated[Any, BeforeValidator(as_lists)]  # as `own_policy` reads it


_MOST_KEPT = 1000  # states, whose estimated values the results keep


class Pace(NamedTuple):
    """How fast a variable moves."""

    step: Schedule
    when_played: bool = False  # whether an entry moves only as often as its action is played
    by_period: bool = False  # whether the step's schedule counts periods, and not a state's visits


@dataclass(frozen=True)
class PlayerView:
    """One player's view of points of the limiting ODE. Arrays are [batch, state, ...]."""

    model: DenseGame
    player: int
    temperature: float
    own: Mapping[str, Array]  # its variables
    frequencies: (
        Array  # [batch, player, state, action]; kept only if someone is a fictitious player
    )

    def logit(self, q: Array) -> Array:
        return logit(q, self.temperature, self.model.allowed[self.player])

    def highest(self, q: Array) -> Array:
        """[batch, state]: the Q of the best action, with any complex step that it carries."""
        best = np.where(self.model.allowed[self.player], q.real, -np.inf).argmax(axis=-1)
        return np.take_along_axis(q, best[..., None], axis=-1)[..., 0]

    def payoffs(self, rivals: Array, value: Array | None) -> Array:
        """Its payoffs by its own action, in the auxiliary game with these continuation values."""
        game = (
            self.model.payoffs[self.player]
            if value is None
            else self.model.auxiliary_game(self.player, value)
        )
        return padded(expect(game, rivals, [self.player]), rivals.shape[-1])

    @cached_property
    def believed(self) -> Array:
        """Its payoffs against the public frequencies."""
        return self.payoffs(self.frequencies, self.own.get("value"))


class TabularLearner(Learner):
    """The settings of any learner in a tabular game."""

    is_tabular: ClassVar[bool] = True

    def variables(self, model: TabularGame, player: int) -> dict[str, Pace]:
        """The variables of the limiting ODE that bear on its play."""
        return {}

    @property
    def schedules(self) -> dict[str, Schedule]:
        """Every schedule that its steps read, by name."""
        return {name: setting for name, setting in self if isinstance(setting, Schedule)}

    def view(self, given: View) -> View:
        """What it uses of a market on a grid, if the market shows it this."""
        return given

    def resume(self, memories: Record, model: TabularGame, player: int, periods: Indexes) -> None:
        """Readies records that hold what it learnt in another game, over so many periods."""

    def prepare_rematch(self, memories: Record, periods: Indexes) -> None:
        """Readies its records, after so many periods, to play on against other rivals."""


class MixedLearner(TabularLearner):
    """A learner whose play, in the limit, is a mixed action in each state."""

    must_try_actions: ClassVar[bool] = False  # whether it knows an action only by playing it

    @abstractmethod
    def chooser(self, model: DenseGame, player: int) -> Chooser:
        """How it chooses at a rest point."""

    @abstractmethod
    def mixes(self, view: PlayerView) -> Array:
        """The mixed action that it plays."""

    @abstractmethod
    def targets(self, view: PlayerView, plays: Array) -> dict[str, Array]:
        """What its variables move toward, when everyone's mixed actions are `plays`."""

    def why_no_field(self) -> str | None:
        for name, schedule in self.schedules.items():
            if name.endswith("step") and not schedule.at(1):
                return f"its {name} is 0, so it never leaves its first guess"
        return None


class Adaptive(MixedLearner):
    """A learner that starts from a policy, given or drawn uniformly."""

    start: OwnPolicy = None

    def check(self, model: TabularGame, player: int) -> None:
        own_policy("start", self.start, model, player)

    def resume(self, memories: Record, model: TabularGame, player: int, periods: Indexes) -> None:
        policy = (memories["policy"] + 1e-300) * model.allowed[player]
        memories["policy"] = policy / policy.sum(axis=-1, keepdims=True)

    def first_payoff(self, model: TabularGame, player: int) -> float:
        """Every value starts as that of getting this payoff in every period."""
        return float(model.middle[player])

    def memory(self, model: TabularGame, player: int) -> tuple[Layout, dict[str, Any]]:
        """The fields that every adaptive learner's steps use, and their first values."""
        states = model.shape[1:2]
        layout: Layout = [
            ("counts", np.int64, states),
            ("visits", np.int64, states),
            ("discount", np.float64),
            ("draws_start", np.bool_),
            *((name, SCHEDULE, states) for name in self.schedules),
        ]
        return layout, {
            "counts": model.counts[player],
            "discount": model.discount_per_move[player],
            "draws_start": self.start is None,
            "policy": own_policy("start", self.start, model, player),
            **{name: schedule.model_dump() for name, schedule in self.schedules.items()},
        }

    def memory_with_values(self, model: TabularGame, player: int) -> tuple[Layout, dict[str, Any]]:
        """The fields of `memory`, and those for estimates of Q and of each state's value."""
        layout, values = self.memory(model, player)
        layout += [("q", np.float64, model.shape[1:]), ("value", np.float64, model.shape[1:2])]
        lasting = model.discount[player] * (1 - model.mean_ending)
        return layout, values | {"value": self.first_payoff(model, player) / (1 - lasting)}


def kept_values(model: TabularGame) -> tuple[str, ...]:
    """The name of a learner's estimates of its values, unless there are too many to keep."""
    return ("value",) if model.shape[1] <= _MOST_KEPT else ()
