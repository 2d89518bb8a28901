"""A market on a grid whose demand or profits a user writes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import sympy
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, OneOrEach, each
from restpoint.formulas.codegen import entry, evaluate
from restpoint.formulas.parsing import Formula
from restpoint.games.continuous.game import ContinuousGame, Interval
from restpoint.games.continuous.model import ContinuousModel
from restpoint.games.tabular.grid import MAX_FIRMS, GridMarket
from restpoint.games.tabular.stage_tables import Outcome


class GridGame(GridMarket):
    """Give `payoffs`, or `demand` and `costs` if actions are prices. Formulas may use `shock`."""

    kind: Literal["grid"] = "grid"
    actions: dict[str, Interval] = Field(
        min_length=2,
        max_length=MAX_FIRMS,
        description="Give each firm an action and its range, as in { p1 = [1, 2], p2 = [1, 2] }.",
    )
    payoffs: list[Formula] | None = None
    demand: list[Formula] | None = None
    costs: OneOrEach[Number] | None = None
    signal: Formula | None = Field(None, description="Give the one number that firms see.")
    parameters: dict[str, Number] = Field(default_factory=dict)
    define: dict[str, Formula] = Field(default_factory=dict)

    @property
    def noun(self) -> str:
        return "action" if self.demand is None else "price"

    @property
    def names(self) -> list[str]:
        return [*self.actions]

    @property
    def hides_actions(self) -> bool:
        return self.signal is not None

    @cached_property
    def _stage(self) -> ContinuousModel:
        """The one-period game. Its last parameter is the shock, and its payoffs include costs."""
        if (self.payoffs is None) == (self.demand is None):
            raise InputError("payoffs", "or `demand` is needed, and only one: a formula per firm.")
        if self.costs is not None and self.demand is None:
            raise InputError("costs", "go with `demand`. Write them into the payoffs.", self.costs)
        if "shock" in self.parameters:
            raise InputError("parameters.shock", "is the demand shock's name. Choose another.")
        settings = self.model_dump(include={"actions", "define"})
        try:
            for shock in dict.fromkeys(self.demand_shocks):
                parameters = self.parameters | {"shock": shock}
                game = ContinuousGame(
                    payoffs=self.payoffs or self.demand, parameters=parameters, **settings
                )
        except InputError as error:
            field = error.field.replace("payoffs", "payoffs" if self.payoffs else "demand")
            raise InputError(field, error.problem, error.value) from None
        model = game.continuous_model
        if self.demand is None:
            return model
        costs, sales = each("costs", self.costs or 0.0, len(self.actions), "firm"), model.payoffs[0]
        prices = [entry("a", firm) for firm in range(len(costs))]
        payoffs = tuple((p - c) * q for p, c, q in zip(prices, costs, sales, strict=True))
        measures = {"price": sympy.Add(*prices) / len(prices), "output": sympy.Add(*sales)}
        return replace(model, payoffs=(payoffs,), measures=measures | dict(model.measures))

    def outcome(self, actions: Array, shock: float) -> Outcome:
        stage = self._stage
        parameters = np.append(stage.parameters[:-1], shock)
        named = {
            name: evaluate((formula,), actions, parameters)[..., 0]
            for name, formula in stage.measures.items()
        }
        shown = None
        if self.signal is not None:
            shown = evaluate((stage.scope.parse("signal", self.signal),), actions, parameters)[
                ..., 0
            ]
            if not np.isfinite(shown).all():
                raise InputError("signal", "is not finite everywhere on the grid.", self.signal)
        return Outcome(evaluate(stage.payoffs[0], actions, parameters), named, shown)

    def benchmarks(self) -> ContinuousModel:
        stage = self._stage
        shock = entry("p", len(stage.parameters) - 1)
        if len(self.demand_shocks) > 1 and not self._uses(shock):
            raise InputError("demand_shocks", "change nothing. Write `shock` in a formula.")

        def mean(formula: sympy.Expr) -> sympy.Expr:
            cases = zip(self.chances.tolist(), self.demand_shocks, strict=True)
            return sympy.Add(*(chance * formula.subs(shock, value) for chance, value in cases))

        measures = {name: mean(formula) for name, formula in stage.measures.items()}
        return replace(stage, payoffs=(tuple(map(mean, stage.payoffs[0])),), measures=measures)

    def ranges(self, benchmarks: Sequence[Any]) -> Array:
        return np.array([*self.actions.values()])

    @property
    def unit_costs(self) -> Array | None:
        costs = each("costs", self.costs or 0.0, len(self.actions), "firm")
        return None if self.demand is None else np.array(costs)

    def with_costs(self, costs: Callable[[Array], Array]) -> dict[str, Any]:
        if (own := self.unit_costs) is None:
            raise InputError("shocks.cost", "needs `demand` and `costs`, in place of `payoffs`.")
        return {"costs": costs(own).tolist()}

    def with_own_demand(self, shifts: Array) -> dict[str, Any]:
        own = {f"shock_{number}": shift for number, shift in enumerate(shifts.tolist(), start=1)}
        return {"parameters": self.parameters | own}

    def why_no_price_rules(self) -> str:
        if self.demand is None and self.market_rules.steered_share:
            return "it needs `demand` and `costs` in place of `payoffs`"
        return ""

    def _uses(self, symbol: sympy.Symbol) -> bool:
        signal = [] if self.signal is None else [self._stage.scope.parse("signal", self.signal)]
        return any(formula.has(symbol) for formula in [*self._stage.payoffs[0], *signal])
