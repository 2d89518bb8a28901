"""What the settings of every market on a grid share, and what each market must supply."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import Discriminator, Field, Tag

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import (
    FALSE_AS_NONE,
    IF_GIVEN,
    Number,
    OneOrEach,
    Whole,
    each,
    each_list,
    one_or_each_list,
)
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.game import DISCOUNT_HELP, AnyModel, Discount, Game
from restpoint.games.tabular.building import MAX_POINTS, build_market
from restpoint.games.tabular.market_rules import MarketRules, Vendor
from restpoint.games.tabular.observations import AnySight, Sight, View
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.games.tabular.shocks import Shift, Shocks
from restpoint.games.tabular.stage_tables import Outcome, mixture

MAX_FIRMS = 12

_Points = Annotated[list[Number], Field(min_length=2, max_length=MAX_POINTS)]
_Grids = Annotated[
    Annotated[_Points, Tag("<one>")] | Annotated[list[_Points], Tag("<each>")],
    Discriminator(one_or_each_list),
]
_Every = Annotated[Whole, Field(ge=1, le=1000)]


class GridMarket(Game):
    grid_points: Whole = Field(15, ge=2, le=MAX_POINTS)
    discount: OneOrEach[Discount] = Field(0.95, description=DISCOUNT_HELP)
    memory: Whole = Field(1, ge=0, le=8, description="Give the periods that firms remember.")
    moves: Literal["together", "alternating"] = "together"
    demand_shocks: list[Number] = Field([0.0], min_length=1, max_length=100)
    shock_chances: list[Annotated[Number, Field(gt=0)]] | None = None
    grid: Annotated[_Grids | None, IF_GIVEN] = None
    reprices_every: Annotated[OneOrEach[_Every] | None, IF_GIVEN] = None
    observes: Annotated[OneOrEach[AnySight] | None, FALSE_AS_NONE, IF_GIVEN] = None
    rules: Annotated[MarketRules | None, FALSE_AS_NONE, IF_GIVEN] = None
    shocks: Annotated[Shocks | None, FALSE_AS_NONE, IF_GIVEN] = None
    vendor: Annotated[Vendor | None, FALSE_AS_NONE, IF_GIVEN] = None
    profit_noise: Annotated[OneOrEach[Annotated[Number, Field(ge=0)]] | None, IF_GIVEN] = None
    noise_law: Annotated[Literal["normal", "uniform"] | None, IF_GIVEN] = None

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

    @property
    def gives_feedback(self) -> bool:
        return False

    @property
    def market_rules(self) -> MarketRules:
        return self.rules or MarketRules()

    @property
    def lasting_demand(self) -> list[float]:
        """The values that a lasting demand shock can take; only 0 if there is none."""
        return self.shocks.demand.values if self.shocks and self.shocks.demand else [0.0]

    @abstractmethod
    def outcome(self, actions: Array, shock: float) -> Outcome:
        """What actions [..., product] lead to, with no rule in force."""

    @abstractmethod
    def benchmarks(self) -> Benchmarks | ContinuousModel:
        """The benchmarks, or the one-period game in which to find them."""

    @abstractmethod
    def ranges(self, benchmarks: Sequence[Any]) -> Array:
        """[firm, 2]: the ends of its grid, given the benchmarks under each lasting shock."""

    def point_counts(self) -> list[int]:
        """[firm]: its number of actions before any rule, which is known without much work."""
        return [len(grid) for grid in self._listed_grids()] or [self.grid_points] * len(self.names)

    def menus(self, benchmarks: Sequence[Any]) -> list[Array]:
        """[firm][action, product]: the prices that each action sets, before any rule."""
        grids = self._listed_grids() or [
            np.linspace(low, high, self.grid_points) for low, high in self.ranges(benchmarks)
        ]
        return [grid[:, None] for grid in grids]

    def regulated_menus(self, menus: list[Array]) -> list[Array]:
        return self.rules.restricted(menus, self.names) if self.rules else menus

    def regulated_outcome(self, actions: Array, shock: float) -> Outcome:
        """The outcome under a cap and a floor, where those are not limits on the actions."""
        return self.outcome(actions, shock)

    def with_costs(self, costs: Callable[[Array], Array]) -> dict[str, Any]:
        """The settings that change the firms' unit costs by this function."""
        raise InputError("shocks.cost", "needs a market with `costs`. Remove it.")

    @property
    def unit_costs(self) -> Array | None:
        """[firm]: the costs before any shock; None in a market that has no `costs`."""
        return None

    def with_own_demand(self, shifts: Array) -> dict[str, Any]:
        """The settings that add these shocks to each firm's own demand."""
        problem = "needs firms whose goods differ, since here they share one demand. Remove it."
        raise InputError("shocks.demand.private", problem, True)

    def outcome_alone(self, prices: Array, firm: int, shock: float) -> Outcome:
        """The outcome among buyers who are shown only this firm.

        By default they buy from it all that they would buy if every firm charged its price.
        """
        alike = self.changed(self.with_costs(lambda costs: np.full_like(costs, costs[firm])))
        found = alike.outcome(np.broadcast_to(prices[..., [firm]], prices.shape), shock)
        is_shown = np.arange(prices.shape[-1]) == firm
        return found._replace(payoffs=found.payoffs.sum(axis=-1, keepdims=True) * is_shown)

    def why_no_price_rules(self) -> str:
        """Why steering and price matching cannot apply; empty if they can."""
        return "" if self.noun == "price" else f"firms here choose {self.noun}s"

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """A copy with other settings, which is neither checked nor built."""
        given = {name: getattr(self, name) for name in type(self).model_fields}
        return cast(Self, self.model_construct(**given | dict(settings)))

    def shifted(self, shift: Shift) -> Self:
        """The market while its lasting shocks stay at one value."""
        if not (shocks := self.shocks):
            return self
        settings = {"demand_shocks": [shock + shift.common_demand for shock in self.demand_shocks]}
        market = self.changed(settings)
        if shocks.cost:
            market = market.changed(market.with_costs(lambda costs: costs + shift.costs))
        if shocks.demand and shocks.demand.private:
            market = market.changed(market.with_own_demand(shift.own_demand))
        return market

    def without_memory(self) -> dict[str, Any]:
        return {"game.memory": 0} | ({"game.observes": False} if self.observes else {})

    @property
    def chances(self) -> Array:
        count = len(self.demand_shocks)
        chances = each("shock_chances", self.shock_chances or 1 / count, count, "demand shock")
        if abs(sum(chances) - 1) > 1e-6:
            raise InputError("shock_chances", "should sum to 1.", self.shock_chances)
        return np.array(chances) / sum(chances)

    def expected(self, actions: Array) -> Outcome:
        """The mean outcome over the shocks that are drawn anew, with no rule in force."""
        return mixture(self.chances, [self.outcome(actions, shock) for shock in self.demand_shocks])

    def build(self) -> AnyModel:
        return build_market(self, self._views())

    def model_for(self, learners: Sequence[Any]) -> AnyModel:
        if not isinstance(model := self.model, RepeatedGame):
            return model
        views = [learner.view(own) for learner, own in zip(learners, model.views, strict=True)]
        return model if views == model.views else build_market(self, views)

    def _views(self) -> list[View]:
        sights = each("observes", self.observes or Sight(), len(self.names), "firm")
        return [View.of(sight, self.memory) for sight in sights]

    def _listed_grids(self) -> list[Array]:
        if self.grid is None:
            return []
        grids = [*map(np.array, each_list("grid", self.grid, len(self.names)))]
        if any((np.diff(grid) <= 0).any() for grid in grids):
            raise InputError("grid", "should be in rising order, with no repeats.", self.grid)
        return grids
