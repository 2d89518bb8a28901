"""The audit of a log or of partly probed code, in sentences that can be quoted as they stand."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.wording import count, figure, listing
from restpoint.verbs.audit.report.answer import GRADE_LABELS
from restpoint.verbs.audit.verdict import NOT_IDENTIFIED

_FINDINGS = {
    "competitive": "shows a competitive outcome",
    "high-prices-only": (
        "shows high prices but not collusion: for at least one firm, undercutting is not "
        "deterred by its rivals' reply"
    ),
    "collusion": (
        "shows collusion in the economic sense: prices are high, and a firm that undercuts is "
        "punished by enough to make that unprofitable"
    ),
    NOT_IDENTIFIED: "does not show whether the firms collude: the verdict is not-identified",
}
_GRADES = {str(verdict): label for verdict, label in GRADE_LABELS.items()} | {
    NOT_IDENTIFIED: "open"
}


def span(ends: xr.DataArray, shown: Callable[[float], str]) -> str:
    """The range of a figure, or one number if its ends read the same."""
    return " to ".join(dict.fromkeys(map(shown, ends.values.tolist())))


def _times(number: int) -> str:
    return "once" if number == 1 else f"{number:,} times"


def finding(facts: Facts) -> Iterator[str]:
    found = facts["evidence"]
    about, draws = found.attrs, found["draws"].to_series()
    subject = "The log" if "log" in facts else "The pricing code"
    why = ""
    if about["verdict"] == "competitive":
        why = (
            ": profits are near the competitive level"
            if found["temptation"].max() > 0
            else ": no firm could earn more at once by changing its price"
        )
    yield f"{subject} {_FINDINGS[about['verdict']]}{why}."
    yield from filter(None, about["doubts"].split("\n"))
    if "start" in about:
        yield f"This is for play that starts at prices of {about['start']}."
    if about.get("stable_from"):
        unit = "" if facts["log"].attrs["are_dates"] else "period "
        yield (
            "Pricing changed part-way, so this is for the stretch from "
            f"{unit}{about['stable_from']} on."
        )
    if found["profit_gain"].notnull().all():
        gain = span(found["profit_gain"], "{:z.0%}".format)
        yield (
            f"At the firms' usual prices the profit gain is {gain}, where 0% is the one-period "
            "Nash equilibrium and 100% is monopoly."
        )
    elif found["draws"].any():
        yield "Even the firms' usual play leads to prices after which nothing was seen."
    if "responses" in facts:
        yield from _events(facts["responses"], about["level"])
    if about["verdict"] != NOT_IDENTIFIED:
        resampled = "resampled logs" if "log" in facts else "resamples of its answers"
        among = (
            f" in {draws[about['verdict']]} of {draws.sum()} {resampled},"
            if draws.sum() > 1
            else ""
        )
        yield (
            f"The verdict holds{among} whatever the firms would do in the situations that were not "
            "seen."
        )
    elif not about["doubts"] and (
        told := [f"{_GRADES[name]} in {n}" for name, n in draws.items() if n]
    ):
        yield (
            f"In {count(draws.sum(), 'resample')} the verdict is {listing(told)}; it takes 95% to "
            "agree."
        )


def _events(responses: xr.Dataset, level: str) -> Iterator[str]:
    for kind, move in ((1, "towards competition"), (2, "away from competition")):
        own = responses.isel(deviation=kind)
        replies = own["change"].sel(lag=1, side="rivals")
        if (events := own["events"].where(replies.notnull(), 0)).any():
            mean = figure((replies * events).sum().item() / events.sum().item(), 2)
            yield (
                f"One firm alone moved {move} {_times(int(own['events'].sum()))}, and the "
                f"rivals' next {level} then changed by {mean} on average."
            )


def what_would_settle(facts: Facts) -> Iterator[str]:
    about, needed = facts["evidence"].attrs, facts["needed"]
    if about["verdict"] != NOT_IDENTIFIED:
        return
    thin = needed.isel(need=needed["aftermath_seen"].values != "often")
    if thin.sizes["need"]:
        first, others = thin.isel(need=0), thin.sizes["need"] - 1
        times = first["times_seen"].item()
        price, last = figure(first["price"].item()), first["last_prices"].item()
        move = f"{first['firm'].item()} sets {price} after {about['level']}s of {last}"
        yield f"To settle it, see what follows when {move}."
        if "log" in facts:
            yield f"That was seen {_times(times)}." if times else "That was never seen."
        if others:
            yield f"Too little is also known of {count(others, 'other deviation')}."
    if "log" not in facts:
        return
    if math.isfinite(more := about["more_periods"]):
        yield (
            f"About {more:,.0f} more periods like these {about['periods']:,} would probably show "
            "enough."
        )
    else:
        yield (
            "A longer log of the same kind is unlikely to settle it; a price experiment or the "
            "pricing code could."
        )


def limits(facts: Facts) -> Iterator[str]:
    about = facts["evidence"].attrs
    if "memory" in about:
        memory = {0: "no reaction to earlier prices", 1: "a reaction to the last period's prices"}
        shown = memory.get(
            about["memory"], f"a reaction to the last {about['memory']} periods' prices"
        )
        yield (
            f"The policies are estimated from {count(about['periods'], 'period')}, which show "
            f"{shown}."
        )
    discounts = np.unique(facts.study["game"]["discount"])
    yield (
        "The audit takes the study's demand, costs and discount factor "
        f"({listing([f'{own:g}' for own in discounts])}) as given. "
        "It cannot show intent, communication or an agreement."
    )
    if "log" in facts:
        yield "Nor can it rule out an unrecorded shock that reaches one firm before the others."
    if "responses" in facts and _placebo_is_punished(facts["responses"]):
        yield (
            "Rivals also compete harder after a move away from competition, so they may not be "
            "telling undercutting from noise."
        )


def _placebo_is_punished(responses: xr.Dataset) -> bool:
    """Whether some firm's rivals clearly go the other way after it moves away from competition."""
    placebo = responses.isel(deviation=2)
    move, reply = placebo.sel(lag=0, side="deviator"), placebo.sel(lag=1, side="rivals")
    is_clear = reply["lowest"] * reply["highest"] > 0
    return bool((is_clear & (reply["change"] * move["change"] < 0)).any())
