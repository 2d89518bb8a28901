"""The match: which predicted rest point each run ended at, if any."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Indexes
from restpoint.dynamics.cycles import Cycle, distances
from restpoint.dynamics.field import distance, width
from restpoint.dynamics.rest_points import RestPoints

_Z = 1.959963984540054  # the normal quantile of a 95% interval


def wilson_interval(count: Array, total: int) -> tuple[Array, Array]:
    """The 95% score interval of a share, which stays sound at 0 and at `total`."""
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    half = _Z * np.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return np.where(count == 0, 0.0, centre - half), np.where(count == total, 1.0, centre + half)


def shares_of(outcomes: Indexes, kinds: int) -> dict[str, Any]:
    """The variables along `outcome`: how often each number from 0 came up."""
    count = np.bincount(outcomes, minlength=kinds)
    low, high = wilson_interval(count.astype(float), len(outcomes))
    found = {"count": count, "share": count / len(outcomes), "share_low": low, "share_high": high}
    return {name: ("outcome", values) for name, values in found.items()}


@dataclass(frozen=True)
class Matcher:
    """A run is at its nearest rest point if within the tolerance of it in every coordinate.

    Rest points are numbered from 1, and 0 stands for none. A run that broke off is at none.
    """

    found: RestPoints[Any]
    cycles: Sequence[Cycle]
    tolerance: float | None
    widest: float  # the default tolerance, as a share of each player's range

    @cached_property
    def tolerances(self) -> Array:
        """[rest point, player]. By default they are too narrow to overlap."""
        field, points = self.found.field, self.found.points
        if self.tolerance:
            return np.full((len(points), len(field.model.width)), self.tolerance)
        gaps = distance(field, points[:, None], points)
        np.fill_diagonal(gaps, np.inf)
        return (gaps / 2).min(axis=1, initial=self.widest)[:, None] * field.model.width

    def locate(self, points: Array) -> tuple[Indexes, Array]:
        """The rest point that each is at, and its distance from the nearest."""
        if not self.found.sets or not len(points):
            return np.zeros(len(points), dtype=int), np.full(len(points), np.nan)
        nearest, members = self.found.nearest(points)
        gaps = (
            np.abs(points - members).reshape(len(points), self.tolerances.shape[1], -1).max(axis=2)
        )
        return np.where((gaps <= self.tolerances[nearest]).all(axis=1), nearest + 1, 0), gaps.max(
            axis=1
        )

    def match(self, runs: xr.Dataset) -> xr.Dataset:
        """A run that is nearer to a cycle than to any rest point is at none, and may be on it.

        `heading` is left at 0, for the caller to fill in.
        """
        final = runs["policy"].values.reshape(runs.sizes["run"], -1)
        at, cycle, heading = np.zeros((3, len(final)), dtype=int)
        gap = np.full(len(final), np.nan)
        completed = runs["status"].values == "completed"
        at[completed], gap[completed] = self.locate(final[completed])
        if self.cycles:
            apart = distances(final, self.cycles)
            at[apart.min(axis=1) < gap] = 0
            allowed = self.tolerance or self.widest * width(self.found.field)
            within = distances(final, self.cycles, allowed).min(axis=1) <= 1
            cycle = (1 + apart.argmin(axis=1)) * (completed & within & (at == 0))
        tolerances = np.vstack([np.full(runs.sizes["player"], np.nan), self.tolerances])
        return xr.Dataset(
            {
                "rest_point": ("run", at),
                "distance": ("run", gap),
                "heading": ("run", heading),
                "cycle": ("run", cycle),
                "on_cycle": ("run", cycle > 0),
                **shares_of(at, len(tolerances)),
                "tolerance": (("outcome", "player"), tolerances),
            },
            coords={
                "run": runs["run"].values,
                "outcome": np.arange(len(tolerances)),
                "player": runs["player"].values,
            },
        )

    @staticmethod
    def strays(runs: xr.Dataset, match: xr.Dataset) -> Indexes:
        """The positions of the runs that completed at no rest point."""
        return np.flatnonzero(
            (runs["status"].values == "completed") & (match["rest_point"].values == 0)
        )
