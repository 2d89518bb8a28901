"""A map of two parameters, sorted into regions and told in words."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.core.arrays import Indexes
from restpoint.results.facts import HIGH_GAIN, Facts
from restpoint.results.wording import figure, listing
from restpoint.verbs.statics.report.stretches import plain_name

_MOST_COUNTED = 4


def regions(data: xr.Dataset) -> tuple[Indexes, list[str]]:
    """Each cell's region, and the regions' names. The first two have no stable rest point."""
    stable, names = data["stable"].values, ["no stable rest point found", "no verdict"]
    if "profit_gain" in data:
        high = data["profit_gain"].values > HIGH_GAIN
        low = data["least_profit_gain"].values <= HIGH_GAIN
        kinds = np.select([high & low, high, low], [3, 4, 2], 5)
        names += ["no profit gain at any outcome found", "outcomes with and without a profit gain"]
        names += ["a profit gain at every outcome found", "stable rest points, in no market"]
    else:
        kinds = 1 + np.minimum(stable, _MOST_COUNTED)
        names += [
            "1 stable rest point found",
            *(f"{n} stable rest points found" for n in range(2, _MOST_COUNTED)),
        ]
        names += [f"{_MOST_COUNTED} or more stable rest points found"]
    return np.where(stable > 0, kinds, data["unjudged"].values > 0), names


def sentences(facts: Facts) -> Iterator[str]:
    data = facts["map"]
    first, second = (plain_name(data[side].attrs["parameter"]) for side in ("first", "second"))
    if "rests" in data:
        counts = data["rests"].sum(["first", "second"]).to_series().nlargest(2 * _MOST_COUNTED)
        told = [f"{number:,} with {name}" for name, number in counts.items()]
        told = told or [f"{(data['stable'] > 0).sum().item():,} with a strict rest point"]
    else:
        kinds, names = regions(data)
        told = [f"{(kinds == k).sum():,} with {names[k]}" for k in np.unique(kinds)[::-1]]
    what = (
        f"{'the rest points' if 'rests' in data else 'what can be learnt'} over {first} and "
        f"{second}"
    )
    yield f"The map of {what} has {data['stable'].size:,} cells: {listing(told)}."
    if "profit_gain" in data and data["profit_gain"].max() > HIGH_GAIN:
        best = data.isel(data["profit_gain"].argmax(...))
        place = (
            f"{first} {figure(best['first'].item())} and {second} {figure(best['second'].item())}"
        )
        where = "at a strict point" if "rests" in data else "there"
        yield f"The highest gain found {where} is {best['profit_gain'].item():.0%}, at {place}."
    if doubts := data["in_doubt"].values.sum():
        yield f"In {doubts:,} of the cells, the search may have missed rest points."
