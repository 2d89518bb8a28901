"""A screen in plain sentences."""

from collections.abc import Iterator

import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.wording import listing
from restpoint.verbs.screen.report.reasons import name_of, ranked, reasons, regime_sentence

_FLAGGED = {
    "cycling": "price cycles",
    "regime_break": "a stretch of higher or steadier prices",
    "adoption": "signs that an algorithm was adopted",
    "leadership": "leading or following rivals",
}


def sentences(facts: Facts) -> Iterator[str]:
    series, groups = facts["series"], facts["groups"]
    total, flagged = series.sizes["series"], int(groups["flagged_firms"].sum())
    (first,) = ranked(facts, 1)
    if flagged:
        told = [
            f"{n:,} for {what}" for name, what in _FLAGGED.items() if (n := int(series[name].sum()))
        ]
        if total > 1:
            yield (
                f"Of {total:,} price series, {flagged:,} deserve{'s' * (flagged == 1)} a closer "
                f"look: {listing(told)}."
            )
        lead = (
            f"Look first at {name_of(first)}" if total > 1 else "The prices deserve a closer look"
        )
        yield f"{lead} ({'; '.join(reasons(facts, first))})."
    else:
        yield (
            f"None of the {total:,} price series is flagged."
            if total > 1
            else "The prices are not flagged."
        )
    if (flagged or total == 1) and (regimes := regime_sentence(facts, first)):
        yield regimes
    if reacting := int(groups["reacting"].sum()):
        tested = int(groups["reacting_q"].count())
        where = f" in {reacting:,} of the {tested:,} groups that could be tested" * (tested > 1)
        yield f"Prices follow rivals' last prices{where}."
    yield from _cycling_products(series)


def _cycling_products(series: xr.Dataset) -> Iterator[str]:
    shares = series["cycling"].to_series().groupby(series["product"].values).agg(["mean", "size"])
    shares = shares[shares["size"] >= 20]["mean"].sort_values(kind="stable")
    if len(shares) > 1 and shares.iloc[-1] > shares.iloc[0]:
        yield (
            f"Cycles are commonest in {shares.index[-1]} ({shares.iloc[-1]:.0%} of its series), "
            f"and rarest in {shares.index[0]} ({shares.iloc[0]:.0%})."
        )


def limits(facts: Facts) -> Iterator[str]:
    series = facts["series"]
    yield (
        "A flag is no finding of collusion, and no flag is no proof of competition: the screen "
        "knows nothing of demand, and competing firms show these patterns too."
    )
    if (short := int(series["regime_break_q"].isnull().sum())) > series.sizes["series"] / 10:
        yield (
            f"Breaks and adoption were not tested in {short:,} series with too few periods or "
            "changes."
        )
    if not series.attrs["has_costs"]:
        yield "The log has no costs, so a common cost may be behind any flag."
    if not series["rivals"].any():
        yield "No series has a rival with another owner, so leaders and reactions were not tested."
    elif (series["owner"] == "").all():
        yield "The log names no owners, so every firm counts as a rival."
