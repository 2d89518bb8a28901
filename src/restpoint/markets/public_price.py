"""A ready-made market whose firms see a noisy public price, and nothing of each other.

It builds a `ContinuousGame` whose numbers are parameters, so changing one compiles nothing.
"""

from abc import abstractmethod
from typing import Any, Literal, cast

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, OneOrEach, each_list
from restpoint.games.continuous.game import (
    MAX_STATES,
    ContinuousGame,
    Delay,
    GridPoints,
    Punishment,
)
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.continuous.monitoring import Monitoring
from restpoint.games.game import DISCOUNT_HELP, Discount, Game
from restpoint.markets.market import Bounds, Market, Positive


class WithPublicPrice(Market, Game):
    """The public signal is the band, between `thresholds`, that holds price + noise x shock."""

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

    def payoff_noise(self) -> list[str] | str:
        """Formulas for the standard deviations of the payoffs."""
        return "0"

    def as_formulas(self) -> ContinuousGame:
        """The same market as a formula game, to read or to change further."""
        game, thresholds = self.formulas(0.0), self._thresholds()
        game["parameters"] |= {"noise": self.noise} | self.cost_parameters
        game["parameters"] |= {f"threshold{k}": value for k, value in enumerate(thresholds)}
        return ContinuousGame(
            actions=dict(zip(self.action_names, self._bounds(), strict=True)),
            payoff_noise=self.payoff_noise(),
            discount=self.discount,
            signals=self._signals(len(thresholds)),
            monitoring=self.monitoring,
            punishment=self.punishment,
            delay=self.delay,
            grid_points=self.grid_points,
            **game,
        )

    def build(self) -> ContinuousModel:
        return self.as_formulas().continuous_model

    @property
    def continuous_model(self) -> ContinuousModel:
        return cast(ContinuousModel, self.model)

    def without_memory(self) -> dict[str, Any]:
        return self.as_formulas().without_memory()

    def _bounds(self) -> list[Any]:
        if self.bounds is None:
            width = self.default_width()
            lower = np.maximum(self.static_nash()[0] - width / 2, 0)
            return [[low, low + width] for low in lower.tolist()]
        return each_list("bounds", self.bounds, self.firms)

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
