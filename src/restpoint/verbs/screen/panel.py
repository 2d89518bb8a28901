"""A log as the screens read it: its price changes, its prices by period, and its rivals.

Series are rivals if they have the same product and market, and different owners.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.logs.labels import DAY
from restpoint.logs.log import Calendar, PriceLog, even_calendar

MOST_CELLS = 12_000_000  # of the table of prices; past that, its periods are made longer
_MOST_BLOCKS = 120
_CHUNK_CELLS = 1_000_000


class Changes(NamedTuple):
    """Every change of a price, in the order of the series and then of time."""

    series: NDArray[np.int32]
    times: Array
    sizes: Array


@dataclass(frozen=True)
class Panel:
    log: PriceLog

    @property
    def count(self) -> int:
        """The number of series."""
        return len(self.log.labels)

    @cached_property
    def changes(self) -> Changes:
        series, times, prices = self.log.series, self.log.times, self.log.prices
        if not (is_priced := np.isfinite(prices)).all():
            series, times, prices = series[is_priced], times[is_priced], prices[is_priced]
        sizes = np.diff(prices)
        is_change = (np.diff(series) == 0) & (np.abs(sizes) > 1e-12 * np.abs(prices[1:]))
        return Changes(series[1:][is_change], times[1:][is_change], sizes[is_change])

    @cached_property
    def change_counts(self) -> Indexes:
        return np.bincount(self.changes.series, minlength=self.count)

    @cached_property
    def spans(self) -> tuple[Array, Array]:
        """[series]: the times of its first row and of its last."""
        edges = np.searchsorted(self.log.series, np.arange(self.count + 1))
        return self.log.times[edges[:-1]], self.log.times[edges[1:] - 1]

    @cached_property
    def groups(self) -> Indexes:
        """[series]: its product and market. The series of a group are next to each other."""
        return self.log.labels.groupby(["product", "market"], sort=False).ngroup().to_numpy()

    @cached_property
    def owners(self) -> Indexes:
        """[series]: a number that it shares with the series of its group that have its owner."""
        names = self.log.labels["owner"]
        alone = np.where(names == "", np.arange(self.count), -1)
        return pd.Series(alone).groupby([self.groups, names, alone]).ngroup().to_numpy()

    @cached_property
    def rival_counts(self) -> Indexes:
        return np.bincount(self.groups)[self.groups] - np.bincount(self.owners)[self.owners]

    @cached_property
    def calendar(self) -> Calendar:
        """The log's own; or else days, hours or minutes, by how often its prices change."""
        log, (firsts, lasts) = self.log, self.spans
        if not (calendar := log.calendar):
            usual = (lasts - firsts).sum() / max(len(log.times) - self.count, 1) or 1.0
            lengths = (
                (DAY, 3600, 60, 1) if log.are_dates else (10 ** math.floor(math.log10(usual)),)
            )
            length = next((own for own in lengths if own <= 2 * usual), 1)
            calendar = even_calendar(firsts.min(), lasts.max(), length)
        if (factor := math.ceil(self.count * calendar.count / MOST_CELLS)) > 1:
            return even_calendar(firsts.min(), lasts.max(), factor * calendar.length)
        return calendar

    @cached_property
    def prices(self) -> Array:
        """[series, period]."""
        return self.log.by_period(self.calendar, self.log.prices)

    @cached_property
    def costs(self) -> Array | None:
        """[series, period]."""
        costs = self.log.costs
        return None if costs is None else self.log.by_period(self.calendar, costs)

    def margins(self, series: slice | int) -> Array:
        """[..., period]: the prices of these series, less their costs if the log has costs."""
        return self.prices[series] - (0 if self.costs is None else self.costs[series])

    @property
    def days(self) -> float:
        """The length of a period in days. A period that is only numbered counts as one."""
        return self.calendar.length / (DAY if self.log.are_dates else 1)

    @property
    def block_length(self) -> int:
        """The periods in each of the blocks among which breaks are sought."""
        return math.ceil(self.calendar.count / _MOST_BLOCKS)

    @property
    def blocks(self) -> int:
        return math.ceil(self.calendar.count / self.block_length)

    def block_time(self, blocks: Indexes) -> Array:
        """The time at which each of these blocks starts."""
        return self.calendar.time_of(blocks * self.block_length)

    def chunks(self, least_cells: int = 1) -> list[slice]:
        """The series, a few at a time. Each counts as its periods, or as `least_cells` if more."""
        size = max(1, _CHUNK_CELLS // max(self.calendar.count, least_cells))
        return [slice(k, min(k + size, self.count)) for k in range(0, self.count, size)]

    def others_mean(self, within: Indexes, apart_from: Indexes, periods: slice) -> Array:
        """[series, period]: the mean price of those with its `within` and not its `apart_from`."""
        from scipy.sparse import csr_array

        prices = self.prices[:, periods]
        is_priced, found = np.isfinite(prices), np.empty_like(prices)
        members = [
            csr_array((np.ones(self.count), (own, np.arange(self.count))))
            for own in (within, apart_from)
        ]
        step = max(1, _CHUNK_CELLS // self.count)
        for part in (np.s_[:, k : k + step] for k in range(0, prices.shape[1], step)):
            sums, counts = (
                (members[0] @ table)[within] - (members[1] @ table)[apart_from]
                for table in (np.nan_to_num(prices[part]), is_priced[part].astype(float))
            )
            found[part] = ratio(sums, counts)
        return found


def ratio(sums: Any, counts: Any) -> Array:
    """NaN where the count is 0."""
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
