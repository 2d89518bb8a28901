"""Firms choose prices for differentiated goods, under linear demand."""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, OneOrEach, each
from restpoint.markets.market import Positive
from restpoint.markets.public_price import WithPublicPrice


class DifferentiatedBertrand(WithPublicPrice):
    """Firms choose prices; demand = intercept - slope x (own price - substitution x rivals' mean).

    The public price is the mean of all prices, seen with noise.
    """

    noun: ClassVar[str] = "price"

    kind: Literal["differentiated-bertrand"] = "differentiated-bertrand"
    intercept: OneOrEach[Positive] = 6.0
    slope: Positive = 1.0
    substitution: Number = Field(
        0.5,
        gt=0,
        lt=1,
        description="Give the share of lost sales that goes to rivals, such as 0.5.",
    )
    demand_noise: Number = Field(0.0, ge=0)

    def _first_order_prices(self, weight_on_rivals: float) -> Array:
        """Prices when each firm maximises its own profit plus this weight times its rivals'."""
        diversion = self.substitution * (1 - np.eye(self.firms)) / (self.firms - 1)
        intercepts = np.array(each("intercept", self.intercept, self.firms, "firm"))
        costs = self.unit_costs - weight_on_rivals * diversion @ self.unit_costs
        slopes = 2 * np.eye(self.firms) - (1 + weight_on_rivals) * diversion
        return np.linalg.solve(slopes, intercepts / self.slope + costs)

    def static_nash(self) -> tuple[Array, float]:
        prices = self._first_order_prices(0.0)
        if (prices <= self.unit_costs).any():
            fix = "Lower them or raise the intercept."
            raise InputError("costs", f"leave a firm with no sales. {fix}", self.costs)
        return prices, float(prices.mean())

    def default_width(self) -> float:
        return float(3 * (self._first_order_prices(1.0) - self.static_nash()[0]).max())

    def payoff_noise(self) -> list[str]:
        return [f"demand_noise * abs({p} - cost_{p})" for p in self.action_names]

    def formulas(self, shock: float) -> dict[str, Any]:
        actions = self.action_names
        intercepts = np.add(each("intercept", self.intercept, self.firms, "firm"), shock).tolist()
        parameters = {f"intercept_{p}": value for p, value in zip(actions, intercepts, strict=True)}
        parameters |= self.model_dump(include={"slope", "substitution", "demand_noise"})

        def demand(own: str) -> str:
            rivals = f"({' + '.join(p for p in actions if p != own)}) / {self.firms - 1}"
            return f"intercept_{own} - slope * ({own} - substitution * {rivals})"

        # A firm sells its `base` plus what is `shared` by all. Surplus is that of the quadratic
        # utility which gives this demand.
        define = {
            "price": f"({' + '.join(actions)}) / {self.firms}",
            "diverted": f"substitution / {self.firms - 1}",
            **{f"base_{p}": f"intercept_{p} - slope * (1 + diverted) * {p}" for p in actions},
            "shared": f"slope * diverted * {self.firms} * price",
            "output": f"{' + '.join(f'base_{p}' for p in actions)} + {self.firms} * shared",
            "consumer_surplus": (
                f"({' + '.join(f'base_{p}^2' for p in actions)} + 2 * shared * output"
                f" - {self.firms} * shared^2 + diverted / (1 - substitution) * output^2)"
                " / (2 * slope * (1 + diverted))"
            ),
        }
        return {
            "parameters": parameters,
            "define": define,
            "payoffs": [f"({p} - cost_{p}) * ({demand(p)})" for p in actions],
        }
