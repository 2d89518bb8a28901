"""Firms that own several products, under nested and random-coefficient logit demand.

`mixed_logit.py` has the demand. A merger is a change of `ownership`. A firm's action counts as the
mean price of its products, which is what rules, rivals and results see.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.errors import InputError, show, suggest
from restpoint.core.settings import Number, OneOrByName, OneOrEach, Settings, by_name, each
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.tabular.grid import MAX_FIRMS
from restpoint.games.tabular.stage_tables import Outcome
from restpoint.markets.from_pyblp import pyblp_settings
from restpoint.markets.market import Positive
from restpoint.markets.mixed_logit import MixedLogit
from restpoint.markets.on_grid import AroundBenchmarks

_MOST_PRODUCTS, _MOST_TYPES = 500, 20_000
_NODES = 7  # of the Gauss-Hermite rule for each random coefficient
_MOST_WORK = 2e9  # joint actions x types x products x shocks
_NO_SALES = 1000  # a shortfall in utility
_Nesting = Annotated[Number, Field(ge=0, le=0.99)]


class Product(Settings):
    quality: Number = Field(description="Give its mean utility at a price of 0.")
    cost: Number = 0.0
    nest: str = ""
    traits: dict[str, Number] = Field(default_factory=dict)


class BuyerType(Settings):
    """Its `tastes` are added to the qualities, in the order of the products."""

    weight: Positive
    price_sensitivity: Positive
    tastes: OneOrEach[Number] = 0.0


class LogitProducts(AroundBenchmarks):
    """Utility is quality - price_sensitivity x price, plus any tastes and any demand shock."""

    noun: ClassVar[str] = "price"

    kind: Literal["logit-products"] = "logit-products"
    products: dict[str, Product] = Field(
        min_length=2,
        max_length=_MOST_PRODUCTS,
        description="Give each a line, as in cola = { quality = 8, cost = 1 }.",
    )
    ownership: dict[str, list[str]] = Field(
        max_length=MAX_FIRMS, description='Give each firm its products, as in A = ["cola", "tea"].'
    )
    price_sensitivity: Positive | None = None
    nesting: OneOrByName[_Nesting] = 0.0
    random_coefficients: dict[str, Annotated[Number, Field(ge=0)]] = Field({}, max_length=4)
    buyers: list[BuyerType] | None = Field(None, min_length=1, max_length=_MOST_TYPES)
    pricing: Literal["together", "separately"] = "together"

    @classmethod
    def from_pyblp(cls, results: Any, market_id: Any = None, **settings: Any) -> Self:
        """One market of PyBLP's estimated results. `settings` add to it, or replace its parts."""
        return cls(**pyblp_settings(results, market_id) | settings)

    @property
    def names(self) -> list[str]:
        return [*self.ownership]

    @property
    def _owners(self) -> Indexes:
        """[product]: the number of its firm."""
        owners: dict[str, str] = {}
        for firm, owned in self.ownership.items():
            if not owned:
                raise InputError(
                    f"ownership.{firm}", "has no product. Give one, or remove the firm."
                )
            for name in owned:
                if name not in self.products:
                    problem = f"is no product. {suggest(name, self.products)}"
                    raise InputError(f"ownership.{firm}", problem, name)
                if name in owners:
                    problem = f"already belongs to {show(owners[name])}. Give each product once."
                    raise InputError(f"ownership.{firm}", problem, name)
                owners[name] = firm
        if missing := [name for name in self.products if name not in owners]:
            problem = f"leaves out the product {show(missing[0])}. Add it to its owner's list."
            raise InputError("ownership", problem)
        if len(self.ownership) < 2:
            raise InputError("ownership", "has one firm. Give at least two, so that they compete.")
        return np.array([self.names.index(owners[name]) for name in self.products])

    @property
    def _owns(self) -> Mask:
        """[product, firm]: whether the firm owns the product."""
        return np.asarray(self._owners[:, None] == np.arange(len(self.ownership)))

    @property
    def _costs(self) -> Array:
        return np.array([own.cost for own in self.products.values()])

    @cached_property
    def demand(self) -> MixedLogit:
        products = [*self.products.values()]
        names, nests = np.unique([own.nest for own in products], return_inverse=True)
        given = by_name("nesting", self.nesting, [*filter(None, names.tolist())], "nest")
        if self.nesting and not given:
            raise InputError("nesting", "needs products with a `nest`. Add those.", self.nesting)
        nesting = np.array([0.0] * (len(names) - len(given)) + [rho for _, rho in given])
        weights, sensitivities, tastes = (
            self._listed_types() if self.buyers else self._drawn_types()
        )
        qualities = np.array([own.quality for own in products])
        return MixedLogit(qualities + tastes, sensitivities, weights, nests, nesting[nests])

    def _listed_types(self) -> tuple[Array, Array, Array]:
        if self.price_sensitivity or self.random_coefficients:
            problem = "cannot be combined with `price_sensitivity` or `random_coefficients`."
            raise InputError("buyers", f"{problem} Each type has its own.")
        rows = [
            (
                own.weight,
                own.price_sensitivity,
                each(f"buyers.{k}.tastes", own.tastes, len(self.products), "product"),
            )
            for k, own in enumerate(self.buyers or (), start=1)
        ]
        weights, sensitivities, tastes = map(np.array, zip(*rows, strict=True))
        return weights, sensitivities, tastes

    def _drawn_types(self) -> tuple[Array, Array, Array]:
        """A trait's coefficient is normal. The price's is log-normal, so that it keeps its sign."""
        if not self.price_sensitivity:
            problem = "missing. Give the utility that one unit of price costs, such as 4."
            raise InputError("price_sensitivity", problem)
        nodes, chances = np.polynomial.hermite_e.hermegauss(_NODES)
        places = np.array(
            [*product(range(_NODES), repeat=len(self.random_coefficients))], dtype=int
        )
        weights = (chances / chances.sum())[places].prod(axis=1)
        tastes = np.zeros((len(places), len(self.products)))
        sensitivities = np.full(len(places), self.price_sensitivity)
        for (name, spread), draws in zip(
            self.random_coefficients.items(), nodes[places].T, strict=True
        ):
            if name == "price":
                sensitivities *= np.exp(spread * draws - spread**2 / 2)
                continue
            traits = [own.traits.get(name, 0.0) for own in self.products.values()]
            if not any(traits):
                known = [
                    "price",
                    *(trait for own in self.products.values() for trait in own.traits),
                ]
                problem = f"is no trait of any product. {suggest(name, known)}"
                raise InputError(f"random_coefficients.{name}", problem)
            tastes += np.outer(spread * draws, traits)
        return weights, sensitivities, tastes

    def _with_products(self, key: str, values: Array) -> dict[str, Any]:
        pairs = zip(self.products.items(), values.tolist(), strict=True)
        return {
            "products": {name: own.model_copy(update={key: value}) for (name, own), value in pairs}
        }

    @property
    def unit_costs(self) -> Array:
        """The mean over each firm's products."""
        return np.bincount(self._owners, self._costs) / np.bincount(self._owners)

    def with_costs(self, costs: Callable[[Array], Array]) -> dict[str, Any]:
        added = costs(np.zeros(len(self.ownership)))
        return self._with_products("cost", self._costs + added[self._owners])

    def with_own_demand(self, shifts: Array) -> dict[str, Any]:
        qualities = [own.quality for own in self.products.values()]
        return self._with_products("quality", qualities + shifts[self._owners])

    def why_no_price_rules(self) -> str:
        return "a firm here has several products" if len(self.products) > len(self.names) else ""

    def outcome(self, actions: Array, shock: float) -> Outcome:
        """The columns of `actions` are the first firm's products, then the second's, and so on."""
        return self._outcome(self.demand.under([shock], np.ones(1)), self._by_product(actions))[0]

    def outcome_alone(self, prices: Array, firm: int, shock: float) -> Outcome:
        demand = self.demand.under([shock], np.ones(1))
        utilities = np.where(self._owners == firm, demand.utilities, -_NO_SALES)
        found = self._outcome(replace(demand, utilities=utilities), self._by_product(prices))[0]
        return found._replace(measures={**found.measures, "price": prices[..., firm]})

    def _by_product(self, actions: Array) -> Array:
        return actions[..., self._owners.argsort(kind="stable").argsort()]

    def _outcome(self, demand: MixedLogit, prices: Array) -> tuple[Outcome, Array]:
        """The outcome and each product's share, at prices [row, product]."""
        shares, surplus = demand.sales_and_surplus(prices)
        measures = {
            "price": prices.mean(axis=1),
            "output": shares.sum(axis=1),
            "consumer_surplus": surplus,
        }
        return Outcome((prices - self._costs) * shares @ self._owns, measures), shares

    def benchmarks(self) -> Benchmarks:
        demand = self.demand.under(self.demand_shocks, self.chances)
        found = [
            demand.equilibrium(self._costs, owners) for owners in (self._owners, 0 * self._owners)
        ]
        if any(prices is None for prices in found):
            problem = "have no equilibrium prices that were found. Check their qualities and costs."
            raise InputError("products", problem)
        outcome, shares = self._outcome(demand, prices := np.array(found))
        measures = {**outcome.measures, "product_price": prices, "product_share": shares}
        owners = {name: self.names[k] for name, k in zip(self.products, self._owners, strict=True)}
        means = prices @ self._owns / self._owns.sum(axis=0)
        return Benchmarks(means, outcome.payoffs, measures, products=owners)

    def point_counts(self) -> list[int]:
        counts, owned = super().point_counts(), self._owns.sum(axis=0).tolist()
        if self.pricing == "together":
            return counts
        return [count**products for count, products in zip(counts, owned, strict=True)]

    def menus(self, benchmarks: Sequence[Benchmarks]) -> list[Array]:
        """Prices that move together lie on the line through those of the two benchmarks."""
        work = math.prod(self.point_counts()) * self.demand.utilities.size * len(self.demand_shocks)
        if work * len(benchmarks) > _MOST_WORK:
            problem = (
                f"is too large: its demand takes {work * len(benchmarks):.2g} terms, and the limit "
                f"is {_MOST_WORK:.0g}."
            )
            raise InputError("", f"{problem} Use fewer points, or fewer types of buyer.")
        prices = np.array([found.measures["product_price"] for found in benchmarks])
        is_given, menus = self.grid is not None or self.grid_range is not None, []
        for levels, owned in zip(super().menus(benchmarks), self._owns.T, strict=True):
            nash, joint = prices[..., owned].mean(axis=0)
            if self.pricing == "together" or len(nash) == 1:
                step = joint - nash if (joint - nash).mean() > 0 else np.ones(len(nash))
                menus.append(
                    levels
                    + (nash - nash.mean())
                    + (levels - nash.mean()) * (step / step.mean() - 1)
                )
                continue
            if is_given:
                grids = [levels[:, 0]] * len(nash)
            else:
                spans = self.spans(prices[..., owned].reshape(-1, len(nash)))
                grids = [np.linspace(low, high, self.grid_points) for low, high in spans]
            rows = np.array([*product(*grids)])
            menus.append(rows[rows.mean(axis=1).argsort(kind="stable")])
        return menus
