"""An audit in plain sentences, with the study's own verdict."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.wording import count, listing
from restpoint.verbs.audit.verdict import Verdict, overall
from restpoint.verbs.simulate.report.answer import below_nash

MEANINGS = {
    Verdict.COMPETITIVE: "no profit gain above 5%, or nothing to gain by deviating",
    Verdict.HIGH_PRICES_ONLY: "a profit gain that punishment does not hold up",
    Verdict.COLLUSION: "a profit gain held up by punishment that makes deviating unprofitable",
    Verdict.COLLUSIVE_EQUILIBRIUM: "collusion in which each firm plays a best response on the path",
}

# If all runs have the grade, and if they differ.
_FINDINGS = {
    Verdict.COMPETITIVE: (
        "The outcome is competitive",
        "At least half of the runs are competitive",
    ),
    Verdict.HIGH_PRICES_ONLY: (
        "The audit finds high prices but no collusion",
        "Profits are high in most runs, but half or more are not shown to collude",
    ),
    Verdict.COLLUSION: ("The audit finds collusion", "The audit finds collusion in most runs"),
    Verdict.COLLUSIVE_EQUILIBRIUM: (
        "The audit finds a collusive equilibrium",
        "The audit finds a collusive equilibrium in most runs",
    ),
}
GRADE_LABELS = {
    Verdict.COMPETITIVE: "competitive",
    Verdict.HIGH_PRICES_ONLY: "high prices only",
    Verdict.COLLUSION: "collusion",
    Verdict.COLLUSIVE_EQUILIBRIUM: "a collusive equilibrium",
}
_CONTROLS = {
    "no memory": "with no memory",
    "no patience": "with no patience",
    "re-paired, frozen": "for frozen policies that were trained apart",
    "re-paired, still learning": "for firms trained apart that go on learning",
}


def counts(verdicts: xr.DataArray) -> dict[Verdict, int]:
    return {verdict: int((verdicts.values == verdict).sum()) for verdict in Verdict}


def mean(data: xr.DataArray) -> float:
    """The mean of whatever is known; NaN if nothing is."""
    known = data.values[np.isfinite(data.values)]
    return float(known.mean()) if known.size else np.nan


def sentences(facts: Facts) -> Iterator[str]:
    audit = facts["audit"]
    told = [
        f"{GRADE_LABELS[verdict]} in {n:,}" for verdict, n in counts(audit["verdict"]).items() if n
    ]
    alike, mixed = _FINDINGS[overall(audit["verdict"].values)]
    if len(told) > 1:
        yield f"{mixed}: the outcome is {listing(told[::-1])}."
    else:
        yield (
            alike + (f" in all {audit.sizes['run']:,} runs" if audit.sizes["run"] > 1 else "") + "."
        )
    yield from below_nash(facts)
    is_high, is_tempting = (
        audit["verdict"] != Verdict.COMPETITIVE,
        (audit["temptation"] > 0).any("player"),
    )
    if held := int((is_high & ~is_tempting).sum()):
        yield f"In {count(held, 'run')}, the market's own rules leave nothing to gain by deviating."
    if (is_high & is_tempting).any():
        yield from _deviations(audit)
        yield from _tests(audit)
    if audit.attrs.get("hides_state") and is_high.any():
        yield (
            "A deviating firm is taken to know the whole state, which is more than these firms see."
        )
    if audit.attrs["states_matter"]:
        yield "Payoffs differ by state here, and a reaction to that is not counted as punishment."
    if "controls" in facts:
        gains = {
            name: mean(facts["controls"]["profit_gain"].sel(control=name))
            for name in facts["controls"]["control"].values[1:]
        }
        told = [f"{gain:z.0%} {_CONTROLS[name]}" for name, gain in gains.items()]
        yield (
            f"In the controls, the mean profit gain is {listing(told)}."
            if told
            else "No control applies."
        )


def _deviations(audit: xr.Dataset) -> Iterator[str]:
    tempting, level = audit.isel(deviation=0), audit.attrs["level"]
    shares = [mean(tempting[name]) for name in ("punished", "unprofitable", "forgiven")]
    yield (
        "A one-period deviation to the static best response is punished in {:.0%} of cases, "
        "unprofitable in {:.0%} and forgiven in {:.0%}."
    ).format(*shares)
    reaction, placebo = (mean(audit["reaction"].isel(deviation=k)) for k in (0, 2))
    if np.isfinite(reaction + placebo):
        yield (
            f"In the next period the rivals' {level} changes by {reaction:+z.1%}; after a move "
            f"away from competition, the placebo, it changes by {placebo:+z.1%}."
        )


def _tests(audit: xr.Dataset) -> Iterator[str]:
    passing, responding = (
        audit[name].all("player").sum().item() for name in ("one_period_test", "is_best_response")
    )
    lost = mean(audit["value_lost"])
    share = f"{lost:.1%}" if lost >= 5e-4 else "under 0.1%"
    loss = f", and on average a firm forgoes {share} of its value" if lost > 0 else ""
    yield (
        f"The test that no one-period deviation pays is passed in {count(passing, 'run')}. The "
        f"policies are best responses to each other on the path in {responding:,}{loss}."
    )
