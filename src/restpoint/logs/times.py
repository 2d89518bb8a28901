"""A log's times: period numbers as they are, and dates as seconds since 1970 in UTC."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.columns import Column, Texts
from restpoint.core.errors import InputError
from restpoint.logs.cells import check_readable, kind_of, numbers_in
from restpoint.logs.labels import DAY

# What stands before a time's first colon, and what stands after it.
_UP_TO_HOUR = r"^\s*(?P<date>.*?)(?:[T ,]*(?P<hour>\d{1,2}):)?\s*$"
_FROM_MINUTE = (
    r"^(?:(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?\s*(?P<half>[AaPp][Mm])?\s*(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?\s*$)?(?P<rest>.*)"
)
_NUMERIC = re.compile(r"(?:[A-Za-z]+,? )?(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})")
_ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}
_EPOCH = date(1970, 1, 1)
_SPREADSHEET_EPOCH = 25_569  # the same day
_MOST_DATES = 200_000


class Times(NamedTuple):
    values: Array  # [row]: NaN where there is none
    are_dates: bool
    order: str = ""  # of dates that are written in figures, unless their year comes first


def read_times(columns: list[Column], kinds: list[str], mark: str, order: str | None) -> Times:
    """From one column; a date and a time of day; or a year and its parts."""
    first, *others = columns
    if kinds[0] != "number":
        times = _dates(first, order)
        for column, kind in zip(others, kinds[1:], strict=True):
            is_clock = kind == "clock"
            seconds = _split(column)[1] if is_clock else 3600 * numbers_in(column, mark, None)
            times = times._replace(values=times.values + seconds)
    elif others:
        parts = [numbers_in(column, mark, None) for column in columns]
        times = Times(_within_year(parts, others[0].name.casefold()), True)
    else:
        times = _from_numbers(numbers_in(first, mark, None), first.name)
    check_readable(
        first,
        times.values,
        "time",
        "Give dates or period numbers, or name another column with --time.",
    )
    return times


def _within_year(parts: list[Array], name: str) -> Array:
    """After the year comes an ISO week or a quarter if its `name` says so, or else a month."""
    year, number = parts[:2]
    if "week" in name:  # the first holds 4 January, and 1970 began on a Thursday
        days = _from_parts([year, np.ones(len(year))]) // DAY + 3
        return DAY * (days - (days + 3) % 7 + 7 * (number - 1))
    return _from_parts([year, 3 * number - 2] if "quarter" in name else parts)


def _from_parts(parts: list[Array]) -> Array:
    frame = pd.DataFrame(
        {"day": 1} | dict(zip(("year", "month", "day", "hour"), parts, strict=False))
    )
    return _seconds(pd.to_datetime(frame, errors="coerce"))


def _seconds(stamps: Any) -> Array:
    return np.asarray((stamps - pd.Timestamp(_EPOCH)) / pd.Timedelta(seconds=1))


def _from_numbers(numbers: Array, name: str) -> Times:
    """Numbers are periods, unless they are dates such as 20230213 or 202302, or Unix times."""
    if not len(known := numbers[np.isfinite(numbers)]):
        return Times(numbers, False)
    low, high = known.min(), known.max()
    if "date" in name.casefold() and 20_000 < low <= high < 80_000:  # as a spreadsheet counts days
        return Times(np.rint((numbers - _SPREADSHEET_EPOCH) * DAY), True)
    for scale in (1, 1e3, 1e6, 1e9):
        if 3e8 * scale < low <= high < 4e9 * scale:
            return Times(numbers / scale, True)
    for days in (100, 1):
        if 1800_00 * days < low <= high < 2200_00 * days:
            codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
            parts = [distinct // (100 * days), distinct // days % 100, distinct % 100]
            seconds = _from_parts(parts[: 3 if days > 1 else 2])[codes]
            if np.isfinite(seconds).sum() == len(known):
                return Times(seconds, True)
    return Times(numbers, False)


def _split(column: Column) -> tuple[Column, Array]:
    """The dates alone, and [row] the seconds to add to them."""
    dates, seconds = [], []
    for chunk in column.chunks:
        days, own = _as_iso(chunk.dictionary) or _date_and_clock(chunk.dictionary)
        dates.append(days.dictionary_encode().take(chunk.indices))
        seconds.append(own[chunk.indices.to_numpy()])
    return Column(column.name, dates), np.concatenate(seconds)


def _as_iso(texts: Texts) -> tuple[Texts, Array] | None:
    """The same as `_date_and_clock`, and far quicker, if every text follows ISO 8601."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            texts[:10].cast(pa.timestamp("us", zone))  # since a failure on them all is slow
            seconds = texts.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy() / 1e6
            return pa.repeat(_EPOCH.isoformat(), len(texts)), seconds
    return None


def _date_and_clock(texts: Texts) -> tuple[Texts, Array]:
    """Each text is cut after its first colon, since each part has few distinct values."""
    marked = pc.replace_substring(texts, ":", ":\0", max_replacements=1)
    halves = pc.split_pattern(pc.binary_join_element_wise(marked, "", "\0"), "\0")
    fields: dict[str, tuple[Texts, Indexes]] = {}
    for k, pattern in enumerate((_UP_TO_HOUR, _FROM_MINUTE)):
        half = pc.list_element(halves, k).dictionary_encode()
        parts = pc.extract_regex(half.dictionary, f"(?s){pattern}")
        fields |= {own.name: (parts.field(own.name), half.indices.to_numpy()) for own in parts.type}

    def number(name: str) -> Array:
        distinct, rows = fields[name]
        return pc.utf8_lpad(distinct, 1, "0").cast(pa.float64()).to_numpy()[rows]

    def equals(name: str, text: str) -> Mask:
        distinct, rows = fields[name]
        return pc.equal(pc.ascii_lower(distinct), text).to_numpy(zero_copy_only=False)[rows]

    hour, minute = number("hour"), number("minute")
    hour = np.where(equals("half", ""), hour, hour % 12 + 12 * equals("half", "pm"))
    zone = (60 * number("zone_hour") + number("zone_minute")) * (1 - 2 * equals("sign", "-"))
    seconds = 3600 * hour + 60 * (minute - zone) + number("second")
    is_valid = (hour <= 24) & (minute < 60) & equals("rest", "")
    return pc.take(*fields["date"]), np.where(is_valid, seconds, np.nan)


def _dates(column: Column, order: str | None) -> Times:
    days, seconds = _split(column)
    codes, texts = days.coded()
    if len(texts) > _MOST_DATES:
        problem = "is not a date and time that is read. Write it as 2023-02-13 06:26."
        raise InputError(column.name, problem, column.cell(0))
    figures = {
        text: (int(found[1]), int(found[3]), int(found[4]))
        for text in texts
        if (found := _NUMERIC.fullmatch(text))
    }
    doubtful = {text: own for text, own in figures.items() if own[0] < 100}
    order = (order or _order_of(column.name, doubtful)) if doubtful else ""
    numbers = [
        _day_number(figures[text], order if text in doubtful else "year-first")
        if text in figures
        else _day_in_words(text)
        for text in texts
    ]
    return Times(DAY * np.array(numbers)[codes] + seconds, True, order)


def _day_number(figures: tuple[int, ...], order: str) -> float:
    year, month, day = (figures[k] for k in _ORDERS[order])
    year += 0 if year >= 100 else 2000 if year < 69 else 1900
    try:
        return (date(year, month, day) - _EPOCH).days
    except ValueError:
        return np.nan


def _day_in_words(text: str) -> float:
    """A date with a month's name, or a month, a quarter or a week of some year."""
    if kind_of(text) != "date":
        return np.nan
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        if week := re.fullmatch(r"(\d{4})-?[Ww](\d{1,2})", text):
            return (date.fromisocalendar(int(week[1]), int(week[2]), 1) - _EPOCH).days
        text = re.sub(r"^(\d{4})-?[Mm]", r"\1-", text)
        text = re.sub(r"^([A-Za-z]{3})-(\d\d)$", r"1-\1-\2", text)  # as Excel shows a month
        return (pd.Timestamp(text).date() - _EPOCH).days
    return np.nan


def _order_of(name: str, dates: Mapping[str, tuple[int, ...]]) -> str:
    """The one order in which all the dates exist. No order is guessed."""
    read = {order: [_day_number(figures, order) for figures in dates.values()] for order in _ORDERS}
    fitting = {order: days for order, days in read.items() if np.isfinite(days).all()}
    # With two figures for the year, 13/02/23 could be in 2013. The wrong order spreads the dates.
    if "year-first" in fitting and len(fitting) > 1:
        narrowest = min(np.ptp(days) for order, days in fitting.items() if order != "year-first")
        if np.ptp(fitting["year-first"]) >= narrowest:
            del fitting["year-first"]
    if not fitting:
        first, second = ([*dates][np.isnan(read[order]).argmax()] for order in [*_ORDERS][:2])
        if first == second:
            raise InputError(name, "is no date in any order. Correct it.", first)
        problem = f"has {second}, which is day-first, and {first}, which is month-first."
        raise InputError(name, f"{problem} Write all its dates in one order.")
    (order, days), *others = fitting.items()
    for other, own in others:
        if own != days:
            text = [*dates][np.not_equal(own, days).argmax()]
            problem = f"could be {order} or {other}, and no date in the file shows which."
            raise InputError(name, f"{problem} Give --dates {order} or --dates {other}.", text)
    return order
