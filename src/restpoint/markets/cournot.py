"""Firms choose outputs, and the price is intercept + shock - slope x total output."""

from typing import Any, ClassVar, Literal

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.games.tabular.stage_tables import Outcome
from restpoint.markets.market import Market, Positive
from restpoint.markets.on_grid import OnGrid
from restpoint.markets.public_price import WithPublicPrice


class CournotDemand(Market):
    noun: ClassVar[str] = "output"

    intercept: Positive
    slope: Positive = 1.0

    def formulas(self, shock: float) -> dict[str, Any]:
        return {
            "parameters": {"intercept": self.intercept + shock, "slope": self.slope},
            "define": {
                "output": " + ".join(self.action_names),
                "price": "intercept - slope * output",
                "consumer_surplus": "slope * output^2 / 2",
            },
            "payoffs": [f"{q} * (price - cost_{q})" for q in self.action_names],
        }

    def static_nash(self, mean_shock: float = 0.0) -> tuple[Array, float]:
        """The outputs and the price at the one-period equilibrium."""
        intercept, costs = self.intercept + mean_shock, self.unit_costs
        # With the k cheapest firms active the price is (intercept + their costs) / (k + 1), and
        # a further firm is active exactly when it lowers that price.
        prices = (intercept + np.cumsum(np.sort(costs))) / np.arange(2, len(costs) + 2)
        if (price := float(prices.min())) >= intercept:
            fix = f"Put at least one below the intercept, {intercept:g}."
            raise InputError("costs", f"leave no firm a profit. {fix}", self.costs)
        return np.maximum(price - costs, 0) / self.slope, price


class Cournot(CournotDemand, WithPublicPrice):
    """Firms choose outputs from intervals, and the price has the shock noise x a standard draw."""

    kind: Literal["cournot"] = "cournot"
    intercept: Positive = 9.0

    def default_width(self) -> float:
        return float(self.static_nash()[0].mean())

    def payoff_noise(self) -> list[str]:
        spread = "pi / sqrt(3) * noise" if self.shock == "logistic" else "noise"
        return [f"{spread} * abs({q})" for q in self.action_names]


class GridCournot(CournotDemand, OnGrid):
    """Firms choose outputs from a grid. They see all outputs, or only the price."""

    kind: Literal["grid-cournot"] = "grid-cournot"
    intercept: Positive = 300.0
    monitoring: Literal["perfect", "price"] = "perfect"

    @property
    def hides_actions(self) -> bool:
        return self.monitoring == "price"

    def regulated_menus(self, menus: list[Array]) -> list[Array]:
        """A cap or a floor is on the market price, so it leaves the outputs as they are."""
        rules = self.market_rules
        for name in ("cap", "floor"):
            if isinstance(limit := getattr(rules, name), list):
                raise InputError(f"rules.{name}", "is on the one market price. Give one.", limit)
        totals = [sum(menu[end, 0] for menu in menus) for end in (0, -1)]
        prices = np.add.outer(
            np.add.outer(self.demand_shocks, self.lasting_demand), -self.slope * np.array(totals)
        )
        (floor,), (cap,) = rules.limits(1)
        rules.check_reach(floor, cap, self.intercept + prices, "market prices")
        return menus

    def regulated_outcome(self, actions: Array, shock: float) -> Outcome:
        """Under a cap the buyers who value the good most get it. Under a floor some is not sold."""
        free, ((floor,), (cap,)) = self.outcome(actions, shock), self.market_rules.limits(1)
        price, output = np.clip(free.measures["price"], floor, cap), free.measures["output"]
        if not (binds := price != free.measures["price"]).any():
            return free
        sold = np.clip((self.intercept + shock - price) / self.slope, 0, output)
        earned = price * sold / np.where(output, output, 1)  # for each unit made
        surplus = (self.intercept + shock - price - self.slope * sold / 2) * sold
        payoffs = np.where(
            binds[:, None], actions * (earned[:, None] - self.unit_costs), free.payoffs
        )
        return Outcome(
            payoffs, {"price": price, "output": sold, "consumer_surplus": surplus}, price
        )

    def benchmark_actions(self) -> Array:
        """At the joint optimum, the lowest-cost firms share a monopolist's output."""
        shock, lowest = float(self.chances @ self.demand_shocks), self.unit_costs.min()
        efficient = self.unit_costs == lowest
        joint = np.where(efficient, (self.intercept + shock - lowest) / 2 / efficient.sum(), 0)
        return np.array([self.static_nash(shock)[0], joint / self.slope])
