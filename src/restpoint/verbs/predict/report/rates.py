"""Predicted rates beside the runs: a sentence, a table's rows, and the band figure's data."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array, Mask
from restpoint.results.facts import Facts
from restpoint.results.wording import figure, listing

_CAUTIONS = {
    "steps_too_small": (
        "the steps are too small for the noise to set the rate: runs of this length can still show "
        "where they started"
    ),
    "still_repels": (
        "the last period's steps still repel: they are too large, or their timescales are not yet "
        "far enough apart"
    ),
}


def cautions(facts: Facts) -> Iterator[str]:
    for name, caution in _CAUTIONS.items() if "rates" in facts else ():
        if points := facts["rates"]["point"].values[facts["rates"][name].values].tolist():
            yield f"At rest point{('s' if len(points) > 1 else '')} {listing(points)}, {caution}."


def nearest_runs(facts: Facts, point: int) -> Mask:
    """[run]: those that completed nearer to this rest point than to any other."""
    final = facts["runs"]["policy"].values.reshape(facts["runs"].sizes["run"], -1)
    places = facts["rest_points"]["policy"].values.reshape(len(facts.points()), -1)
    gaps = np.array([np.abs(final - place).max(axis=1) for place in places])
    return facts.completed & (gaps.argmin(axis=0) == point - 1)


def errors(facts: Facts, point: int, periods: slice) -> Array:
    """[run, period, entry]: the paths of those runs at these records, less the rest point."""
    place = facts["rest_points"]["policy"].values[point - 1].ravel()
    paths = facts["runs"]["path"].values[nearest_runs(facts, point), periods]
    return paths.reshape(*paths.shape[:2], len(place)) - place


def rows(facts: Facts) -> list[dict[str, str]]:
    found = []
    for point in facts["rates"]["point"].values.tolist():
        point_rates = facts["rates"].sel(point=point)
        row = {"rest point": str(point), "error falls like": _decay(point_rates)}
        for name, label in (
            ("covariance", "predicted distance"),
            ("asymptotic_covariance", "asymptotic"),
        ):
            row[label] = figure(np.sqrt(np.abs(np.trace(point_rates[name].values))), 3)
        if "runs" in facts:
            squares = (errors(facts, point, slice(-1, None)) ** 2).sum(axis=(1, 2))
            row["simulated"] = figure(np.sqrt(squares.mean()), 3) if len(squares) else "-"
        found.append(row)
    return found


def _decay(rates: xr.Dataset) -> str:
    decay = rates["decay_rate"].item()
    text = (
        f"period^-{decay:.3g}"
        if 0 < decay < np.inf
        else ("no power: faster" if decay else "it does not fall")
    )
    return f"{text}\n(steps too small)" if rates["steps_too_small"] else text
