"""A ready-made market whose firms choose from a grid, and remember what they saw."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.tabular.grid import GridMarket
from restpoint.markets.market import Bounds, Market, each_interval


class OnGrid(Market, GridMarket):
    """By default a firm's grid spans its two benchmark actions, and a margin beyond each."""

    grid_margin: Number = Field(0.1, ge=0, le=100)
    grid_range: Bounds | None = None

    @abstractmethod
    def benchmark_actions(self) -> Array:
        """[2, firm]: the actions at the static Nash equilibrium, and at the joint optimum."""

    @property
    def names(self) -> list[str]:
        return [f"firm {number}" for number in range(1, self.firms + 1)]

    def benchmarks(self) -> Benchmarks:
        actions = self.benchmark_actions()
        return Benchmarks(actions, *self.expected(actions)[1][:2])

    def frame(self) -> tuple[Array, Benchmarks, None]:
        found = self.benchmarks()
        if self.grid_range:
            return np.array(each_interval("grid_range", self.grid_range, self.firms)), found, None
        low, high = np.sort(found.actions, axis=0)
        if (high - low <= 1e-9 * np.abs(high).max()).any():
            problem = f"missing. A firm has the same {self.noun} at both benchmarks"
            raise InputError("grid_range", f"{problem}, so give [lowest, highest].")
        margin = self.grid_margin * (high - low)
        lowest = np.maximum(low - margin, np.minimum(low, 0))
        return np.column_stack([lowest, high + margin]), found, None
