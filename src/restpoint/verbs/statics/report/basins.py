"""Basins in words, beside the simulated shares."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.table import Table, interval, some_of
from restpoint.results.wording import count, listing

_MOST_TOLD = 3
_MOST_ROWS = 16


def attractors(facts: Facts) -> dict[int, str]:
    """A name for each outcome that is stable or was reached, the largest basin first."""
    basins, points = facts["basins"], facts["rest_points"]["stability"].values
    noun = "cycle" if "cycle" in basins else "attractor"
    counts, others = basins["count"].values, basins[noun].values
    known = facts["rest_points"].get("name", xr.DataArray(np.full(len(points), ""))).values
    names = [f"rest point {k}" + (f" ({name})" if name else "") for k, name in enumerate(known, 1)]
    reached = counts > 0
    reached[1 : 1 + len(points)] |= points == "stable"
    order = 1 + np.argsort(-counts[1:], kind="stable")
    return {
        int(k): f"{noun} {others[k]}" if others[k] else names[k - 1] for k in order if reached[k]
    }


def sentences(facts: Facts) -> Iterator[str]:
    basins, names = facts["basins"], attractors(facts)
    share, told = basins["share"].values, [*names][:_MOST_TOLD]
    ends = [f"{share[k]:.1%} to {names[k]}" for k in told]
    if others := share[[*names][_MOST_TOLD:]].sum():
        ends.append(f"{others:.1%} to others")
    starts = f"{count(basins.sizes['sample'], 'uniformly drawn start')}"
    if "attractor" in basins:
        held = facts["attractors"].attrs["held_at"]
        starts += " for Q" + (f", with exploration held at {held:.0%}" if held else "")
    yield f"Of {starts}, the ODE leads {listing(ends) or 'none to a known attractor'}."
    if unresolved := basins["count"].values[0]:
        yield f"The end of {unresolved:,} is unresolved."


def tables(facts: Facts) -> Iterator[Table]:
    basins, names, rows = facts["basins"], attractors(facts), []
    for number, name in [*[*names.items()][:_MOST_ROWS], (0, "unresolved")]:
        basin = basins.sel(outcome=number)
        row = {
            "attractor": name,
            "share of starts": f"{basin['share'].item():.1%}",
            "95% interval": interval(basin["share_low"].item(), basin["share_high"].item()),
        }
        if "match" in facts:
            match = facts["match"]
            at, on = match["rest_point"].values, np.asarray(match.get("cycle", 0))
            runs = (at == basin["rest_point"].item()) & (on == np.asarray(basin.get("cycle", 0)))
            runs &= not basin.get("attractor", 0)
            row["share of runs"] = f"{runs.mean():.1%}"
        rows.append(row)
    note = "Starts follow the ODE without noise. Noise can carry a run into another basin."
    yield Table(
        "basins", "Basins of attraction", rows, f"{note} {some_of(_MOST_ROWS, len(names))}".strip()
    )
