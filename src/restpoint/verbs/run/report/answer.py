"""Where the runs ended, in plain sentences, a table and JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from restpoint.results.facts import Facts
from restpoint.results.plain import rows
from restpoint.results.table import Table, interval
from restpoint.results.wording import count, figure, listing
from restpoint.verbs.simulate.report.answer import length_of

_PLACES = {
    "stable": "a stable",
    "unstable": "an unstable",
    "non-hyperbolic": "a non-hyperbolic",
    "set-valued": "a set-valued",
    "not-applicable": "a",
}


def sentences(facts: Facts) -> Iterator[str]:
    if not facts.points():
        return
    length = length_of(facts)
    match, stability = facts["match"], facts["rest_points"]["stability"].values
    counts = match["count"].values
    used = match["tolerance"].values[1:][counts[1:] > 0 if counts[1:].any() else ...]
    within = " to ".join(dict.fromkeys(figure(size, 3) for size in (used.min(), used.max())))
    at = {kind: counts[1:][stability == kind].sum() for kind in _PLACES}
    ends = [f"{n:,} at {_PLACES[kind]} rest point" for kind, n in at.items() if n]
    if not ends and np.any(match.get("on_cycle", False)):
        yield f"Of {length}, none settled at a rest point."
    elif not ends:
        yield f"Of {length}, none ended within {within} of a rest point."
    else:
        ends += [f"{counts[0]:,} at none"] if counts[0] else []
        first = ends[0].replace(" at ", " ended at ", 1)
        nearness = f"to within {within} in every {facts.entry}"
        yield f"Of {length}, {listing([first, *ends[1:]])} ({nearness})."
    if np.isfinite(gaps := match["distance"].values).any():
        yield f"The median run ended {figure(np.nanmedian(gaps), 2)} from its nearest rest point."
    if at["unstable"]:
        yield "A run can linger near an unstable point, but noise drives it away in the end."
    if on_cycle := np.sum(match.get("on_cycle", 0)).item():
        which = "The" if on_cycle == match.sizes["run"] else "Some"
        yield f"{which} runs cycle: {on_cycle:,} ended on a closed orbit of the ODE."
    heading = match["heading"].values
    if "fate" in match:
        yield from _strays(facts)
    elif arriving := (stability[heading[heading > 0] - 1] == "stable").sum():
        yield (
            f"The ODE leads {arriving:,} of the runs at none on to a stable rest point: "
            "they have not arrived yet, or noise holds them off it."
        )


def _strays(facts: Facts) -> Iterator[str]:
    """What became of the runs at no rest point, and of the learners' estimates."""
    match = facts["match"]
    fates, heading = match["fate"].values, match["heading"].values
    on_cycle = match["on_cycle"].values.any()
    ends = {
        "a rest point, so they have not arrived yet, or noise holds them off it": heading > 0,
        "a rest point that the search did not list": (fates == "rests") & (heading == 0),
        "a cycle": fates == "cycles",
        "motion that neither settles nor repeats": fates == "wanders",
    }
    if told := [f"{chosen.sum():,} to {end}" for end, chosen in ends.items() if chosen.any()]:
        followed = count((fates != "").sum(), "other run" if on_cycle else "run")
        yield f"Followed on from the end of {followed} at none, the ODE leads {'; '.join(told)}."
    if neglecting := match["neglect"].values.sum():
        yield (
            f"In {count(neglecting, 'run')}, a learner has all but stopped trying an action that "
            "is worth playing. A higher temperature or smaller early steps make that rarer."
        )
    if "estimate_error" in match and np.isfinite(errors := match["estimate_error"].values).any():
        worst, median = (figure(error, 2) for error in (np.nanmax(errors), np.nanmedian(errors)))
        yield (
            f"The learners' own value estimates ended within {worst} of the predicted values "
            f"({median} in the median run)."
        )
        if np.nanmedian(errors) > match["estimate_error"].attrs["tolerance"]:
            yield "So those estimates have not arrived."


def tables(facts: Facts) -> Iterator[Table]:
    rows = []
    for number, name in facts.outcomes().items():
        outcome = facts["match"].sel(outcome=number)
        bounds = interval(outcome["share_low"].item(), outcome["share_high"].item())
        row = {"rest point": name, "runs": f"{outcome['count'].item():,}"}
        rows.append(row | {"share": f"{outcome['share'].item():.1%}", "95% interval": bounds})
    elsewhere = facts["match"]["count"].drop_sel(outcome=[*facts.outcomes()]).values.sum()
    note = f"{count(elsewhere, 'more run')} ended at other rest points." if elsewhere else ""
    yield Table("match", "Where the runs ended", rows, note)


def match_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    shares = facts["match"].drop_dims("run").rename(outcome="rest_point")
    return {"match": rows(facts, shares, "rest_point", *map(str, shares.data_vars))}
