"""A ready-made market whose firms choose from a grid, and remember what they saw."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.settings import Number, each_list
from restpoint.games.benchmarks import Benchmarks
from restpoint.games.tabular.grid import GridMarket
from restpoint.markets.market import Bounds, Market


class AroundBenchmarks(GridMarket):
    """By default a firm's grid spans its two benchmark actions, and a margin beyond each."""

    grid_margin: Number = Field(0.1, ge=0, le=100)
    grid_range: Bounds | None = None

    def ranges(self, benchmarks: Sequence[Benchmarks]) -> Array:
        if self.grid_range:
            return np.array(each_list("grid_range", self.grid_range, len(self.names)))
        return self.spans(np.vstack([found.actions for found in benchmarks]))

    def spans(self, actions: Array) -> Array:
        """[column, 2]: the range of each column of `actions`, with the margin."""
        # Equal firms get the very same grid, though their benchmarks were found by iteration.
        gaps = np.abs(actions[:, :, None] - actions[:, None]).max(axis=0)
        actions = actions[:, (gaps <= 1e-11 * np.abs(actions).max()).argmax(axis=0)]
        low, high = actions.min(axis=0), actions.max(axis=0)
        if (high - low <= 1e-9 * np.abs(high).max()).any():
            problem = f"missing. A firm has the same {self.noun} at both benchmarks"
            raise InputError("grid_range", f"{problem}, so give [lowest, highest].")
        margin = self.grid_margin * (high - low)
        return np.column_stack([np.maximum(low - margin, np.minimum(low, 0)), high + margin])


class OnGrid(Market, AroundBenchmarks):
    """A market with one product for each firm, whose profits are formulas."""

    @abstractmethod
    def benchmark_actions(self) -> Array:
        """[2, firm]: the actions at the static Nash equilibrium, and at the joint optimum."""

    @property
    def names(self) -> list[str]:
        return [f"firm {number}" for number in range(1, self.firms + 1)]

    def benchmarks(self) -> Benchmarks:
        actions = self.benchmark_actions()
        return Benchmarks(actions, *self.expected(actions)[:2])
