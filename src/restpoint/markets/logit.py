"""Firms choose prices under logit demand (Calvano, Calzolari, Denicolo and Pastorello, 2020).

Firm i sells exp((a_i - p_i) / mu) / (sum_j exp((a_j - p_j) / mu) + exp((a_0 - shock) / mu)).
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import IF_GIVEN, Number, OneOrEach, each
from restpoint.games.continuous.game import ContinuousGame, Delay, Punishment
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.continuous.monitoring import Monitoring
from restpoint.games.game import AnyModel
from restpoint.games.tabular.stage_tables import Outcome
from restpoint.markets.market import Bounds, Market, Positive
from restpoint.markets.on_grid import OnGrid
from restpoint.markets.public_price import WithPublicPrice

_MOST_ROUNDS = 5000
_NO_SALES = 1000  # a shortfall in utility, over mu
_PUBLIC_PRICE_KEYS = {"bounds", "noise", "shock", "thresholds", "monitoring", "punishment", "delay"}
_GRID_KEYS = ("grid", "reprices_every", "observes", "rules", "shocks", "vendor", "profit_noise")
_NOISE_SHARE = 0.2  # of the gap between the benchmark prices, as in the default Cournot market


class LogitDemand(Market):
    noun: ClassVar[str] = "price"

    costs: OneOrEach[Number] = 1.0
    quality: OneOrEach[Number] = 2.0
    outside_quality: Number = 0.0
    differentiation: Positive = 0.25

    @property
    def qualities(self) -> list[float]:
        return each("quality", self.quality, self.firms, "firm")

    def formulas(self, shock: float) -> dict[str, Any]:
        """A good's `appeal` is the log of its sales over those of the outside good."""
        prices = self.action_names
        qualities = {f"quality_{p}": a for p, a in zip(prices, self.qualities, strict=True)}
        others = {"outside": self.outside_quality - shock, "mu": self.differentiation}
        return {
            "parameters": qualities | others,
            "define": {
                **{f"appeal_{p}": f"(quality_{p} - {p} - outside) / mu" for p in prices},
                "all_appeal": f"log_sum_exp({', '.join(f'appeal_{p}' for p in prices)})",
                "inclusive_value": "log_sum_exp(0, all_appeal)",
                "price": f"({' + '.join(prices)}) / {self.firms}",
                "output": "logistic(all_appeal)",
                "consumer_surplus": "mu * inclusive_value",
            },
            "payoffs": [f"({p} - cost_{p}) * exp(appeal_{p} - inclusive_value)" for p in prices],
        }

    def benchmark_prices(self, shocks: Sequence[float], chances: Array) -> Array:
        """[2, firm]: the prices at the static Nash equilibrium, and at the joint optimum.

        Prices are strategic complements, so best responses from cost rise to the equilibrium. A
        cartel gives every product the same markup.
        """
        costs, qualities = self.unit_costs.astype(float), np.array(self.qualities)
        best_prices = partial(
            self._best_prices, costs, qualities, np.array(shocks)[:, None], chances
        )
        prices = costs
        for _ in range(_MOST_ROUNDS):
            before = prices.copy()
            for firm in np.eye(self.firms):
                prices = best_prices(prices, firm)
            if np.abs(prices - before).max() <= 1e-13 * np.abs(prices).max():
                return np.array([prices, best_prices(prices, np.ones(self.firms))])
        raise InputError("demand_shocks", "leave the market no static equilibrium that was found.")

    def _best_prices(
        self,
        costs: Array,
        qualities: Array,
        shocks: Array,
        chances: Array,
        prices: Array,
        owned: Array,
    ) -> Array:
        """The prices, with the most profitable common markup on the `owned` products.

        Under one shock that is mu (1 + W(odds / e)), with Lambert's W and a sale's odds at cost.
        """
        from scipy.special import expit, wrightomega

        base, mu = np.where(owned, costs, prices), self.differentiation
        appeal = (qualities - base - self.outside_quality + shocks) / mu
        others = np.logaddexp.reduce(appeal[:, owned == 0], axis=1, initial=0)
        log_odds = np.logaddexp.reduce(appeal[:, owned == 1], axis=1) - others
        most = mu * (1 + wrightomega(log_odds.max() - 1))
        if len(shocks) == 1:
            return base + most * owned

        def profit_and_slope(markups: Array) -> tuple[Array, Array]:
            sold = expit(log_odds - markups[..., None] / mu)
            mean = sold @ chances
            return markups * mean, mean - markups * (sold * (1 - sold) @ chances) / mu

        return base + _top(profit_and_slope, mu + most) * owned


class _LogitWithPublicPrice(LogitDemand, WithPublicPrice):
    """The public price is the mean of the firms' prices, seen with noise."""

    def static_nash(self) -> tuple[Array, float]:
        prices = self.benchmark_prices([0.0], np.ones(1))[0]
        return prices, float(prices.mean())

    def default_width(self) -> float:
        return float(3 * np.ptp(self.benchmark_prices([0.0], np.ones(1)), axis=0).max())


class LogitBertrand(LogitDemand, OnGrid):
    """Tabular learners choose prices from a grid, and see each other's.

    Continuous learners see only a noisy public price, as in the other continuous markets. So do
    tabular learners, once any key of that monitoring is given.
    """

    kind: Literal["logit-bertrand"] = "logit-bertrand"
    bounds: Annotated[Bounds | None, IF_GIVEN] = None
    noise: Annotated[Positive | None, IF_GIVEN] = None
    shock: Annotated[Literal["logistic", "normal"] | None, IF_GIVEN] = None
    thresholds: Annotated[OneOrEach[Number] | None, IF_GIVEN] = None
    monitoring: Annotated[Monitoring | None, IF_GIVEN] = None
    punishment: Annotated[Punishment | None, IF_GIVEN] = None
    delay: Delay = None

    def benchmark_actions(self) -> Array:
        return self.benchmark_prices(self.demand_shocks, self.chances)

    def with_own_demand(self, shifts: Array) -> dict[str, Any]:
        return {"quality": np.add(self.qualities, shifts).tolist()}

    def outcome_alone(self, prices: Array, firm: int, shock: float) -> Outcome:
        """Such buyers choose between that firm's good and the outside good."""
        qualities = np.where(np.arange(self.firms) == firm, self.qualities, self._worthless(prices))
        found = self.changed({"quality": qualities.tolist()}).outcome(prices, shock)
        return found._replace(measures={**found.measures, "price": prices[..., firm]})

    def _worthless(self, prices: Array) -> float:
        """A quality at which a good sells nothing at any of these prices."""
        outside = self.outside_quality - max(self.demand_shocks)
        return outside + float(prices.min()) - _NO_SALES * self.differentiation

    def build(self) -> AnyModel:
        return self.continuous_model if _PUBLIC_PRICE_KEYS & {*self.given()} else super().build()

    @cached_property
    def continuous_model(self) -> ContinuousModel:
        game = self.as_formulas()
        if not self.memory:
            game = ContinuousGame(**game.without_memory()["game"])
        return game.continuous_model

    def as_formulas(self) -> ContinuousGame:
        """The market with a public price as a formula game, to read or to change further."""
        grid_only = {
            "memory": self.memory > 1,
            "moves": self.moves != "together",
            "demand_shocks": any(self.demand_shocks),
            **{key: getattr(self, key) is not None for key in _GRID_KEYS},
        }
        for key in filter(grid_only.get, grid_only):
            problem = "does not go with continuous learners or a noisy public price. Remove it."
            raise InputError(key, problem, self.given()[key])
        gap = np.ptp(self.benchmark_actions().mean(axis=1))
        keys = {*LogitDemand.model_fields, *_PUBLIC_PRICE_KEYS, "kind", "discount", "grid_points"}
        defaults = {"noise": _NOISE_SHARE * gap, "bounds": self.grid_range}
        given = self.model_dump(include=keys, exclude_none=True)
        return _LogitWithPublicPrice(**defaults | given).as_formulas()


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
        brentq(
            lambda markup: profit_and_slope(np.array(markup))[1],
            *points[k : k + 2],
            xtol=1e-15 * most,
        )
    )
