"""Reads a price log: sorts its rows, and leaves out placeholders and repeats."""

import re
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from restpoint.core.arrays import Mask
from restpoint.core.columns import open_table
from restpoint.core.cores import Progress
from restpoint.core.errors import InputError
from restpoint.core.numbers import parse_number
from restpoint.logs.labels import time_label
from restpoint.logs.log import Calendar, PriceLog, even_calendar, natural_calendar
from restpoint.logs.options import LogLike, LogOptions
from restpoint.logs.placeholders import placeholders
from restpoint.logs.roles import find_header
from restpoint.logs.rows import WORDS, Rows, read_rows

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
    left_out, are_dates = rows.left_out, rows.times.are_dates
    has_price = np.isfinite(rows.prices)
    if not rows.is_wide:
        left_out["no price"] = int((~has_price).sum()) - left_out[WORDS]
    _blank_placeholders(rows, options, possible)
    # In a wide table an empty cell is no row at all.
    order = np.flatnonzero(has_price) if rows.is_wide else np.arange(len(has_price))
    order = order[np.argsort(rows.times.values[order], kind="stable")]
    distinct = rows.times.values[order]
    distinct = distinct[np.append(True, np.diff(distinct) > 0)]
    order = order[np.argsort(rows.series[order], kind="stable")]
    rows, calendar = rows.narrowed(order), natural_calendar(distinct, are_dates)
    del order
    rows = _without_repeats(rows, calendar is not None, options.rows == "changes")
    lists_changes = options.rows == "changes" if options.rows else _lists_changes(rows, calendar)
    is_priced = np.bincount(rows.series, np.isfinite(rows.prices), len(rows.labels)) > 0
    if not is_priced.any():
        raise InputError("", "has no price that can be used. Check --price and --missing.")
    rows = rows.narrowed(is_priced[rows.series] if lists_changes else np.isfinite(rows.prices))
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
        (is_priced.cumsum(dtype=np.int32) - 1)[rows.series],
        rows.times.values,
        rows.prices,
        rows.costs,
        are_dates,
        lists_changes,
        calendar,
        (*rows.how_read, meaning),
        +left_out,
    )


def _without_repeats(rows: Rows, has_periods: bool, lists_changes: bool) -> Rows:
    """Sorted rows, less those that repeat another.

    Two prices at one time are two changes if times are irregular, or if the user says that the log
    `lists_changes`. Nothing says which of two prices for one period is right, so neither is used.
    """
    is_again = np.append(False, (np.diff(rows.series) == 0) & (np.diff(rows.times.values) == 0))
    if not is_again.any():
        return rows
    prices, firsts = rows.prices, np.flatnonzero(~is_again)
    is_repeat = is_again & np.append(False, prices[1:] == prices[:-1])
    rows.left_out["repeats of a row"] = int(is_repeat.sum())
    if not lists_changes:
        _check_conflicts(rows, is_again & ~is_repeat & np.isfinite(prices))
    if lists_changes or not has_periods:
        return rows.narrowed(~is_repeat)
    lowest, highest = np.fmin.reduceat(prices, firsts), np.fmax.reduceat(prices, firsts)
    numbers = np.add.reduceat(np.isfinite(prices) & ~is_repeat, firsts, dtype=np.intp)
    rows.left_out["two prices for one period"] = int(numbers[lowest < highest].sum())
    prices[firsts] = np.where(lowest == highest, lowest, np.nan)
    return rows.narrowed(firsts)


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


def _check_conflicts(rows: Rows, conflicts: Mask) -> None:
    if conflicts.sum() > max(3, _MOST_CONFLICTS * len(conflicts)):
        row = int(conflicts.argmax())
        whose = rows.labels["firm"][rows.series[row]]
        when = time_label(rows.times.values[row], rows.times.are_dates)
        problem = (
            f"has {conflicts.sum():,} second prices for one firm and time, as "
            f"{whose and f'for {whose} '}at {when}."
        )
        fix = "Name the column that tells them apart, with --firm, --product, --market or --time."
        fix += " If they are changes in the file's order, give --rows changes."
        raise InputError("", f"{problem} {fix}")


def _lists_changes(rows: Rows, calendar: Calendar | None) -> bool:
    """Whether the periods without a row are those in which the price stayed as it was.

    That is so if the times are irregular, or if hardly any row repeats the price of the period
    before. Prices with noise never repeat, so those must also miss most periods.
    """
    if calendar is None:
        return True
    prices, steps = rows.prices, np.diff(calendar.period_of(rows.times.values))
    steps[np.diff(rows.series) != 0] = 0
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
