"""Comparative statics that were simulated, in sentences and tables."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.table import Table
from restpoint.results.wording import figure
from restpoint.verbs.predict.report.ladder import cut_off, measured, simulated_row
from restpoint.verbs.statics.report.stretches import plain_name

_NOTE = "Means are given with their standard errors. Runs take the learners' own steps."
_INSTEAD = "In place of following rest points,"


def _variants(data: xr.Dataset) -> list[xr.Dataset]:
    return [data.isel(variant=k) for k in range(data.sizes["variant"])]


def trace_sentences(facts: Facts) -> Iterator[str]:
    if "branches" in facts:
        return
    if facts["simulated_trace"].attrs.get("changes_form"):
        yield "This parameter changes the game's states or actions."
    elif facts.has_field or facts.points():
        yield "The rest points are too many to follow."
    data = facts["simulated_trace"]
    name, variants = plain_name(data.attrs["parameter"]), _variants(data.sortby("parameter"))
    first, last = variants[0], variants[-1]
    ends = " to ".join(
        dict.fromkeys(
            f"{measured(own)} at {figure(own['parameter'].item())}" for own in (first, last)
        )
    )
    what = "profit gain" if "profit_gain" in data else "payoff"
    yield f"{_INSTEAD} {name} was varied by simulation: the mean {what} goes from {ends}."
    yield (
        "An effect at the learners' own step may not last at smaller ones, which the ladder tests."
    )
    yield from cut_off(data["cut_off"])
    if facts.study["trace"].get("against"):
        yield "For a map of two parameters in such a game, use `sweep`."


def trace_tables(facts: Facts) -> Iterator[Table]:
    data = facts["simulated_trace"]
    name = plain_name(data.attrs["parameter"])
    lines = [
        {name: figure(own["parameter"].item())} | simulated_row(own) for own in _variants(data)
    ]
    yield Table("simulated_trace", f"Simulated runs as {name} moves", lines, _NOTE)


def _by_effect(facts: Facts) -> tuple[xr.Dataset, list[xr.Dataset]]:
    """The study as it is, and the changes, with the largest effect first."""
    base, *changed = _variants(facts["simulated_levers"])
    name = "profit_gain" if "profit_gain" in base else "mean_payoff"
    return base, sorted(
        changed, key=lambda own: -np.nan_to_num(abs((own[name] - base[name]).item()))
    )


def lever_sentences(facts: Facts) -> Iterator[str]:
    base, changed = _by_effect(facts)
    yield f"{_INSTEAD} each setting was changed by a fifth or a quarter, and simulated."
    if changed:
        first, what = changed[0], "profit gain" if "profit_gain" in base else "payoff"
        yield (
            f"The largest effect is that of {plain_name(first['lever'].item())}: at "
            f"{figure(first['changed_to'].item())}, "
            f"the mean {what} is {measured(first)} and not {measured(base)}."
        )
    yield from cut_off(facts["simulated_levers"]["cut_off"])


def lever_tables(facts: Facts) -> Iterator[Table]:
    base, changed = _by_effect(facts)
    lines = [{"setting": "as it is", "change": "-"} | simulated_row(base)]
    for own in changed:
        change = " to ".join(figure(own[name].item()) for name in ("value", "changed_to"))
        lines.append(
            {"setting": plain_name(own["lever"].item()), "change": change} | simulated_row(own)
        )
    yield Table("simulated_levers", "Each setting changed (simulated)", lines, _NOTE)
