"""A price log that has been read, and its prices on a regular calendar.

A series is one firm's prices for one product in one market.
"""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.logs.labels import DAY, time_label

_REGULAR = 0.9  # the share of the gaps between times that must be whole numbers of periods
_FREQUENT = 0.05  # the least share of those gaps that are one period long


@dataclass(frozen=True)
class Calendar:
    """Periods of equal length, numbered from 0."""

    length: float  # in the log's unit of time
    times: Array  # rising times, between which periods are evenly spaced
    numbers: Indexes  # the period of each of those times
    count: int

    def period_of(self, times: Array) -> Indexes:
        return (np.interp(times, self.times, self.numbers) + 1e-6).astype(np.intp)

    def time_of(self, periods: Any) -> Any:
        return np.interp(periods, self.numbers, self.times)


def even_calendar(first: Any, last: Any, length: float) -> Calendar:
    """Periods that start at multiples of their length, so that days start at midnight."""
    low, high = math.floor(first / length + 1e-9), math.floor(last / length + 1e-9)
    count = high + 1 - low
    return Calendar(length, np.array([low, high + 1]) * length, np.array([0, count]), count)


def natural_calendar(times: Array, are_dates: bool) -> Calendar | None:
    """The calendar of a log whose distinct times fall at regular intervals; otherwise None.

    Months count as equal. Weekends are skipped in a daily log that has no price on any.
    """
    if len(times) == 1:
        return Calendar(DAY if are_dates else 1, times, np.zeros(1, dtype=np.intp), 1)
    gaps = np.diff(times)
    is_numbered = not are_dates and not (times % 1).any()
    length = float(
        np.gcd.reduce(gaps.astype(np.int64))
        if is_numbered
        else np.quantile(gaps, _FREQUENT, method="lower")
    )
    is_monthly = are_dates and 27 * DAY < length < 32 * DAY and gaps.max() > length
    length = 365.25 * DAY / 12 if is_monthly and (gaps % (28 * DAY)).any() else length
    if are_dates and 0.9 * DAY < length < 1.1 * DAY:
        length = DAY
    steps = np.rint(gaps / length)
    slack = 0.1 if length >= DAY or not are_dates else 0.01
    fits = (steps > 0) & (np.abs(gaps / length - steps) <= slack)
    if (
        fits.mean() < _REGULAR
        or not steps.all()
        or (are_dates and length < 3600 and np.mean(steps == 1) < _REGULAR)
    ):
        return None
    if are_dates and length == DAY and np.ptp(times) > 21 * DAY:
        days = (times // DAY).astype("datetime64[D]")
        if np.is_busday(days).all():
            steps = np.busday_count(days[:-1], days[1:])
    return Calendar(
        length, times, np.append(0, steps.cumsum()).astype(np.intp), int(steps.sum()) + 1
    )


@dataclass(frozen=True)
class PriceLog:
    """Rows are in the order of their series, and then of time."""

    name: str
    labels: pd.DataFrame  # [series]: its firm, product, market and owner; blank if not given
    series: NDArray[np.int32]  # [row]
    times: Array  # [row]
    prices: Array  # [row]: NaN from a time at which a log of changes has no price
    costs: Array | None  # [row]
    are_dates: bool
    lists_changes: bool  # if so, a price stands until the next row of its series
    calendar: Calendar | None  # None if its times are irregular, and no period was given
    how_read: tuple[str, ...]
    left_out: Mapping[str, int]  # the number of prices, by cause

    def label(self, time: Any) -> str:
        return time_label(time, self.are_dates)

    def of_series(self, chosen: Indexes) -> PriceLog:
        """The log of these series alone, in this order."""
        edges = np.searchsorted(self.series, [chosen, chosen + 1]).T
        rows = np.concatenate([np.arange(*ends) for ends in edges])
        return replace(
            self,
            labels=self.labels.iloc[chosen].reset_index(drop=True),
            series=np.arange(len(chosen), dtype=np.int32).repeat(np.diff(edges).ravel()),
            times=self.times[rows],
            prices=self.prices[rows],
            costs=None if self.costs is None else self.costs[rows],
        )

    def by_period(self, calendar: Calendar, values: Array) -> Array:
        """[series, period]: the last of the `values` [row] in each period; NaN if there is none."""
        shape = len(self.labels), calendar.count
        cells = calendar.period_of(self.times)
        cells += self.series * np.intp(calendar.count)
        rows = np.full(shape, -1, dtype=np.int32)
        np.maximum.at(rows.ravel(), cells, np.arange(len(cells), dtype=np.int32))
        del cells
        if self.lists_changes:
            np.maximum.accumulate(rows, axis=1, out=rows)
        table = values[rows]
        table[rows < 0] = np.nan
        return table

    def digest(self) -> str:
        """It is the same for two files that hold the same prices."""
        digest = hashlib.sha256(self.labels.to_json().encode())
        for array in (self.series, self.times, self.prices, self.costs):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return f"sha256 {digest.hexdigest()}"

    def dataset(self) -> xr.Dataset:
        """The dataset `log`, which says how the file was read and what was left out."""
        about = {
            "name": self.name,
            "how_read": " ".join(self.how_read),
            "prices": int(np.isfinite(self.prices).sum()),
            "series": len(self.labels),
            "first": self.label(self.times.min()),
            "last": self.label(self.times.max()),
            "are_dates": int(self.are_dates),
        }
        causes = np.array([*self.left_out], dtype=str)
        numbers = np.array([*self.left_out.values()], dtype=np.int64)
        return xr.Dataset({"left_out": ("cause", numbers)}, {"cause": causes}, about)
