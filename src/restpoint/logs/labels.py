"""A log's times as results show and save them. A date is a number of seconds since 1970."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restpoint.core.arrays import Array

DAY = 86_400


def time_label(time: float, are_dates: bool) -> str:
    """A date in ISO 8601, with its time of day unless that is midnight; or a period's number."""
    if not are_dates:
        return f"{time:.15g}"
    stamp = str(np.datetime64(round(time), "s")).replace("T", " ")
    return stamp.removesuffix(":00").removesuffix(" 00:00")


def length_label(length: float, are_dates: bool) -> str:
    """A length of time, such as "2 hours" or "1 period"."""
    units = {"day": DAY, "hour": 3600, "minute": 60, "second": 1} if are_dates else {"period": 1}
    unit = next((name for name, size in units.items() if length >= size), [*units][-1])
    number = f"{float(f'{length / units[unit]:.3g}'):,.10g}"
    return f"{number} {unit}{'' if number == '1' else 's'}"


def as_saved(times: Array, are_dates: bool) -> NDArray[Any]:
    """Times as a dataset holds them: dates to the second, or period numbers."""
    if not are_dates:
        return times
    seconds = np.rint(np.nan_to_num(times)).astype(np.int64).astype("datetime64[s]")
    return np.where(np.isnan(times), np.datetime64("NaT", "s"), seconds)


def saved_labels(times: NDArray[Any]) -> list[str | None]:
    """The label of each time in a dataset; None where there is none."""
    is_date = times.dtype.kind == "M"
    numbers = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s") if is_date else times
    return [None if math.isnan(own) else time_label(own, is_date) for own in numbers.tolist()]
