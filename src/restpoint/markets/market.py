"""The economics of one period in a ready-made market, which its continuous and grid games share."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Discriminator, Field, Tag

from restpoint.core.arrays import Array
from restpoint.core.settings import Number, OneOrEach, Settings, Whole, each, one_or_each_list
from restpoint.formulas.codegen import evaluate
from restpoint.games.continuous.game import MAX_PLAYERS, Interval, scope_of
from restpoint.games.continuous.model import MEASURES
from restpoint.games.tabular.stage_tables import Outcome

Positive = Annotated[Number, Field(gt=0)]


Bounds = Annotated[
    Annotated[Interval, Tag("<one>")] | Annotated[list[Interval], Tag("<each>")],
    Discriminator(one_or_each_list),
]


class Market(Settings):
    """Demand and costs. A market's formulas have its numbers as parameters."""

    noun: ClassVar[str]  # what a firm chooses: "price" or "output"

    firms: Whole = Field(2, ge=2, le=MAX_PLAYERS)
    costs: OneOrEach[Number] = 0.0

    def formulas(self, shock: float) -> dict[str, Any]:
        """The `payoffs`, their `parameters`, and what they `define`, with `price` among that.

        A positive `shock` is more demand. The formulas may use `cost_p1` for the cost of `p1`.
        """
        raise NotImplementedError

    @property
    def unit_costs(self) -> Array:
        return np.array(each("costs", self.costs, self.firms, "firm"))

    def with_costs(self, costs: Callable[[Array], Array]) -> dict[str, Any]:
        """The settings that change the firms' unit costs by this function."""
        return {"costs": costs(self.unit_costs.astype(float)).tolist()}

    @property
    def action_names(self) -> list[str]:
        return [f"{'p' if self.noun == 'price' else 'q'}{k}" for k in range(1, self.firms + 1)]

    @property
    def cost_parameters(self) -> dict[str, float]:
        costs = zip(self.action_names, self.unit_costs.tolist(), strict=True)
        return {f"cost_{action}": cost for action, cost in costs}

    def outcome(self, actions: Array, shock: float) -> Outcome:
        """The formulas' values at actions [..., firm]. The public signal is the price."""
        game = self.formulas(shock)
        parameters = game["parameters"] | self.cost_parameters
        scope = scope_of((*self.action_names,), (*parameters,), (*game["define"].items(),))
        named = [name for name in MEASURES if name in game["define"]]
        formulas = tuple(scope.parse("", text) for text in (*named, *game["payoffs"]))
        values = evaluate(formulas, actions, np.array([*parameters.values()]))
        measures = {name: values[..., k] for k, name in enumerate(named)}
        return Outcome(values[..., len(named) :], measures, measures["price"])
