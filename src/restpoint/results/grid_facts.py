"""The readings of results whose policies are positions on a grid."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.evaluation.repeated import all_chances, player_policies, remembered
from restpoint.games.tabular.assembly import grid_labels
from restpoint.games.tabular.repeated import state_names
from restpoint.results.facts import Facts
from restpoint.results.finite_facts import FiniteFacts
from restpoint.results.wording import figure


class GridFacts(FiniteFacts):
    """A rest point's policy is written as chances, as in a finite game."""

    entry = Facts.entry
    has_paths = False

    @property
    def noun(self) -> str:
        return str(self.game["grid"].attrs["noun"])

    @property
    def grids(self) -> Array:
        """[player, action]: the value of each action."""
        return self.game["grid"].values

    @property
    def _own_grids(self) -> list[list[float]]:
        return [grid[np.isfinite(grid)].tolist() for grid in self.grids]

    @cached_property
    def remembered(self) -> list[str]:
        return remembered(self.game)

    @cached_property
    def states(self) -> list[str]:
        return [
            *state_names([self.game[name] for name in self.remembered], self.game.sizes["state"])
        ]

    @cached_property
    def actions(self) -> list[list[list[str]]]:
        return [
            [[*grid_labels(np.array(grid))]] * self.game.sizes["state"] for grid in self._own_grids
        ]

    def plain_policy(self, policy: Any) -> Any:
        return policy

    def policy_entries(self, runs: xr.Dataset) -> int:
        return int(runs["policy"][0].size * self.grids.shape[1])

    def about_game(self) -> dict[str, Any]:
        return Facts.about_game(self) | {"grid": self._own_grids, "remembered": self.remembered}

    def readable_policies(self, runs: xr.Dataset) -> xr.Dataset:
        chances = all_chances(player_policies(runs), self.grids.shape[1])
        return runs.assign(policy=(("run", "player", "state", "action"), chances))

    def action(self, value: float) -> str:
        return figure(value)
