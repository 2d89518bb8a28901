"""The ready-made markets on a grid. A positive demand shock is more demand."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, OneOrEach, each
from restpoint.games.grid.market import Outcome, ReadyMade
from restpoint.games.grid.model import Anchors
from restpoint.games.markets import Positive, cournot_price

_MOST_ROUNDS = 5000


class LogitBertrand(ReadyMade):
    """Calvano, Calzolari, Denicolo and Pastorello (2020). Firm i sells

    exp((a_i - p_i) / mu) / (sum_j exp((a_j - p_j) / mu) + exp((a_0 - shock) / mu)).
    """

    kind: Literal["logit-bertrand"] = "logit-bertrand"
    costs: OneOrEach[Number] = 1.0
    quality: OneOrEach[Number] = 2.0
    outside_quality: Number = 0.0
    differentiation: Positive = 0.25

    @property
    def noun(self) -> str:
        return "price"

    def _appeal(self, prices: Array, shock: Array | float) -> Array:
        quality = np.array(each("quality", self.quality, self.firms, "firm"))
        return (quality - prices - self.outside_quality + shock) / self.differentiation

    def _sales(self, prices: Array, shock: Array | float) -> tuple[Array, Array]:
        """Each firm's, and consumer surplus."""
        appeal = self._appeal(prices, shock)
        inclusive = np.logaddexp(0, np.logaddexp.reduce(appeal, axis=-1))
        return np.exp(appeal - inclusive[..., None]), self.differentiation * inclusive

    def outcome(self, actions: Array, shock: float) -> Outcome:
        sales, surplus = self._sales(actions, shock)
        measures = {
            "price": actions.mean(axis=-1),
            "output": sales.sum(axis=-1),
            "consumer_surplus": surplus,
        }
        return Outcome((actions - self.unit_costs) * sales, measures)

    def benchmark_actions(self) -> Array:
        """Prices are strategic complements, so best responses from cost rise to the equilibrium.

        A cartel gives every product the same markup.
        """
        prices = self.unit_costs.astype(float)
        for _ in range(_MOST_ROUNDS):
            before = prices.copy()
            for firm in np.eye(self.firms):
                prices = self._best_prices(prices, firm)
            if np.abs(prices - before).max() <= 1e-13 * np.abs(prices).max():
                return np.array([prices, self._best_prices(prices, np.ones(self.firms))])
        raise InputError("demand_shocks", "leave the market no static equilibrium that was found.")

    def _best_prices(self, prices: Array, owned: Array) -> Array:
        """With the most profitable common markup on the `owned` products.

        Under one shock that is mu (1 + W(odds / e)), with Lambert's W and a sale's odds at cost.
        """
        from scipy.special import wrightomega

        shocks, mu = np.array(self.demand_shocks)[:, None], self.differentiation
        base = np.where(owned, self.unit_costs, prices)
        appeal = self._appeal(base, shocks.max())
        others = np.logaddexp.reduce(appeal[owned == 0], initial=0)
        most = mu * (1 + wrightomega(np.logaddexp.reduce(appeal[owned == 1]) - others - 1))
        if len(shocks) == 1:
            return base + most * owned
        chances = self.chances

        def profit_and_slope(markups: Array) -> tuple[Array, Array]:
            sold = self._sales(base + markups[..., None, None] * owned, shocks)[0] @ owned
            mean = sold @ chances
            return markups * mean, mean - markups * (sold * (1 - sold) @ chances) / mu

        return base + _top(profit_and_slope, mu + most) * owned


def _top(profit_and_slope: Callable[[Array], tuple[Array, Array]], most: float) -> float:
    """The best point from 0 to `most`: by a scan, and then by the root of the slope."""
    from scipy.optimize import brentq

    points = np.linspace(0, most, 257)
    profits, slopes = profit_and_slope(points)
    peaks = np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0))
    if not len(peaks):
        raise InputError("costs", "leave a firm with no sales. Lower them, or raise its quality.")
    k = peaks[np.maximum(profits[peaks], profits[peaks + 1]).argmax()]
    return float(
        brentq(lambda it: profit_and_slope(np.array(it))[1], *points[k : k + 2], xtol=1e-15 * most)
    )


class Bertrand(ReadyMade):
    """One good. The cheapest firms share intercept + shock - slope x price, up to `price_cap`."""

    kind: Literal["bertrand"] = "bertrand"
    intercept: Positive = 1.0
    slope: Number = Field(1.0, ge=0)
    price_cap: Number | None = Field(None, description="Give the most that any buyer would pay.")

    @property
    def noun(self) -> str:
        return "price"

    def _choke(self, shock: float) -> float:
        """The price above which nothing sells."""
        if not self.slope and self.price_cap is None:
            raise InputError("price_cap", "missing. With slope = 0, give the most that buyers pay.")
        cap = np.inf if self.price_cap is None else self.price_cap
        return min(cap, (self.intercept + shock) / self.slope if self.slope else np.inf)

    def _market(self, price: Array, shock: float) -> dict[str, Array]:
        choke = self._choke(shock)
        sold, last = (
            np.maximum(self.intercept + shock - self.slope * it, 0) for it in (price, choke)
        )
        sold = sold * (price <= choke + 1e-12 * abs(choke))
        surplus = np.maximum(choke - price, 0) * (sold + last) / 2
        return {"price": price, "output": sold, "consumer_surplus": surplus}

    def outcome(self, actions: Array, shock: float) -> Outcome:
        market = self._market(actions.min(axis=-1), shock)
        cheapest = actions <= market["price"][..., None] + 1e-12 * np.abs(actions).max()
        sales = cheapest * (market["output"] / cheapest.sum(axis=-1))[..., None]
        return Outcome((actions - self.unit_costs) * sales, market)

    def _mean_market(self, price: Array) -> dict[str, Array]:
        found = [self._market(price, shock) for shock in self.demand_shocks]
        return {name: self.chances @ np.array([it[name] for it in found]) for name in found[0]}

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

    def anchors(self) -> Anchors:
        """At both, only the lowest-cost firms sell."""
        actions, efficient = self.benchmark_actions(), self.unit_costs == self.unit_costs.min()
        market = self._mean_market(actions[:, 0])
        sales = market["output"][:, None] * efficient / efficient.sum()
        return Anchors(actions, (actions - self.unit_costs) * sales, market)


class GridCournot(ReadyMade):
    """The price is intercept + shock - slope x total output. Firms see all outputs, or only it."""

    kind: Literal["grid-cournot"] = "grid-cournot"
    intercept: Positive = 300.0
    slope: Positive = 1.0
    monitoring: Literal["perfect", "price"] = "perfect"

    @property
    def noun(self) -> str:
        return "output"

    @property
    def hides_actions(self) -> bool:
        return self.monitoring == "price"

    def outcome(self, actions: Array, shock: float) -> Outcome:
        total = actions.sum(axis=-1)
        price = self.intercept + shock - self.slope * total
        measures = {"price": price, "output": total, "consumer_surplus": self.slope * total**2 / 2}
        return Outcome(actions * (price[..., None] - self.unit_costs), measures, price)

    def benchmark_actions(self) -> Array:
        intercept, costs = (
            self.intercept + float(self.chances @ self.demand_shocks),
            self.unit_costs,
        )
        nash = np.maximum(cournot_price(intercept, costs) - costs, 0)
        efficient = costs == costs.min()
        return (
            np.array([nash, efficient * (intercept - costs.min()) / 2 / efficient.sum()])
            / self.slope
        )
