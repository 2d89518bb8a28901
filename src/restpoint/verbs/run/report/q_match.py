"""Where the runs of Q-learners ended, in sentences, a table and JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.table import Table, some_of
from restpoint.results.wording import count, figure, listing, percent

_PLACES = {
    "strict": "at a strict rest point",
    "sliding": "about a sliding one",
    "smooth": "at a smooth rest point",
    "frozen": "frozen short of any rest point",
    "moving": "short of any rest point and still moving",
}
_MOST_ROWS = 12


def _counts(facts: Facts) -> dict[str, int]:
    return {kind: int((facts["match"]["kind"] == kind).sum()) for kind in _PLACES}


def sentences(facts: Facts) -> Iterator[str]:
    match, counts = facts["match"], _counts(facts)
    places = _PLACES | ({} if counts["strict"] else {"sliding": "about a sliding rest point"})
    if not (told := [f"{n:,} {places[kind]}" for kind, n in counts.items() if n]):
        return
    yield (
        f"Of {count(match.sizes['run'], 'simulated run')}, "
        f"{listing([told[0].replace(' ', ' ended ', 1), *told[1:]])}."
    )
    for kind in ("frozen", "strict") if counts["frozen"] else ():
        if counts[kind]:
            gap = _median_gap(match.isel(run=match["kind"].values == kind))
            share = gap / (match.attrs["payoff_range"] or np.nan)
            yield (
                f"In the median {kind} run, Q in the last state is up to {figure(gap, 2)} from its "
                f"own targets, which is {share:.0%} of the range of one period's payoffs."
            )


def _median_gap(runs: xr.Dataset, name: str = "target_gap") -> float:
    return float(runs[name].to_series().median())


def tables(facts: Facts) -> Iterator[Table]:
    match, names = facts["match"].drop_dims("outcome"), facts["rest_points"].get("name")
    kinds, numbers = match["kind"].values, match["rest_point"].values
    # Of many rest points, those without a name share a row.
    if len({*numbers}) > _MOST_ROWS // 2:
        is_named = np.zeros(numbers.max(), bool) if names is None else names.values != ""
        numbers = numbers * np.append(False, is_named)[numbers]
    groups = Counter(zip(kinds.tolist(), numbers.tolist(), strict=True))
    rows = []
    for (kind, number), size in groups.most_common(_MOST_ROWS):
        own = match.isel(run=(kinds == kind) & (numbers == number))
        name = names.values[number - 1] if number and names is not None else ""
        row = {
            "ended": kind or "broke off",
            "rest point": f"{number} {name}".strip()
            if number
            else "several"
            if own["rest_point"].any()
            else "-",
            "runs": f"{size:,}",
            "share": percent(size / len(kinds)),
        }
        if "earned_gain" in facts["runs"]:
            row["earned gain"] = percent(
                facts["runs"]["earned_gain"].sel(run=own["run"]).mean().item()
            )
        gaps = (figure(_median_gap(own, name), 2) for name in ("target_gap", "largest_target_gap"))
        rows.append(row | dict(zip(("gap in last state", "in any state"), gaps, strict=True)))
    note = (
        "A gap is the most by which an entry of Q differs from its own target, in the median run."
    )
    yield Table(
        "match", "Where the runs ended", rows, f"{note} {some_of(len(rows), len(groups))}".strip()
    )


def kinds_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    return {
        "endings": {kind: n / facts["match"].sizes["run"] for kind, n in _counts(facts).items()}
    }
