"""What the settings of every market on a grid share."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, OneOrEach, Whole, each
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.game import DISCOUNT_HELP, AnyModel, Discount, Game
from restpoint.games.tabular.repeated import RepeatedGame

MAX_FIRMS = 12
MAX_BYTES = 2**30  # of one run's tables


class Outcome(NamedTuple):
    """What actions [..., player] lead to under one demand shock."""

    payoffs: Array  # [..., player]
    measures: Mapping[str, Array]
    shown: Array | None = None  # the public signal, if that is not the actions


class GridMarket(Game):
    grid_points: Whole = Field(15, ge=2, le=10_000)
    discount: OneOrEach[Discount] = Field(0.95, description=DISCOUNT_HELP)
    memory: Whole = Field(1, ge=0, le=8, description="Give the periods that firms remember.")
    moves: Literal["together", "alternating"] = "together"
    demand_shocks: list[Number] = Field([0.0], min_length=1, max_length=100)
    shock_chances: list[Annotated[Number, Field(gt=0)]] | None = None

    @property
    @abstractmethod
    def noun(self) -> str: ...

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The names of the firms."""

    @property
    def hides_actions(self) -> bool:
        return False

    @abstractmethod
    def outcome(self, actions: Array, shock: float) -> Outcome: ...

    @abstractmethod
    def frame(self) -> tuple[Array, Benchmarks | None, ContinuousModel | None]:
        """Each firm's lowest and highest action; and the benchmarks, or the game that has them."""

    def without_memory(self) -> dict[str, Any]:
        return {"game.memory": 0}

    @property
    def chances(self) -> Array:
        count = len(self.demand_shocks)
        chances = each("shock_chances", self.shock_chances or 1 / count, count, "demand shock")
        if abs(sum(chances) - 1) > 1e-6:
            raise InputError("shock_chances", "should sum to 1.", self.shock_chances)
        return np.array(chances) / sum(chances)

    def expected(self, actions: Array) -> tuple[list[Outcome], Outcome]:
        """The outcome under each shock, and their mean."""
        found = [self.outcome(actions, shock) for shock in self.demand_shocks]
        payoffs = np.tensordot(self.chances, [outcome.payoffs for outcome in found], axes=1)
        measures = {
            name: np.tensordot(self.chances, [outcome.measures[name] for outcome in found], axes=1)
            for name in found[0].measures
        }
        return found, Outcome(payoffs, measures)

    def build(self) -> AnyModel:
        firms, takes_turns = len(self.names), self.moves == "alternating"
        if takes_turns and (self.memory > 1 or self.hides_actions):
            fix = "Firms that take turns see their rivals' standing actions, or nothing."
            raise InputError(
                "moves", f"does not go with the memory or monitoring. {fix}", self.moves
            )
        profiles = self.grid_points**firms
        self._check_size(
            profiles, 1 if self.hides_actions or takes_turns else profiles**self.memory
        )
        ranges, benchmarks, one_period_game = self.frame()
        grids = np.linspace(ranges[:, 0], ranges[:, 1], self.grid_points, axis=1)
        actions = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1).reshape(profiles, firms)
        found, mean = self.expected(actions)
        model = RepeatedGame(
            players=tuple(self.names),
            noun=self.noun,
            grids=grids,
            discount=np.array(each("discount", self.discount, firms, "firm")),
            chances=self.chances,
            payoffs=np.array([outcome.payoffs for outcome in found]),
            measures={name: values[None] for name, values in mean.measures.items()},
            memory=self.memory,
            takes_turns=takes_turns,
            shown=np.array([outcome.shown for outcome in found]) if self.hides_actions else None,
            benchmarks=benchmarks,
            one_period_game=one_period_game,
        )
        if not (np.abs(model.payoffs) < 1e100).all():
            raise InputError(
                "", "has payoffs on its grid that are not finite. Rescale its settings."
            )
        self._check_size(profiles, model.observation_count)
        return model

    def _check_size(self, profiles: int, states: int) -> None:
        firms = len(self.names)
        per_state = 8 * self.grid_points + 22  # bytes, in a Q learner
        size = firms * (states * per_state + 32 * profiles * len(self.demand_shocks))
        if size > MAX_BYTES:
            told = (
                f"{size / 2**30:,.1f} GiB"
                if size < 1e18
                else f"about 10^{len(str(size)) - 1} bytes"
            )
            need = f"one run's tables would take {told}, and the limit is {MAX_BYTES / 2**30:g} GiB"
            raise InputError(
                "", f"is too large: {need}. Use fewer firms or points, or less memory."
            )
