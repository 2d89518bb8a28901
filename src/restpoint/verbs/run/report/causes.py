"""Why prices are high, and the remedy that fits: sentences, a table and JSON."""

from collections.abc import Iterator
from typing import Any

from restpoint.results.facts import Facts
from restpoint.results.plain import rows
from restpoint.results.table import Table, interval
from restpoint.results.wording import count, listing, percent

_REASONS = {
    "rules": "the market's rules leave nothing to gain by deviating",
    "punishment": "punishment holds them up",
    "commitment": "a rival's fixed rule makes deviating unprofitable",
    "coupling": "the learners' estimates are coupled",
    "stopped": "learning stopped too soon",
    "other": "the cause was not identified",
}
_REMEDIES = {
    "rules": "end the price matching, or lift the limit on prices",
    "punishment": (
        "limit what the algorithms remember of rivals' prices, or how much they value the future"
    ),
    "commitment": "slow down that rival's rule, or limit the prices that it sees",
    "coupling": (
        "tell the algorithms what every other action would have earned, so that they update all "
        "their estimates"
    ),
    "stopped": "make the algorithms explore for longer, or update all their estimates",
}


def _high(facts: Facts) -> dict[str, float]:
    """The share of runs with each cause of high prices, the commonest first."""
    shares = facts["causes"]["share"].to_series().reindex([*_REASONS], fill_value=0)
    return dict(shares[shares > 0].sort_values(ascending=False, kind="stable"))


def sentences(facts: Facts) -> Iterator[str]:
    causes, high = facts["causes"], _high(facts)
    if not high:
        return
    noun = "Prices" if getattr(facts, "noun", "") == "price" else "Profits"
    told = [f"{_REASONS[cause]} in {share:.0%}" for cause, share in high.items()]
    yield (
        f"{noun} are high in {sum(high.values()):.0%} of {count(causes.sizes['run'], 'run')}: "
        f"{listing(told)}."
    )
    if (main := next(iter(high))) in _REMEDIES:
        yield (
            f"The remedy that fits {'the commonest' if len(high) > 1 else 'that'} cause is to "
            f"{_REMEDIES[main]}. `remedies` tests such changes, which can backfire."
        )
    if causes.attrs["coupling_untested"] and "stopped" in high:
        yield (
            "The game is too large to test whether the runs that stopped too soon would have "
            "stayed coupled."
        )


def tables(facts: Facts) -> Iterator[Table]:
    causes, lines = facts["causes"], []
    for cause in _high(facts):
        own = causes.sel(outcome=cause)
        lines.append(
            {
                "cause": _REASONS[cause],
                "share of runs": percent(own["share"].item()),
                "95% interval": interval(own["share_low"].item(), own["share_high"].item()),
                "profit gain": percent(
                    causes["profit_gain"][causes["cause"] == cause].mean().item()
                ),
                "remedy that fits": _REMEDIES.get(cause, "-"),
            }
        )
    yield Table(
        "causes",
        "Why profits are high",
        lines,
        "The other runs are competitive." * bool(causes["count"][0]),
    )


def causes_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    shares = facts["causes"].drop_dims("run").rename(outcome="cause")
    found = rows(facts, shares, "cause", *map(str, shares.data_vars))
    return {"causes": [row | {"remedy": _REMEDIES.get(row["cause"])} for row in found]}
