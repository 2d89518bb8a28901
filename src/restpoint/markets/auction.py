"""Bidders meet in the same sealed-bid auction of one item, period after period.

The highest bid wins if it reaches the reserve, and tied bidders share the item. The winner pays its
own bid, or else the second bid or the reserve, whichever is higher. A demand shock adds to values.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, OneOrEach, Whole, each, each_list
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.tabular.building import MAX_POINTS
from restpoint.games.tabular.grid import MAX_FIRMS, GridMarket
from restpoint.games.tabular.market_rules import SAME_PRICE, are_cheapest
from restpoint.games.tabular.stage_tables import Outcome
from restpoint.markets.market import Bounds, Positive


class Auction(GridMarket):
    """By default the bids are k / (grid_points + 1) of the highest value, for k from 1."""

    noun: ClassVar[str] = "bid"

    kind: Literal["auction"] = "auction"
    format: Literal["first-price", "second-price"] = "first-price"
    bidders: Whole = Field(2, ge=2, le=MAX_FIRMS)
    values: OneOrEach[Positive] = 1.0
    reserve: Number = Field(0.0, ge=0)
    feedback: bool = Field(False, description="Give true to tell bidders what would have won.")
    grid_points: Whole = Field(19, ge=2, le=MAX_POINTS)
    grid_range: Bounds | None = None
    memory: Whole = Field(0, ge=0, le=8, description="Give the periods that bidders remember.")

    @property
    def names(self) -> list[str]:
        return [f"bidder {number}" for number in range(1, self.bidders + 1)]

    @property
    def gives_feedback(self) -> bool:
        return self.feedback

    @property
    def _values(self) -> Array:
        return np.array(each("values", self.values, self.bidders, "bidder"))

    def why_no_price_rules(self) -> str:
        return "an auction has one seller"

    def with_own_demand(self, shifts: Array) -> dict[str, Any]:
        return {"values": (self._values + shifts).tolist()}

    def outcome(self, actions: Array, shock: float) -> Outcome:
        second, highest = np.moveaxis(np.sort(actions, axis=-1)[..., -2:], -1, 0)
        is_sold = highest >= self.reserve * (1 - SAME_PRICE)
        price = highest if self.format == "first-price" else np.maximum(second, self.reserve)
        winners = are_cheapest(-actions) * is_sold[..., None]
        shares = winners / winners.sum(axis=-1, keepdims=True).clip(1)
        measures = {"price": price * is_sold, "output": 1.0 * is_sold}
        return Outcome(shares * (self._values + shock - price[..., None]), measures)

    def benchmarks(self) -> Benchmarks:
        """Competition raises the price to the second value, and a ring pays only the reserve.

        At both benchmarks the item goes to a bidder who values it most.
        """
        values = self._values + self.chances @ self.demand_shocks
        second, highest = np.sort(values)[-2:]
        is_sold, keenest = float(highest > self.reserve), values == highest
        prices = np.array([max(second, self.reserve), self.reserve])
        competing = values if self.format == "second-price" else np.minimum(values, prices[0])
        bids = np.array([competing, np.minimum(values, self.reserve)])
        payoffs = is_sold * np.outer(highest - prices, keenest / keenest.sum())
        return Benchmarks(bids, payoffs, {"price": is_sold * prices, "output": np.full(2, is_sold)})

    def ranges(self, benchmarks: Sequence[Benchmarks]) -> Array:
        if self.grid_range:
            return np.array(each_list("grid_range", self.grid_range, self.bidders))
        highest = self._values.max() + max(self.demand_shocks) + max(self.lasting_demand)
        if highest <= 0:
            raise InputError("values", "are 0 or less after every shock. Raise them.", self.values)
        ends = highest * np.array([1, self.grid_points]) / (self.grid_points + 1)
        return np.tile(ends, (self.bidders, 1))

    def regulated_menus(self, menus: list[Array]) -> list[Array]:
        menus = super().regulated_menus(menus)
        if (highest := max(menu.max() for menu in menus)) < self.reserve * (1 - SAME_PRICE):
            fix = "Lower the reserve, or allow higher bids."
            raise InputError(
                "reserve", f"is above the highest bid, {highest:.6g}. {fix}", self.reserve
            )
        return menus
