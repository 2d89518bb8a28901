"""Ready-made markets in which firms see a noisy public price and nothing of each other.

Each builds a `ContinuousGame` whose numbers are parameters, so changing one compiles nothing.
"""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, cast

import numpy as np
from pydantic import Discriminator, Field, Tag

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, OneOrEach, Whole, each, is_list
from restpoint.games.continuous import (
    MAX_PLAYERS,
    MAX_STATES,
    ContinuousGame,
    Delay,
    GridPoints,
    Interval,
    Punishment,
)
from restpoint.games.game import DISCOUNT_HELP, Discount, Game
from restpoint.games.model import ContinuousModel
from restpoint.games.monitoring import Monitoring

Positive = Annotated[Number, Field(gt=0)]


def _nested(value: Any) -> str:
    return "<each>" if is_list(value) and len(value) and is_list(value[0]) else "<one>"


Bounds = Annotated[
    Annotated[Interval, Tag("<one>")] | Annotated[list[Interval], Tag("<each>")],
    Discriminator(_nested),
]


def each_interval(field: str, bounds: Any, firms: int) -> list[Any]:
    return [bounds] * firms if _nested(bounds) == "<one>" else each(field, bounds, firms, "firm")


def cournot_price(intercept: float, costs: Array) -> float:
    """At the one-period equilibrium under linear demand."""
    # With the k cheapest firms active the price is (intercept + their costs) / (k + 1), and
    # a further firm is active exactly when it lowers that price.
    price = float(((intercept + np.cumsum(np.sort(costs))) / np.arange(2, len(costs) + 2)).min())
    if price >= intercept:
        fix = f"Put at least one below the intercept, {intercept:g}."
        raise InputError(
            "costs", f"leave no firm a profit. {fix}", np.unique(costs).squeeze().tolist()
        )
    return price


class Market(Game):
    """The public signal is the band, between `thresholds`, that holds price + noise x shock."""

    action: ClassVar[str]

    firms: Whole = Field(2, ge=2, le=MAX_PLAYERS)
    costs: OneOrEach[Number] = 0.0
    discount: OneOrEach[Discount] = Field(0.95, description=DISCOUNT_HELP)
    bounds: Bounds | None = None
    noise: Positive = Field(0.3, description="Give the scale of the price shock, such as 0.3.")
    shock: Literal["logistic", "normal"] = "logistic"
    thresholds: OneOrEach[Number] | None = None
    monitoring: Monitoring = "regime-switching"
    punishment: Punishment = 1
    delay: Delay = None
    grid_points: GridPoints = None

    @abstractmethod
    def static_nash(self) -> tuple[Array, float]:
        """The actions and the public price at the one-period equilibrium, ignoring bounds."""

    @abstractmethod
    def default_width(self) -> float:
        """The width of each firm's action interval, which is centred on its Nash action."""

    @abstractmethod
    def formulas(self, actions: list[str]) -> dict[str, Any]:
        """`payoffs`, `payoff_noise`, their `parameters`, and definitions, `price` among them."""

    @property
    def unit_costs(self) -> Array:
        return np.array(each("costs", self.costs, self.firms, "firm"))

    def as_formulas(self) -> ContinuousGame:
        """The same market as a formula game, to read or to change further."""
        actions = [f"{self.action}{firm + 1}" for firm in range(self.firms)]
        game = self.formulas(actions)
        thresholds = self._thresholds()
        game["parameters"] |= {"noise": self.noise}
        game["parameters"] |= {
            f"cost_{a}": c for a, c in zip(actions, self.unit_costs, strict=True)
        }
        game["parameters"] |= {f"threshold{k}": value for k, value in enumerate(thresholds)}
        return ContinuousGame(
            actions=dict(zip(actions, self._bounds(), strict=True)),
            discount=self.discount,
            signals=self._signals(len(thresholds)),
            monitoring=self.monitoring,
            punishment=self.punishment,
            delay=self.delay,
            grid_points=self.grid_points,
            **game,
        )

    def build(self) -> ContinuousModel:
        return cast(ContinuousModel, self.as_formulas().model)

    def _bounds(self) -> list[Any]:
        if self.bounds is None:
            width = self.default_width()
            lower = np.maximum(self.static_nash()[0] - width / 2, 0)
            return [[low, low + width] for low in lower.tolist()]
        return each_interval("bounds", self.bounds, self.firms)

    def _thresholds(self) -> list[float]:
        if self.thresholds is None:
            return [self.static_nash()[1]]
        cuts = np.atleast_1d(self.thresholds)
        if not 0 < len(cuts) < MAX_STATES or (np.diff(cuts) <= 0).any():
            fix = f"Give 1 to {MAX_STATES - 1} prices in rising order."
            raise InputError("thresholds", f"do not cut prices into bands. {fix}", self.thresholds)
        return cuts.tolist()

    def _signals(self, thresholds: int) -> dict[str, str]:
        cdf = "logistic" if self.shock == "logistic" else "normal_cdf"
        below = ["0", *(f"{cdf}((threshold{k} - price) / noise)" for k in range(thresholds)), "1"]
        middle = ["middle"] if thresholds == 2 else [f"middle{k}" for k in range(1, thresholds)]
        names = ["low", *middle, "high"]
        return {name: f"{below[k + 1]} - {below[k]}" for k, name in enumerate(names)}


class Cournot(Market):
    """Firms choose outputs; price = intercept - slope x total output + noise x shock."""

    action = "q"

    kind: Literal["cournot"] = "cournot"
    intercept: Positive = 9.0
    slope: Positive = 1.0

    def static_nash(self) -> tuple[Array, float]:
        price = cournot_price(self.intercept, self.unit_costs)
        return np.maximum(price - self.unit_costs, 0) / self.slope, price

    def default_width(self) -> float:
        return float(self.static_nash()[0].mean())

    def formulas(self, actions: list[str]) -> dict[str, Any]:
        spread = "pi / sqrt(3) * noise" if self.shock == "logistic" else "noise"
        return {
            "parameters": {"intercept": self.intercept, "slope": self.slope},
            "define": {
                "output": " + ".join(actions),
                "price": "intercept - slope * output",
                "consumer_surplus": "slope * output^2 / 2",
            },
            "payoffs": [f"{q} * (price - cost_{q})" for q in actions],
            "payoff_noise": [f"{spread} * abs({q})" for q in actions],
        }


class DifferentiatedBertrand(Market):
    """Firms choose prices; demand = intercept - slope x (own price - substitution x rivals' mean).

    The public price is the mean of all prices, seen with noise.
    """

    action = "p"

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

    def formulas(self, actions: list[str]) -> dict[str, Any]:
        intercepts = each("intercept", self.intercept, self.firms, "firm")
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
            "payoff_noise": [f"demand_noise * abs({p} - cost_{p})" for p in actions],
        }
