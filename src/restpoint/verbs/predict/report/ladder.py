"""The ladder in sentences, a table and JSON."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.plain import rows
from restpoint.results.table import Table
from restpoint.results.wording import figure, listing, percent

_MANY = 0.2
_VERDICTS = {
    "yes": (
        "The last two rungs agree, so the ladder has levelled off, and the last is the best "
        "estimate of the limit."
    ),
    "no": (
        "The ladder has not levelled off: the outcome depends on the step, and its limit is not "
        "yet known."
    ),
    "unknown": "These runs cannot tell whether the ladder has levelled off.",
}


def sentences(facts: Facts) -> Iterator[str]:
    ladder = facts["ladder"]
    told = [
        f"{measured(rung)} at a step of {figure(rung['step'].item(), 3)}"
        for rung in (ladder.isel(shrink=k) for k in range(ladder.sizes["shrink"]))
    ]
    what = "profit gain" if "profit_gain" in ladder else "payoff"
    yield (
        f"On a simulated ladder of smaller steps and longer exploration, the mean {what} is "
        f"{listing(told)}."
    )
    yield _VERDICTS[ladder.attrs["levelled_off"]]
    if told_of_cut := [*cut_off(ladder["cut_off"])]:
        yield from told_of_cut
        yield "To play them in full, list the rungs, as in `simulation.ladder = [1, 10]`."


def cut_off(shares: xr.DataArray) -> Iterator[str]:
    """A warning, if many runs of some simulation were ended only to save time."""
    if (most := shares.max().item()) > _MANY:
        yield (
            f"To save time, up to {most:.0%} of a simulation's runs were cut off, and count with "
            "their last policies."
        )


def measured(entry: xr.Dataset) -> str:
    """A simulated mean with its standard error: the profit gain in a market, or else the payoff."""
    if "profit_gain" in entry:
        return (
            f"{percent(entry['profit_gain'].item())} \N{PLUS-MINUS SIGN} "
            f"{percent(entry['standard_error'].item())}"
        )
    return (
        f"{figure(entry['mean_payoff'].item())} \N{PLUS-MINUS SIGN} "
        f"{figure(entry['payoff_error'].item(), 2)}"
    )


def simulated_row(entry: xr.Dataset) -> dict[str, str]:
    row = {"profit gain" if "profit_gain" in entry else "mean payoff": measured(entry)}
    if "earned_gain" in entry:
        row["earned gain"] = percent(entry["earned_gain"].item())
    return row | {
        "runs": f"{entry['runs'].item():,}",
        "mean periods": figure(entry["periods"].item(), 3),
    }


def tables(facts: Facts) -> Iterator[Table]:
    rungs = (facts["ladder"].sel(shrink=shrink) for shrink in facts["ladder"]["shrink"].values)
    lines = [
        {"shrink": str(rung["shrink"].item()), "step": figure(rung["step"].item(), 3)}
        | simulated_row(rung)
        for rung in rungs
    ]
    note = (
        "A rung divides the step and the exploration's decay by its shrink. Means are given with "
        "their standard errors."
    )
    yield Table("ladder", "The ladder (simulated)", lines, note)


def ladder_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    ladder = facts["ladder"]
    return {
        "ladder": rows(facts, ladder, "shrink", *map(str, ladder.data_vars)),
        "ladder_levelled_off": {"yes": True, "no": False}.get(ladder.attrs["levelled_off"]),
    }
