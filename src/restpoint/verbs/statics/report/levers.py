"""Sensitivities in words: which setting ends the most profitable stable outcome soonest."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import HIGH_GAIN, Facts
from restpoint.results.table import Table
from restpoint.results.wording import count, figure, listing
from restpoint.verbs.statics.report.stretches import plain_name
from restpoint.verbs.statics.report.trace_answer import EVENTS

_MOST_ROWS = 10
_ENDS = EVENTS | {"escape": "paths leave"}
_SLOPES = ("eigenvalue", "margin", "policy", "profit_gain")


def _featured(facts: Facts) -> tuple[xr.Dataset, xr.Dataset]:
    """The point, and its levers: those that end it soonest, and then by their slopes."""
    number = facts["sensitivities"].attrs["featured"]
    levers = facts["sensitivities"].sel(point=number)
    levers["change"] = (levers.get("breaks_at", np.nan) - levers["value"]) / abs(levers["value"])
    order = [abs(levers["change"]).fillna(np.inf).round(4), levers["rank"]]
    return facts.points()[number - 1], levers.sortby(order)


def sentences(facts: Facts) -> Iterator[str]:
    if "breaks_at" not in facts["sensitivities"]:
        return
    point, levers = _featured(facts)
    which, first = f"rest point {point['point'].item()}", levers.isel(lever=0)
    if point.get("profit_gain", 0) > HIGH_GAIN:
        which = f"the most profitable outcome found that can be learnt ({which})"
    if np.isfinite(change := first["change"].item()):
        name, value = plain_name(first["lever"].item()), figure(first["breaks_at"].item())
        move = f"a {'rise' if change > 0 else 'fall'} of {figure(100 * abs(change), 2)}%"
        yield f"The lever that destabilises {which} fastest is {name}: {move}, to {value}, ends it."
    elif "stalled" not in levers["break_kind"].values:
        yield f"No one setting destabilises {which} before it is halved or doubled."


def tables(facts: Facts) -> Iterator[Table]:
    (point, levers), rows = _featured(facts), []
    for k in np.flatnonzero(~levers["idle"].values)[:_MOST_ROWS]:
        lever = levers.isel(lever=k)
        effect, way = lever["effect"].item(), "up" if lever["direction"] > 0 else "down"
        row = {"setting": plain_name(lever["lever"].item()), "value": figure(lever["value"].item())}
        if "breaks_at" in lever:
            row["ends it at"] = _break(lever)
        row["effect of 1%"] = f"{figure(effect, 2)} ({way})" if effect > 0 else "-"
        slopes = {name: lever[f"{name}_slope"] for name in _SLOPES if f"{name}_slope" in lever}
        slopes["policy"] = abs(slopes["policy"]).max()
        rows.append(
            row
            | {
                f"{name} slope".replace("_", " "): figure(round(s.item(), 5), 3)
                for name, s in slopes.items()
            }
        )
    note = (
        "Each setting was pushed to half and to double its value. " if "breaks_at" in levers else ""
    ) + (
        f"The effect is what a 1% change, in the worse direction, {_effect(levers)}. "
        "Slopes are per unit of the setting, and hold only nearby; the policy's is of its most "
        "sensitive entry."
    )
    if point.get("kind") == "sliding":
        note += (
            " A sliding point counts as ended where paths leave it, which is placed only roughly."
        )
    if idle := [*map(plain_name, levers["lever"].values[levers["idle"].values])]:
        names = listing(idle) if len(idle) <= 8 else count(len(idle), "setting")
        note += f" Without effect: {names}."
    yield Table("levers", f"Levers on rest point {point['point'].item()}", rows, note)


def _break(lever: xr.Dataset) -> str:
    if (kind := lever["break_kind"].item()) in _ENDS:
        value, change = lever["breaks_at"].item(), lever["change"].item()
        return f"{figure(value)} ({change:+.1%})\n({_ENDS[kind]})"
    return "not known" if kind else "-"


def _effect(levers: xr.Dataset) -> str:
    if "margin_slope" in levers:
        return "takes from the margin: the least lead in Q of a greedy action, over the stakes"
    return "adds to the leading real part"
