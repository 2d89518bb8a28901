"""Firms choose prices for one good. Demand jumps, so it has no formula and needs a grid."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.tabular.market_rules import are_cheapest
from restpoint.games.tabular.stage_tables import Outcome
from restpoint.markets.market import Positive
from restpoint.markets.on_grid import OnGrid


class Bertrand(OnGrid):
    """One good. The cheapest firms share intercept + shock - slope x price, up to `price_cap`."""

    noun: ClassVar[str] = "price"

    kind: Literal["bertrand"] = "bertrand"
    intercept: Positive = 1.0
    slope: Number = Field(1.0, ge=0)
    price_cap: Number | None = Field(None, description="Give the most that any buyer would pay.")

    def _choke(self, shock: float) -> float:
        """The price above which nothing sells."""
        if not self.slope and self.price_cap is None:
            raise InputError("price_cap", "missing. With slope = 0, give the most that buyers pay.")
        cap = np.inf if self.price_cap is None else self.price_cap
        return min(cap, (self.intercept + shock) / self.slope if self.slope else np.inf)

    def _market(self, price: Array, shock: float) -> dict[str, Array]:
        choke = self._choke(shock)
        sold, last = (
            np.maximum(self.intercept + shock - self.slope * level, 0) for level in (price, choke)
        )
        sold = sold * (price <= choke + 1e-12 * abs(choke))
        surplus = np.maximum(choke - price, 0) * (sold + last) / 2
        return {"price": price, "output": sold, "consumer_surplus": surplus}

    def outcome(self, actions: Array, shock: float) -> Outcome:
        market = self._market(actions.min(axis=-1), shock)
        cheapest = are_cheapest(actions)
        sales = cheapest * (market["output"] / cheapest.sum(axis=-1))[..., None]
        return Outcome((actions - self.unit_costs) * sales, market)

    def _mean_market(self, price: Array) -> dict[str, Array]:
        found = [self._market(price, shock) for shock in self.demand_shocks]
        return {
            name: self.chances @ np.array([market[name] for market in found]) for name in found[0]
        }

    def benchmark_actions(self) -> Array:
        """The lowest-cost firm just undercuts the next cost, or sets its monopoly price."""
        lowest, second = np.sort(self.unit_costs)[:2]
        chokes = np.array([*map(self._choke, self.demand_shocks)])
        if lowest >= chokes.max():
            raise InputError("costs", "leave no firm a profit. Lower them.", self.costs)
        # Expected profit is a parabola for each set of shocks under which anything sells.
        selling = (chokes >= chokes[:, None]) * self.chances
        level = selling @ (self.intercept + np.array(self.demand_shocks)) / selling.sum(axis=1)
        peaks = np.minimum((level / self.slope + lowest) / 2, chokes) if self.slope else chokes

        def best(prices: Array) -> float:
            return float(prices[((prices - lowest) * self._mean_market(prices)["output"]).argmax()])

        return np.outer([best(np.minimum(peaks, second)), best(peaks)], np.ones(self.firms))

    def benchmarks(self) -> Benchmarks:
        """At both benchmarks, only the lowest-cost firms sell."""
        actions, efficient = self.benchmark_actions(), self.unit_costs == self.unit_costs.min()
        market = self._mean_market(actions[:, 0])
        sales = market["output"][:, None] * efficient / efficient.sum()
        return Benchmarks(actions, (actions - self.unit_costs) * sales, market)
