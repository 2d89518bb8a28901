"""Arrays of records: the memory that compiled steps work on."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from restpoint.core.arrays import Layout, Record


def record_type(layout: Layout) -> np.dtype[Any]:
    return np.dtype(layout, align=True)


def new_records(count: int, layout: Layout, values: Mapping[str, Any]) -> Record:
    """Records that hold `values`, and zeros elsewhere. A mapping fills a nested record."""
    records = np.zeros(count, record_type(layout))
    _fill(records, values)
    return records


def _fill(records: Record, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if isinstance(value, Mapping):
            _fill(records[name], value)
        else:
            records[name] = value
