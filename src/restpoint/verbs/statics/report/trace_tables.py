"""The tables of a trace: its branches, its events, and the runs along it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.table import Table, some_of
from restpoint.results.wording import figure, listing, percent
from restpoint.verbs.statics.report.stretches import Traced, numbered
from restpoint.verbs.statics.report.trace_answer import EVENTS, NEAR

_MOST_ROWS = 24
_CAUSES = {
    "bound": "an action meets a bound",
    "tie": "a response stops or starts being\nthe global best",
    "support": "an action enters or leaves play",
    "meeting": "two values of Q meet",
    "kink": "the field has a kink or a jump",
}


def branch_table(facts: Facts) -> Iterator[Table]:
    yield _branches(Traced(facts["branches"]))


def event_tables(facts: Facts) -> Iterator[Table]:
    yield _events(facts["events"], traced := Traced(facts["branches"]))
    if "traced_runs" in facts:
        yield _runs(facts["traced_runs"], traced)


def _branches(traced: Traced) -> Table:
    data, rows = traced.data, []
    for stretch in sorted(traced.stretches, key=lambda own: not traced.named(own))[:_MOST_ROWS]:
        stalled = "stalled" in data["ends"].values[stretch.branch - 1]
        row = {
            "branch": str(stretch.branch)
            + (" (static Nash)" if stretch.is_nash else "")
            + (" (stalled)" if stalled else ""),
            traced.name: " to ".join(traced.number(end, 6) for end in stretch.range),
            "verdict": stretch.stability,
        }
        if "kind" in data:
            row["rest point"] = traced.named(stretch) or data["kind"].values[stretch.rows][0]
        if "profit_gain" in data:
            row["profit gain"] = traced.gains([stretch]) or "-"
        if "consumer_surplus" in data:
            surplus = data["consumer_surplus"].values[stretch.rows]
            ends = dict.fromkeys(map(figure, (surplus.min(), surplus.max())))
            row["consumer surplus"] = " to ".join(ends)
        rows.append(row)
    note = f"Followed from full searches at {data.attrs['searches']} values. "
    if "residual" in data:
        worst = data["residual"].values.max(initial=0.0)
        note += f"The largest residual of the {data.sizes['row']:,} points is {worst:.0e}. "
    return Table(
        "branches",
        f"Rest points as {traced.name} moves",
        rows,
        (note + some_of(len(rows), len(traced.stretches))).strip(),
    )


def _events(events: xr.Dataset, traced: Traced) -> Table:
    """Mirror images share a row."""
    alike: dict[tuple[str, str, str], list[int]] = {}
    for number in events["event"].values:
        event = events.sel(event=number)
        key = (
            traced.number(event["parameter"].item(), 6),
            EVENTS[event["kind"].item()],
            _meaning(event),
        )
        alike.setdefault(key, []).extend(event["number"].values[event["on_branch"].values].tolist())
    rows = [
        {
            traced.name: value,
            "event": kind,
            "on": numbered("branch", "branches", on),
            "what happens": what,
        }
        for (value, kind, what), on in alike.items()
    ]
    return Table("events", "Events", rows[:_MOST_ROWS], some_of(_MOST_ROWS, len(rows)))


def _meaning(event: xr.Dataset) -> str:
    if cause := event["cause"].item():
        return _CAUSES[cause]
    if "multiplicity" not in event:
        return "two sliding points meet and vanish"
    times = event["multiplicity"].item()
    text = {
        "fold": "two rest points meet and vanish",
        "branch": "a real eigenvalue crosses zero",
        "hopf": f"a pair crosses at \N{PLUS-MINUS SIGN}{event['frequency'].item():.4g}i",
    }[event["kind"].item()]
    return (
        text
        + (f"\n({times} at once)" if times > 1 else "")
        + ("\n(in a fast ODE)" if event["timescale"].item() > 1 else "")
    )


def _runs(runs: xr.Dataset, traced: Traced) -> Table:
    rows = []
    for value, here in runs.groupby("parameter"):
        on = (here["branch"] * (here["distance"] <= NEAR)).values.tolist()
        ends = Counter(
            f"on branch {k} ({verdict})" if k else "on none"
            for k, verdict in zip(on, here["stability"].values.tolist(), strict=True)
        )
        told = [f"{number:,} {place}" for place, number in sorted(ends.items())]
        known = here.isel(run=np.isfinite(here["distance"].values))
        row = {traced.name: traced.number(value), "runs": listing(told)}
        row["median distance"] = figure(known["distance"].to_series().median(), 2)
        if "profit_gain" in here:
            row["mean profit gain"] = percent(known["profit_gain"].to_series().mean())
        rows.append(row)
    note = f"A run is on its nearest branch if within {NEAR:g} of it, as a share of each range."
    return Table("traced_runs", "Simulated runs along the trace", rows, note)
