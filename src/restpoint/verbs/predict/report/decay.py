"""Which rest points exist at which period of the exploration's decay: sentences and a table."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.table import Table
from restpoint.results.wording import figure, listing
from restpoint.verbs.predict.report.q_answer import gain_span

_MOST_TOLD, _MOST_ROWS = 4, 12
_SHOWN = 6  # periods, at which the rest points are counted


def sentences(facts: Facts) -> Iterator[str]:
    decay = facts["decay"]
    told = [f"{name} {_periods(own)}" for name, own in _named(decay)[:_MOST_TOLD]]
    if told:
        yield f"As exploration falls, the rest points change: {'; '.join(told)}."
    else:
        yield "As exploration falls, the rest points change as the table shows."
    if facts["rest_points"].attrs["dies_out"]:
        yield (
            "Once exploration is rare, Q hardly moves, and a run can freeze short of any rest "
            "point."
        )


def _named(decay: xr.Dataset) -> list[tuple[str, xr.Dataset]]:
    """The stretches that have a name, the strict ones first."""
    order = np.argsort(decay["kind"].values != "strict", kind="stable")
    stretches = (decay.isel(stretch=k) for k in order if decay["name"].values[k])
    return [
        (
            own["name"].item()
            if own["kind"] == "strict"
            else f"a sliding point {own['name'].item()}",
            own,
        )
        for own in stretches
    ]


def _periods(stretch: xr.Dataset) -> str:
    first, last = (stretch[name].item() for name in ("from_period", "until_period"))
    since = "from the start" if first <= 1 else f"from period {figure(first, 3)}"
    if np.isfinite(last):
        return f"exists {since} to period {figure(last, 3)}"
    return "exists throughout" if first <= 1 else f"exists {since} on"


def tables(facts: Facts) -> Iterator[Table]:
    decay = facts["decay"]
    rows = [
        {
            "rest point": name,
            "when": _periods(own),
            "exploration": " to ".join(
                figure(own[f"{end}_exploration"].item(), 3) for end in ("from", "until")
            ),
        }
        for name, own in _named(decay)[:_MOST_ROWS]
    ]
    note = (
        "" if decay.attrs["complete"] else "Not every period was searched, so some may be missing."
    )
    yield Table("decay", "Rest points as exploration falls", rows, note)
    strict = decay.isel(stretch=decay["kind"].values == "strict")
    if (strict["name"] != "").all():
        return
    rows = []
    for period in np.linspace(1, decay.attrs["last_period"], _SHOWN):
        there = strict.isel(
            stretch=((strict["from_period"] <= period) & (period <= strict["until_period"])).values
        )
        row = {"period": figure(period, 3), "strict points": f"{there.sizes['stretch']:,}"}
        if "profit_gain" in there:
            row["profit gains"] = gain_span(there["profit_gain"]) if there.sizes["stretch"] else "-"
        rows.append(row)
    yield Table("decay_counts", "Strict rest points by period", rows, note)


def cooling_sentences(facts: Facts) -> Iterator[str]:
    stable = (facts["cooling"]["stability"] == "stable").groupby(facts["cooling"]["period"]).sum()
    periods = " to ".join(
        dict.fromkeys(figure(period, 3) for period in stable["period"].values[[0, -1]])
    )
    yield (
        f"As the temperature falls, at {len(stable)} periods from {periods}, searches found "
        f"{listing(stable.values.tolist())} stable rest points."
    )


def cooling_tables(facts: Facts) -> Iterator[Table]:
    rows = []
    for period, points in facts["cooling"].groupby("period"):
        stable = points.isel(row=points["stability"].values == "stable")
        row = {
            "period": figure(period, 3),
            "temperature": figure(points["temperature"].values[0], 3),
            "rest points": f"{points.sizes['row']:,}",
            "stable": f"{stable.sizes['row']:,}",
        }
        if "profit_gain" in stable:
            row["their profit gains"] = (
                gain_span(stable["profit_gain"]) if stable.sizes["row"] else "-"
            )
        rows.append(row)
    yield Table("cooling", "Smooth rest points as the temperature falls", rows)
