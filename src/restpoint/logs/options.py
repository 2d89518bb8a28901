"""What a user can say about a log, where its names and contents do not."""

from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Any, Literal, TypedDict

import pandas as pd
from pydantic import BeforeValidator, Field

from restpoint.core.settings import Settings, is_list

MAX_LOG_PERIODS = 5_000_000  # that a log may span to be audited, or to be written

type LogLike = str | PathLike[str] | pd.DataFrame
type DateOrder = Literal["day-first", "month-first", "year-first"]

_Name = str | int | None  # a column's name, its number from 1, or "none"


def _as_conditions(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [
            f"{name}={own}"
            for name, values in value.items()
            for own in (values if is_list(values) else [values])
        ]
    return [value] if isinstance(value, str) else value


class LogOptions(Settings):
    """`time`, `price` and `cost` may name several columns, with commas between them."""

    time: _Name = None
    firm: _Name = None
    product: _Name = None
    price: _Name = None
    cost: _Name = None
    owner: _Name = None
    market: _Name = None
    only: Annotated[list[str] | None, BeforeValidator(_as_conditions)] = None
    dates: DateOrder | None = None
    decimal: Literal[".", ","] | None = None
    missing: str | float | None = Field(None, description='Give prices such as 0,9999 or "none".')
    rows: Literal["periods", "changes"] | None = None
    period: str | float | None = None


class LogKeywords(TypedDict, total=False):
    """The same as `LogOptions`, as the keywords of a verb."""

    time: _Name
    firm: _Name
    product: _Name
    price: _Name
    cost: _Name
    owner: _Name
    market: _Name
    only: Mapping[str, Any] | list[str] | str | None
    dates: DateOrder | None
    decimal: str | None
    missing: str | float | None
    rows: str | None
    period: str | float | None
