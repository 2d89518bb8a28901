"""The readings of results whose policies are positions on a grid."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.reporting.facts import Facts, figure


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
        """The names of the coordinates that say what a state is."""
        names = [
            str(n) for n, it in self.game.coords.items() if it.dims == ("state",) and n != "state"
        ]
        return sorted(names, key=lambda name: (len(name), name))

    @cached_property
    def states(self) -> list[str]:
        parts = np.reshape(
            [self.game[it] for it in self.remembered], (-1, self.game.sizes["state"])
        )
        return [", ".join(map(str, it)) or "any" for it in parts.T.tolist()]

    def policy_entries(self, runs: xr.Dataset) -> int:
        return int(runs["policy"][0].size * self.grids.shape[1])

    def plain_policy(self, policy: Any) -> Any:
        """As chances, like a policy in any finite game."""
        return (
            (np.array(policy)[..., None] == np.arange(self.grids.shape[1])).astype(float).tolist()
        )

    def action(self, value: float) -> str:
        return figure(value)
