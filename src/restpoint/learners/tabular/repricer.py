"""`repricer`: sets its price by a rule of the last prices, as most online sellers do.

It learns nothing, so in a limiting ODE it is a fixed policy. `match` takes its highest price that
is not above the cheapest rival's, and `undercut` its highest that is below. A formula takes the
nearest price. Where the rule asks for less than the `floor`, it stays there, or jumps to `reset`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, StrictBool

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number
from restpoint.formulas.codegen import entry, evaluate
from restpoint.formulas.parsing import Formula, Scope
from restpoint.games.tabular.model import TabularGame
from restpoint.games.tabular.observations import View
from restpoint.games.tabular.policies import as_chances
from restpoint.learners.tabular.fixed import FixedPolicy

_NAMED = ("match", "undercut")
_NEAR = 1e-9  # prices within this share of the grid's highest are equal


class Repricer(FixedPolicy):
    """`margin` is the least by which it undercuts. `reset = true` stands for its highest price."""

    kind: Literal["repricer"] = "repricer"
    rule: Formula = Field("match", description='Give "match", "undercut" or a formula.')
    margin: Number = Field(0.0, ge=0)
    floor: Number | None = None
    reset: StrictBool | Number = Field(False, description="Give a price, or true for the highest.")

    def view(self, given: View) -> View:
        return given._replace(memory=max(given.memory, 1))

    def prefers_unlisted(self, model: Any, learners: Sequence[Any]) -> bool:
        return all(learner.is_fixed for learner in learners)

    def policy_in(self, model: TabularGame, player: int) -> Array:
        if (seen := model.seen_prices(player)) is None:
            raise InputError("kind", "needs a market on a grid, such as logit-bertrand.", self.kind)
        if self.margin and self.rule != "undercut":
            raise InputError(
                "margin", 'applies only with rule = "undercut". Remove it.', self.margin
            )
        grid = model.action_values(player)
        slack, prices = _NEAR * np.abs(grid).max(), _named_prices(seen, player, model.players)
        wanted = self._wanted(prices, slack)
        floor = self._position("floor", grid, slack) if self.floor is not None else 0
        if self.rule in _NAMED:
            chosen = np.searchsorted(grid, wanted + slack, side="right") - 1
            is_too_low = chosen < floor
        else:
            chosen = np.abs(grid - wanted[:, None]).argmin(axis=1)
            is_too_low = wanted < (grid[0] if self.floor is None else self.floor) - slack
        chosen = np.maximum(chosen, floor)
        if self.reset is not False:
            reset = len(grid) - 1 if self.reset is True else self._position("reset", grid, slack)
            if reset <= floor < len(grid) - 1:
                raise InputError("reset", "is not above the floor. Raise it.", self.reset)
            chosen = np.where(is_too_low, reset, chosen)
        return as_chances(np.minimum(chosen, model.counts[player] - 1), model.shape[-1])

    def _position(self, name: str, grid: Array, slack: float) -> int:
        """The first action at or above a setting. A market's cap may leave only lower ones."""
        return min(int(np.searchsorted(grid, getattr(self, name) - slack)), len(grid) - 1)

    def _wanted(self, prices: Mapping[str, Array], slack: float) -> Array:
        """[observation]: the price that the rule asks for."""
        if self.rule in _NAMED:
            if (rival := prices.get("rival", prices.get("lowest"))) is None:
                problem = "needs to see its rivals' prices or the lowest. Change `game.observes`."
                raise InputError("rule", problem, self.rule)
            return rival - (max(self.margin, 2 * slack) if self.rule == "undercut" else 0)
        scope = Scope({name: entry("a", k) for k, name in enumerate(prices)}, {})
        try:
            formula = scope.parse("rule", self.rule)
        except InputError as error:
            others = ' The rules with a name are "match" and "undercut".'
            raise InputError(
                "rule", error.problem + others * self.rule.isalpha(), self.rule
            ) from None
        points = np.column_stack([*prices.values()] or [np.zeros(1)])
        if not np.isfinite(wanted := evaluate((formula,), points, np.zeros(1))[:, 0]).all():
            raise InputError("rule", "is not finite at some prices of the grid.", self.rule)
        return wanted


def _named_prices(
    seen: Mapping[int | str, Array], player: int, names: Sequence[str]
) -> dict[str, Array]:
    """[observation]: all that a formula may use, of what the firm sees."""
    prices = {
        f"p{whose + 1}" if isinstance(whose, int) else whose: own for whose, own in seen.items()
    }
    rivals = [seen[firm] for firm in range(len(names)) if firm != player and firm in seen]
    if player in seen:
        prices["own"] = seen[player]
    if rivals:
        prices |= {"rival": np.min(rivals, axis=0), "rival_mean": np.mean(rivals, axis=0)}
        prices["rival_highest"] = np.max(rivals, axis=0)
    # In a market of formulas, each firm has the name of its price.
    return prices | {
        name: seen[k] for k, name in enumerate(names) if k in seen and name.isidentifier()
    }
