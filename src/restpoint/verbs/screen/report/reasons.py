"""Each series' name, and why it is flagged, in words."""

from collections.abc import Iterator

import xarray as xr

from restpoint.logs.labels import saved_labels
from restpoint.results.facts import Facts
from restpoint.results.wording import count, figure, listing

FLAGS = ("cycling", "regime_break", "adoption", "leadership")


def ranked(facts: Facts, most: int) -> list[xr.Dataset]:
    """The first series to look at."""
    series = facts["series"]
    return [series.isel(series=k) for k in series["rank"].values.argsort()[:most]]


def name_of(entry: xr.Dataset) -> str:
    parts = [str(entry[key].values) for key in ("firm", "product", "market") if key in entry.coords]
    if "firm" in entry.coords and parts[0].isdecimal():
        parts[0] = f"firm {parts[0]}"
    parts[-1] = parts[-1] and f"market {parts[-1]}"
    return ", ".join(filter(None, parts)) or "the whole log"


def stretches_of(facts: Facts, series: xr.Dataset, screen: str) -> xr.Dataset:
    found = facts["stretches"]
    is_own = (found["of_series"].values == series["series"].item()) & (
        found["screen"].values == screen
    )
    return found.isel(stretch=is_own)


def _when(stretches: xr.Dataset) -> str:
    starts, ends = (saved_labels(stretches[key].values[:3]) for key in ("start", "end"))
    told = [f"{start} until {end}" for start, end in zip(starts, ends, strict=True)]
    more = stretches.sizes["stretch"] - len(told)
    start = "from " if stretches["start"].dtype.kind == "M" else "from period "
    return start + listing(
        [*told, f"in {more:,} more stretch{'es' * (more > 1)}"] if more else told
    )


def reasons(facts: Facts, series: xr.Dataset) -> Iterator[str]:
    def shown(name: str, digits: int = 3) -> str:
        return figure(series[name].item(), digits)

    if series["cycling"]:
        rises, falls = (count(series[f"{noun}s"].item(), noun) for noun in ("rise", "fall"))
        yield (
            f"cycles: {rises} averaging {shown('mean_rise')}, and {falls} averaging "
            f"{shown('mean_fall')}"
        )
    if series["regime_break"]:
        yield (
            f"a break: {_when(stretches_of(facts, series, 'regime_break'))} the price averages "
            f"{shown('marked_mean', 4)} (SD {shown('marked_sd')}), against "
            f"{shown('other_mean', 4)} "
            f"(SD {shown('other_sd')}) at other times"
        )
    if series["adoption"]:
        start = saved_labels(stretches_of(facts, series, "adoption")["start"].values)[0]
        unit = "day" if facts["log"].attrs["are_dates"] else "period"
        yield (
            f"signs of an algorithm from {'' if unit == 'day' else 'period '}{start}: "
            f"{shown('changes_per_day_after')} changes a {unit} "
            f"of size {shown('change_size_after')}, against {shown('changes_per_day_before')} of "
            f"size {shown('change_size_before')} before"
        )
    if series["leadership"]:
        leads, follows = series["leads"].item(), series["follows"].item()
        verb = "leads" if leads > follows else "follows"
        yield (
            f"{verb} its rivals: {leads:,} of its changes come before theirs, and {follows:,} after"
        )


def regime_sentence(facts: Facts, series: xr.Dataset) -> str:
    """Empty unless two regimes were fitted."""
    if not (high := stretches_of(facts, series, "high_regime")).sizes["stretch"]:
        return ""
    return f"A model with two regimes puts the price in the higher one {_when(high)}."
