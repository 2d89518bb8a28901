"""Tables and figures as the bytes of a file. The same results always give the same bytes."""

import io
import re
import unicodedata
import warnings
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")
_STATA_NAME, _STATA_LABEL = 32, 80  # characters
_STATA_WHOLE = 2**53 - 1  # the largest that no other whole number rounds to
_UNDATED = {"pdf": ["CreationDate"], "svg": ["Date", "Creator", "Type"], "png": []}

IMAGES = tuple(_UNDATED)


def as_csv(table: pd.DataFrame) -> bytes:
    """A spreadsheet would run a name that starts like a formula, so that gets an apostrophe."""

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_MARKS) else cell

    texts = {
        name: column.map({cell: guarded(cell) for cell in column.unique()})
        for name, column in table.items()
        if column.dtype.kind not in "biuf"
    }
    return table.assign(**texts).rename(columns=guarded).to_csv(index=False).encode()


def as_parquet(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False)


def as_stata(table: pd.DataFrame) -> bytes:
    """A file for Stata 14 and later. Each variable is labelled with its column's own name.

    Stata has no 64-bit integers, so a column with a number of 2^53 or more is written as text.
    """
    too_long = [
        name
        for name, values in table.items()
        if values.dtype.kind in "iu" and not values.between(-_STATA_WHOLE, _STATA_WHOLE).all()
    ]
    table = table.astype(dict.fromkeys(too_long, str))
    labels: dict[str, str] = {}
    for column in map(str, table):
        plain = unicodedata.normalize("NFKD", column).encode("ascii", "ignore").decode()
        name = re.sub(r"\W+", "_", plain.replace("standard_error", "se"))[:_STATA_NAME]
        if name in labels or not name[:1].isalpha():
            name = f"v{len(labels) + 1}_{name}"[:_STATA_NAME]
        labels[name] = column[:_STATA_LABEL]
    file, named = io.BytesIO(), table.set_axis([*labels], axis=1)
    with warnings.catch_warnings():  # pandas renames a reserved word, and says so
        warnings.simplefilter("ignore", pd.errors.InvalidColumnName)
        named.replace([np.inf, -np.inf], np.nan).to_stata(
            file,
            write_index=False,
            version=118,
            variable_labels=labels,
            time_stamp=datetime(2000, 1, 1),
        )
    return file.getvalue()


def as_image(figure: Figure, kind: str, dpi: int = 300) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=dpi, metadata=dict.fromkeys(_UNDATED[kind]))
    return file.getvalue()


DATA: dict[str, tuple[str, Callable[[pd.DataFrame], bytes]]] = {
    "csv": ("csv", as_csv),
    "parquet": ("parquet", as_parquet),
    "stata": ("dta", as_stata),
}  # by format: the suffix and the writer
