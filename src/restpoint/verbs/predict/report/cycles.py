"""What becomes of the ODE's paths that keep moving: sentences, and the table of cycles."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.table import Table
from restpoint.results.wording import count, figure, listing

_MOST_MULTIPLIERS = 4


def sentences(facts: Facts) -> Iterator[str]:
    told = [
        facts[name]["fate"]
        for name in ("cycles", "portrait")
        if name in facts and "fate" in facts[name]
    ]
    if not told:
        return
    fates, may_rest = told[0].values, "stable" in facts["rest_points"]["stability"].values
    paths = f"of {len(fates)} paths of the ODE from scattered starts"
    periods = facts["cycles"]["period"].values if "cycles" in facts else np.empty(0)
    if cycling := (fates == "cycles").sum():
        verb = "cycles" if cycling == len(fates) and not may_rest else "can cycle"
        yield f"Play {verb}: {cycling} {paths} went round a closed orbit."
    elif len(periods):
        yield "Play can cycle: the ODE has a closed orbit that attracts."
    if len(periods):
        is_rough = "not-applicable" in facts["cycles"]["stability"].values
        ends = (figure(end, 2 if is_rough else 4) for end in (periods.min(), periods.max()))
        spans = ("about " if is_rough else "") + " to ".join(dict.fromkeys(ends))
        whose = (
            "Its period is" if len(periods) == 1 else f"The {len(periods)} found have periods of"
        )
        yield f"{whose} {spans} in the ODE's time."
    if wandering := (fates == "wanders").sum():
        yield f"Play can wander: {wandering} {paths} neither settled nor repeated."
        yield "Where those go is unresolved."
    elif (fates == "unresolved").all() and not (may_rest or len(periods)):
        yield f"Where play goes is unresolved: none {paths} came to rest or closed a cycle."


def tables(facts: Facts) -> Iterator[Table]:
    cycles, rows = facts["cycles"], []
    for number in cycles["cycle"].values.tolist():
        cycle = cycles.sel(cycle=number)
        judged = cycle["stability"] != "not-applicable"
        row = {
            "#": str(number),
            "period": figure(cycle["period"].item(), 6 if judged else 2),
            "stability": cycle["stability"].item(),
            "Floquet multipliers": _multipliers(cycle),
        }
        if "profit_gain" in cycle:
            row["profit gain"] = "{:z.1%} to {:z.1%}".format(
                *cycle["profit_gain"].quantile([0, 1]).values
            )
        if "match" in facts and "cycle" in facts["match"]:
            row["runs on it"] = f"{(facts['match']['cycle'].values == number).sum():,}"
        rows.append(row)
    note = "One multiplier is always 1. A cycle is stable if the others are below 1 in size."
    yield Table("cycles", "Cycles of the learners' ODE", rows, note)


def _multipliers(cycle: xr.Dataset) -> str:
    pairs = np.column_stack([cycle["multiplier_real"], cycle["multiplier_imaginary"]]).round(5)
    shown = [
        figure(real, 3) + (f" \N{PLUS-MINUS SIGN} {imaginary:.3g}i" if imaginary else "")
        for real, imaginary in pairs
        if imaginary >= 0
    ]
    more = (
        [count(len(shown) - _MOST_MULTIPLIERS, "smaller one")]
        if len(shown) > _MOST_MULTIPLIERS
        else []
    )
    return listing(shown[:_MOST_MULTIPLIERS] + more) or "not found"
