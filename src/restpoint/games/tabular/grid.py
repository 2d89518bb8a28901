"""What the settings of every market on a grid share, and the model that is built from them."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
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
from restpoint.games.tabular.market_rules import MarketRules, Vendor, is_rising
from restpoint.games.tabular.observations import AnySight, Sight, View, distinct
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.games.tabular.shocks import Shift, ShockProcess, Shocks
from restpoint.games.tabular.stage_tables import Outcome, mixture, stage_tables
from restpoint.games.tabular.states import Clock, StateSpace

MAX_FIRMS = 12
MAX_BYTES = 2**30  # of one run's tables
MAX_POINTS = 10_000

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
        return self._build(self._views())

    def model_for(self, learners: Sequence[Any]) -> AnyModel:
        if not isinstance(model := self.model, RepeatedGame):
            return model
        views = [learner.view(own) for learner, own in zip(learners, model.views, strict=True)]
        return model if views == model.views else self._build(views)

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

    def _build(self, views: list[View]) -> RepeatedGame:
        firms, shocks = len(self.names), ShockProcess.of(self.shocks, len(self.names))
        self._check_combination(views)
        self._check_menus(counts := self.point_counts())
        self._check_size(self._space(counts, views, shocks))
        cases = self._benchmark_cases(shocks)
        menus = self.regulated_menus(self.menus([found for _, found in cases]))
        self._check_size(space := self._space([*map(len, menus)], views, shocks))
        if self.market_rules.rises_every > 1 and not all(map(is_rising, menus)):
            problem = "needs each firm's prices to move together. Remove it."
            raise InputError("rules.rises_every", problem, self.market_rules.rises_every)
        tables = stage_tables(self, menus, shocks)
        if not (np.abs(tables.payoffs) < 1e100).all():
            problem = "has payoffs on its grid that are not finite. Rescale its settings."
            raise InputError("", problem)
        if shocks.count > 1 and (tables.payoffs == tables.payoffs[0]).all():
            raise InputError("shocks", "change no payoff. Write them into a formula.")
        if tables.shown is not None:
            self._check_size(space := replace(space, signals=len(distinct(tables.shown)[0])))
        return RepeatedGame(
            players=tuple(self.names),
            noun=self.noun,
            menus=menus,
            discount=np.array(each("discount", self.discount, firms, "firm")),
            chances=self.chances,
            tables=tables,
            space=space,
            views=views,
            benchmark_cases=cases,
            noise=np.array(each("profit_noise", self.profit_noise or 0.0, firms, "firm")),
            noise_law=self.noise_law or "normal",
            pooling=self.vendor.pooling(firms) if self.vendor and self.vendor.weight else None,
            gives_feedback=self.gives_feedback,
        )

    def _benchmark_cases(self, shocks: ShockProcess) -> list[tuple[float, Any]]:
        market, (unseen, chances) = self, shocks.unseen_demand
        if len(unseen) > 1:
            values = np.add.outer(unseen, self.demand_shocks).ravel().tolist()
            joint = np.outer(chances, self.chances).ravel().tolist()
            market = self.changed({"demand_shocks": values, "shock_chances": joint})
        cases = shocks.benchmark_cases()
        return [(chance, market.shifted(shift).benchmarks()) for chance, shift in cases]

    def _clock(self) -> Clock:
        firms, alternates = len(self.names), self.moves == "alternating"
        every = each(
            "reprices_every", firms if alternates else self.reprices_every or 1, firms, "firm"
        )
        return Clock(tuple(every), alternates, self.market_rules.rises_every)

    def _space(self, sizes: list[int], views: list[View], shocks: ShockProcess) -> StateSpace:
        """Until the signals of a market that hides actions are known, it counts one."""
        clock, has_place = self._clock(), self.market_rules.cushion is not None
        needs_own = (
            has_place or clock.rises_every > 1 or any(view.prices - {"all"} for view in views)
        )
        return StateSpace(
            sizes=tuple(sizes),
            clock=clock,
            shocks=shocks,
            winners=len(sizes) if has_place else 1,
            signals=1 if self.hides_actions else math.prod(sizes),
            depth=max(int(has_place or clock.phases > 1), *(view.depth for view in views)),
            forgets_mover=clock.alternates and not needs_own,
        )

    def _check_combination(self, views: list[View]) -> None:
        rules, clock = self.market_rules, self._clock()
        if clock.alternates and (self.hides_actions or any(view.depth > 1 for view in views)):
            fix = "Firms that take turns see their rivals' standing actions, or nothing."
            raise InputError(
                "moves", f"does not go with the memory or monitoring. {fix}", self.moves
            )
        if clock.alternates and self.reprices_every:
            problem = 'does not go with moves = "alternating". Keep one of the two.'
            raise InputError("reprices_every", problem, self.reprices_every)
        if clock.alternates and math.gcd(clock.rises_every, len(views)) > 1:
            problem = (
                "would never let some firm raise its price, since firms take turns. Give a number "
                f"that shares no factor with {len(views)}."
            )
            raise InputError("rules.rises_every", problem, clock.rises_every)
        price_rules = {
            "steering": rules.steered_share,
            "price_match": rules.matching(len(views)).any(),
        }
        if self.noun == "output":
            price_rules["rises_every"] = clock.rises_every > 1
        for name in filter(price_rules.get, price_rules):
            if reason := self.why_no_price_rules():
                raise InputError(f"rules.{name}", f"cannot apply, since {reason}. Remove it.")
        need_actions = {
            "rules.rises_every": clock.rises_every > 1,
            "rules.steering.cushion": rules.cushion is not None,
            "reprices_every": clock.round_length > 1,
            "observes": any(view.prices - {"all"} for view in views),
        }
        for name in filter(need_actions.get, need_actions) if self.hides_actions else ():
            problem = "needs each firm's last action, but this market shows only a signal."
            raise InputError(name, f"{problem} Keep one of the two.")
        if self.noise_law and not self.profit_noise:
            raise InputError("noise_law", "needs `profit_noise`. Add that.", self.noise_law)

    def _check_menus(self, counts: list[int]) -> None:
        if max(counts) > MAX_POINTS:
            problem = f"gives a firm {max(counts):,} actions, and the limit is {MAX_POINTS:,}."
            raise InputError("grid_points", f"{problem} Use fewer.", self.grid_points)

    def _check_size(self, space: StateSpace) -> None:
        firms, profiles = len(space.sizes), math.prod(space.sizes)
        per_state = 8 * max(space.sizes) + 22  # bytes, in a Q learner
        rows = space.count // firms if space.clock.alternates else space.count
        stages = space.shocks.count * max(
            len(self.demand_shocks) * space.winners, space.place_count
        )
        size = firms * (rows * per_state + 32 * profiles * stages) + 8 * space.shocks.count**2
        if size > MAX_BYTES:
            told = f"{size / 2**30:,.1f} GiB" if size < 1e18 else f"{_rounded(size)} bytes"
            states = f"{_rounded(space.count)} states and {_rounded(profiles)} joint actions"
            problem = (
                f"is too large: one run's tables would take {told}, and the limit is "
                f"{MAX_BYTES / 2**30:g} GiB. It has {states}."
            )
            raise InputError("", f"{problem} Use fewer firms or points, or less memory.")


def _rounded(count: int) -> str:
    return f"{count:,}" if count < 10**12 else f"about 10^{len(str(count)) - 1}"
