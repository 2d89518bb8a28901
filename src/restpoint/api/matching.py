"""The match: which predicted rest point each run ended at, if any."""

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.field import distance, flow
from restpoint.dynamics.rest_points import RestPoints
from restpoint.equilibrium.field import ResponseField

_WIDEST_TOLERANCE = 1 / 60  # of each player's action interval
_Z = 1.959963984540054  # the normal quantile of a 95% interval
_ONWARD_STEPS = np.full(150, 0.3)
_MOST_FOLLOWED = 1000


def wilson_interval(count: Array, total: int) -> tuple[Array, Array]:
    """The 95% score interval of a share, which stays sound at 0 and at `total`."""
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    half = _Z * np.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return np.where(count == 0, 0.0, centre - half), np.where(count == total, 1.0, centre + half)


def _tolerances(found: RestPoints[ResponseField], given: float | None) -> Array:
    """[rest point, player]. By default they are too narrow to overlap."""
    width = found.field.model.width
    if given:
        return np.full((len(found.sets), len(width)), given)
    gaps = distance(found.field, found.points[:, None], found.points)
    np.fill_diagonal(gaps, np.inf)
    return (gaps / 2).min(axis=1, initial=_WIDEST_TOLERANCE)[:, None] * width


def match(
    found: RestPoints[ResponseField], runs: xr.Dataset, tolerance: float | None, rates: Array
) -> xr.Dataset:
    """A run is at its nearest rest point if within `tolerance` of it in every coordinate.

    Rest points are numbered from 1, and 0 stands for none. A run that broke off is at none.
    """
    model = found.field.model
    allowed = _tolerances(found, tolerance)
    final = runs["policy"].values.reshape(runs.sizes["run"], -1)
    at, heading = np.zeros((2, len(final)), dtype=int)
    gap = np.full(len(final), np.nan)

    def locate(points: Array) -> tuple[Indexes, Array]:
        nearest, members = found.nearest(points)
        gaps = np.abs(points - members)
        within = (gaps <= allowed[nearest].repeat(len(model.states), axis=1)).all(axis=1)
        return np.where(within, nearest + 1, 0), gaps.max(axis=1)

    if found.sets:
        completed = runs["status"].values == "completed"
        at[completed], gap[completed] = locate(final[completed])
        strays = np.flatnonzero(completed & (at == 0))[:_MOST_FOLLOWED]
        if strays.size:
            ends = flow(found.field.versions()[0], final[strays], _ONWARD_STEPS, rates)[-1]
            heading[strays] = locate(ends)[0]
    count = np.bincount(at, minlength=len(found.sets) + 1)
    low, high = wilson_interval(count.astype(float), len(final))
    return xr.Dataset(
        {
            "rest_point": ("run", at),
            "distance": ("run", gap),
            "heading": ("run", heading),
            "count": ("outcome", count),
            "share": ("outcome", count / len(final)),
            "share_low": ("outcome", low),
            "share_high": ("outcome", high),
            "tolerance": (("outcome", "player"), np.vstack([model.width * np.nan, allowed])),
        },
        coords={"run": runs["run"], "outcome": np.arange(len(count)), "player": [*model.players]},
    )
