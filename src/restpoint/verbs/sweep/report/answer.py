"""A sweep in sentences, a table and JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from restpoint.results.facts import LEAST_SETTLED, Facts
from restpoint.results.table import Table, some_of
from restpoint.results.tidy import tidy_cells
from restpoint.results.wording import count, figure, listing, percent
from restpoint.verbs.statics.report.stretches import plain_name

SHARES = ("profit_gain", "earned_gain", "learning_gain", "settled", "converged", "colluding")

_MOST_ROWS = 30
_ERROR = "_standard_error"


def keys(data: xr.Dataset) -> list[str]:
    return [*map(str, data["fault"].dims)]


def headline(data: xr.Dataset) -> dict[str, xr.DataArray]:
    """The main statistic, and then others worth showing."""
    first = next(name for name in ("profit_gain", "mean_payoff", "periods") if name in data)
    found = {first: data[first]}
    found |= {name: data[name] for name in ("earned_gain", "settled") if name in data}
    if "collusion" in data:
        found["colluding"] = data["collusion"] + data["collusive_equilibrium"]
    if "converged" in data:
        found |= {"periods": data["periods"], "converged": data["converged"]}
    return found | {
        name: data[name] for name in ("learning_gain", "exploitability") if name in data
    }


def shown(name: str, value: Any) -> str:
    return percent(value) if name in SHARES else figure(value)


def label(value: Any) -> str:
    return str(value) if isinstance(value, str | int | np.integer) else f"{value:.6g}"


def unsettled(facts: Facts) -> Iterator[str]:
    """The warning that goes before any number, if in some cells few runs had settled."""
    if (shares := facts["sweep"].get("settled")) is None:
        return
    if cells := (shares < LEAST_SETTLED).sum().item():
        yield (
            "In some cells many runs had not settled when they ended, so the figures there "
            f"describe play that was still moving. This holds for {cells:,} of the "
            f"{count(shares.size, 'cell')}."
        )


def sentences(facts: Facts) -> Iterator[str]:
    data = facts["sweep"]
    (name, values), *_ = headline(data).items()
    size = f"{count(values.size, 'cell')} of {count(data.attrs['runs'], 'run')}"
    yield f"The sweep over {listing([*map(plain_name, keys(data))])} has {size}."

    def at(place: Any) -> str:
        cell = values.isel(place)
        settings = listing([f"{plain_name(key)} {label(cell[key].item())}" for key in keys(data)])
        return f"{shown(name, cell.item())}, at {settings}"

    if np.isfinite(values).sum() > 1:
        what = name.replace("mean_", "").replace("_", " ")
        yield f"The mean {what} runs from {at(values.argmin(...))}, to {at(values.argmax(...))}."
    if "converged" in data and (late := (data["converged"] < 1).sum().item()):
        yield f"In {count(late, 'cell')}, some runs hit the period limit."
    if broken := (data["broke_off"] > 0).sum().item():
        yield f"In {count(broken, 'cell')}, some runs broke off; means leave them out."
    if faults := [*filter(None, data["fault"].values.ravel().tolist())]:
        yield f"{count(len(faults), 'cell')} could not be played. In the first, {faults[0]}"


def tables(facts: Facts) -> Iterator[Table]:
    data = facts["sweep"]
    statistics, rows = headline(data), []
    for place in list(np.ndindex(data["fault"].shape))[:_MOST_ROWS]:
        row = {
            plain_name(key): label(data[key].values[k])
            for key, k in zip(keys(data), place, strict=True)
        }
        for k, (name, values) in enumerate(statistics.items()):
            row[name.replace("_", " ") + (" " if name in row else "")] = shown(
                name, values.values[place]
            )
            if not k:
                row["standard error"] = shown(name, data[name + _ERROR].values[place])
        rows.append(row)
    yield Table("sweep", "Simulated outcomes by cell", rows, some_of(len(rows), data["fault"].size))


def sweep_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    data, table = facts["sweep"], tidy_cells(facts["sweep"])
    names = [str(name) for name in data if f"{name}{_ERROR}" in data]
    cells = [
        {
            "settings": {key: row[key] for key in keys(data)},
            "summary": {
                name: {"mean": row[name], "standard_error": row[name + _ERROR]} for name in names
            },
            "fault": row["fault"] or None,
        }
        for row in table.astype(object).where(table.notna(), None).to_dict("records")
    ]
    return {
        "cells": cells,
        **({} if "runs" in facts else {"seconds": float(data.attrs["seconds"])}),
    }
