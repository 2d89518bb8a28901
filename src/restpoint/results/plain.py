"""Datasets as plain lists and objects. A number that is missing or not finite is None."""

from typing import Any

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts

_RENAMED = {"value": "values", "estimate": "estimates"}


def rows(facts: Facts, dataset: xr.Dataset, *names: str) -> list[dict[str, Any]]:
    """An object for each entry along the first axis of those variables that the dataset has."""
    columns = {
        _RENAMED.get(n, n): plain(dataset[n].values) for n in names if n in dataset.variables
    }
    for name in columns.keys() & {"policy", "q"}:
        columns[name] = [*map(facts.plain_policy, columns[name])]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def plain(values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        array = np.where(np.isfinite(array), array.astype(object), None)  # type: ignore[call-overload]
    return array.tolist()


def pairs(entry: xr.Dataset, name: str) -> list[list[float]] | None:
    """The complex numbers in `name`_real and `name`_imaginary, as [re, im]."""
    found = np.column_stack([entry[f"{name}_real"], entry[f"{name}_imaginary"]])
    return found[np.isfinite(found[:, 0])].tolist() or None
