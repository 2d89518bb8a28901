"""Reads a price log: sorts its rows, and leaves out placeholders and repeats."""

import re
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from restpoint.core.arrays import Array, Mask
from restpoint.core.columns import open_table
from restpoint.core.cores import Progress
from restpoint.core.errors import InputError
from restpoint.core.numbers import parse_number
from restpoint.logs.log import Calendar, PriceLog, even_calendar, natural_calendar
from restpoint.logs.options import LogLike, LogOptions
from restpoint.logs.placeholders import placeholders
from restpoint.logs.roles import find_header
from restpoint.logs.rows import Rows, read_rows
from restpoint.logs.times import time_label

_MOST_CONFLICTS = 0.05  # the share of rows that may give a second price at one time
_UNCHANGED_PER_GAP = (
    0.02  # a log of changes has fewer rows that repeat the price of the period before
)


def read_log(
    table: LogLike,
    options: LogOptions,
    progress: Progress = lambda done: None,
    possible: tuple[float, float] | None = None,
) -> PriceLog:
    """A price in the range `possible` is never taken for a placeholder."""
    if not isinstance(table, str | PathLike | pd.DataFrame):
        raise InputError(
            "log", "should be the path of a file, or a pandas table.", type(table).__name__
        )
    field = "log" if isinstance(table, pd.DataFrame) else str(table)
    try:
        with open_table(table, "a price log", find_header) as source:
            rows = read_rows(source, options, progress)
        return _tidied(Path(field).name, rows, options, possible)
    except InputError as error:
        raise error if error.field == field else InputError(field, str(error)) from None


def _tidied(
    name: str, rows: Rows, options: LogOptions, possible: tuple[float, float] | None
) -> PriceLog:
    series, times, prices, costs = rows.series, rows.times.values, rows.prices, rows.costs
    are_dates, left_out = rows.times.are_dates, rows.left_out
    if not rows.is_wide:
        left_out["no price"] = int(np.isnan(prices).sum()) - left_out["words in place of a price"]
    has_price = np.isfinite(prices)
    _blank_placeholders(rows, options, possible)
    # In a wide table an empty cell is no row at all.
    order = np.flatnonzero(has_price) if rows.is_wide else np.arange(len(prices))
    order = order[np.argsort(times[order], kind="stable")]
    distinct = times[order]
    distinct = distinct[np.append(True, np.diff(distinct) > 0)]
    order = order[np.argsort(series[order], kind="stable")]
    for array in (series, times, prices, *([] if costs is None else [costs])):
        array[: len(order)] = array[order]  # in place, since a log may fill much of the memory
    series, times, prices = (array[: len(order)] for array in (series, times, prices))
    costs = None if costs is None else costs[: len(order)]
    del order

    is_same_time = np.append(False, (np.diff(series) == 0) & (np.diff(times) == 0))
    is_repeat = is_same_time & np.append(False, prices[1:] == prices[:-1])
    left_out["repeats of a row"] = int(is_repeat.sum())
    _check_conflicts(rows.labels, series, times, prices, is_same_time & ~is_repeat, are_dates)
    natural = natural_calendar(distinct, are_dates)
    kept = ~is_repeat
    lists_changes = options.rows == "changes" or (
        not options.rows and _lists_changes(series, times, prices, natural)
    )
    if not lists_changes:
        kept &= np.isfinite(prices)
    if (
        natural
        and (
            again := np.flatnonzero(
                is_same_time & kept & np.append(False, np.isfinite(prices[:-1]))
            )
        ).size
    ):
        # Nothing says which of two prices for one period is right, so neither is used.
        left_out["two prices for one period"] = len(both := np.union1d(again - 1, again))
        prices[np.isin(np.cumsum(~is_same_time), np.cumsum(~is_same_time)[both])] = np.nan
        kept &= lists_changes | np.isfinite(prices)

    is_priced = np.bincount(series, kept & np.isfinite(prices), len(rows.labels)) > 0
    if not is_priced.any():
        raise InputError("", "has no price that can be used. Check --price and --missing.")
    if not (kept := kept & is_priced[series]).all():
        series, times, prices = (
            (is_priced.cumsum(dtype=np.int32) - 1)[series[kept]],
            times[kept],
            prices[kept],
        )
        costs = None if costs is None else costs[kept]
    calendar = natural
    if options.period is not None:
        calendar = even_calendar(distinct[0], distinct[-1], _length(options.period, are_dates))
    meaning = (
        "A price stands until its series' next row."
        if lists_changes
        else "A period without a row counts as a gap."
    )
    return PriceLog(
        name,
        rows.labels[is_priced].reset_index(drop=True),
        series,
        times,
        prices,
        costs,
        are_dates,
        lists_changes,
        calendar,
        (*rows.how_read, meaning),
        +left_out,
    )


def _blank_placeholders(
    rows: Rows, options: LogOptions, possible: tuple[float, float] | None
) -> None:
    prices = rows.prices
    if options.missing is None:
        found = placeholders(prices, rows.series, pd.factorize(rows.labels["product"])[0])
        if possible:
            found &= (prices < possible[0]) | (prices > possible[1])
    elif (given := str(options.missing)).casefold() == "none":
        return
    elif None in (numbers := [*map(parse_number, given.split(","))]):
        raise InputError("missing", 'should be prices such as 0,9999, or "none".', given)
    else:
        found = np.isin(prices, np.array(numbers))
    values, counts = np.unique(prices[found], return_counts=True)
    is_common = (counts >= 3) & (counts >= np.sort(counts)[-3:].min(initial=len(prices)))
    for value, number in zip(values[is_common][:3], counts[is_common], strict=False):
        rows.left_out[f"the placeholder {value:.10g}"] = int(number)
        prices[found & (prices == value)] = np.nan
    if (others := prices[found][np.isfinite(prices[found])]).size:
        rows.left_out[f"far from the product's other prices, such as {others.min():.10g}"] = len(
            others
        )
    prices[found] = np.nan


def _check_conflicts(
    labels: pd.DataFrame, series: Any, times: Array, prices: Array, conflicts: Mask, are_dates: bool
) -> None:
    conflicts = conflicts & np.isfinite(prices)
    if conflicts.sum() > max(3, _MOST_CONFLICTS * len(prices)):
        row = int(conflicts.argmax())
        whose = labels["firm"][series[row]] or "one series"
        problem = (
            f"has {conflicts.sum():,} second prices for one firm and time, such as "
            f"{prices[row]:.10g} for {whose} at {time_label(times[row], are_dates)}."
        )
        fix = "Name the column that tells them apart, with --firm, --product, --market or --time."
        raise InputError("", f"{problem} {fix}")


def _lists_changes(series: Any, times: Array, prices: Array, calendar: Calendar | None) -> bool:
    """Whether the periods without a row are those in which the price stayed as it was.

    That is so if the times are irregular, or if hardly any row repeats the price of the period
    before. Prices with noise never repeat, so those must also miss most periods.
    """
    if calendar is None:
        return True
    steps = np.diff(calendar.period_of(times))
    steps[np.diff(series) != 0] = 0
    unchanged, gaps = ((steps == 1) & (prices[1:] == prices[:-1])).sum(), (steps > 1).sum()
    if not gaps or unchanged > _UNCHANGED_PER_GAP * gaps:
        return False
    sample = prices[:: max(1, len(prices) // 2000)]
    is_noisy = len(np.unique(sample)) > len(sample) / 4
    return bool(not is_noisy or (steps > 0).sum() < 0.7 * steps.sum())


def _length(period: str | float, are_dates: bool) -> float:
    length = parse_number(str(period))
    if are_dates and length is None:
        with suppress(ValueError):
            text = re.sub(r"(?<=\d) ?d$", "D", str(period).strip())
            length = pd.Timedelta(text if text[:1].isdigit() else f"1 {text}").total_seconds()
    elif are_dates:
        length = None  # it has no unit
    if not (length and length > 0):
        example = '"1 hour" or "7 days"' if are_dates else "a number of the log's periods"
        raise InputError("period", f"is no length of time. Give {example}.", period)
    return length
