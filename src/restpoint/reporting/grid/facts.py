"""The readings of results whose policies are positions on a grid."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.games.grid.written_out import state_names
from restpoint.reporting.facts import Facts, figure
from restpoint.study.policies import remembered


class GridFacts(Facts):
    @property
    def noun(self) -> str:
        return str(self.game["grid"].attrs["noun"])

    @property
    def grids(self) -> Array:
        """[player, action]"""
        return self.game["grid"].values

    @cached_property
    def remembered(self) -> list[str]:
        return remembered(self.game)

    @cached_property
    def states(self) -> list[str]:
        return [*state_names([self.game[it] for it in self.remembered], self.game.sizes["state"])]

    def policy_entries(self, runs: xr.Dataset) -> int:
        return int(runs["policy"][0].size * self.grids.shape[1])

    def plain_policy(self, policy: Any) -> Any:
        """As chances, like a policy in any finite game."""
        return (
            (np.array(policy)[..., None] == np.arange(self.grids.shape[1])).astype(float).tolist()
        )

    def action(self, value: float) -> str:
        return figure(value)
