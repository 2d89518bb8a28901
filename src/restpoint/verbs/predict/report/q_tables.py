"""The tables of epsilon-greedy Q-learners' rest points and attractors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.table import Table, some_of
from restpoint.results.wording import count, figure, percent
from restpoint.verbs.predict.report.tables import policy_text

_MOST_ROWS, _MOST_NAMES, _MOST_STATES = 12, 4, 4
_BAND = 0.1  # of profit gain
_GAINS = (
    "Profit gain is of the greedy policies, from the states that exploring play is in. Earned "
    "gain counts the exploration too."
)


def tables(facts: Facts) -> Iterator[Table]:
    points = facts["rest_points"]
    if "attractors" in facts:
        yield _attractors(facts)
    if points.sizes["point"] <= _MOST_ROWS:
        shown = np.arange(points.sizes["point"])
    else:
        yield _groups(points)
        is_stable = points["stability"].values == "stable"
        shown = np.flatnonzero(
            is_stable & ((points["name"].values != "") | (is_stable.sum() <= _MOST_ROWS))
        )[:_MOST_ROWS]
    rows = [
        {"#": str(k + 1), **_row(facts, point), "stability": point["stability"].item()}
        for k, point in ((k, points.isel(point=k)) for k in shown)
    ]
    notes = [
        some_of(len(rows), points.sizes["point"]),
        points.attrs["search"],
        _GAINS * ("profit_gain" in points),
    ]
    yield Table(
        "rest_points", "Rest points of the learners' ODE", rows, " ".join(filter(None, notes))
    )


def _row(facts: Facts, entry: xr.Dataset) -> dict[str, str]:
    name, kind = entry["name"].item(), entry["kind"].item()
    lines = [name] if name and kind == "strict" else [name, _shares(facts, entry)]
    row = {"kind": kind, "greedy policy": "\n".join(filter(None, lines))}
    if "profit_gain" not in entry:
        return row | {"mean payoffs": ", ".join(map(figure, entry["mean_payoff"].values))}
    return row | {
        name.replace("_", " "): percent(entry[name].item())
        for name in ("profit_gain", "earned_gain")
    }


def _shares(facts: Any, entry: xr.Dataset) -> str:
    """A policy, in as few lines as its form allows."""
    policy = entry["policy"].values
    if policy.shape[1] == 1 or entry["kind"] == "strict":
        return policy_text(facts, entry)
    if policy.shape[2] > 2 or policy.shape[1] > _MOST_STATES:
        return f"switches in {count(int((policy.max(axis=2) < 1).any(axis=0).sum()), 'state')}"
    first = (facts.label(own[0], 0) for own in facts.actions)
    by_player = zip(facts.players, first, policy[..., 0], strict=True)
    return "\n".join(
        f"{who}, {action} by state:\n    {', '.join(f'{share:.2f}' for share in own)}"
        for who, action, own in by_player
    )


def _attractors(facts: Facts) -> Table:
    ends, rows = facts["attractors"], []
    for number in ends["attractor"].values[:_MOST_ROWS]:
        end = ends.sel(attractor=number)
        row = {"#": str(number), "rest point": str(end["rest_point"].item() or "-")} | _row(
            facts, end
        )
        if end["kind"] == "unresolved":
            row |= dict.fromkeys([*row][3:], "-")
        rows.append(
            row
            | {
                "from own Q": f"{end['own_share'].item():.0%}",
                "from any Q": f"{end['share'].item():.0%}",
            }
        )
    note = (
        f"The last columns are shares of {ends.attrs['own_starts']} paths from beside the "
        "learners' "
        f"own first Q, and of {ends.attrs['starts']} from uniformly drawn Q."
    )
    if np.isfinite(step := np.fmax.reduce(ends["step"].values)):
        note += (
            " Numbers in a sliding policy are shares of time, simulated with a step of "
            f"{figure(step)}."
        )
    return Table(
        "attractors",
        "Where paths of the ODE end, and their time averages",
        rows,
        f"{note} {some_of(len(rows), ends.sizes['attractor'])}".strip(),
    )


def _groups(points: xr.Dataset) -> Table:
    """Strict points are grouped by their outcome, and sliding ones by their verdict."""
    is_market = "profit_gain" in points
    outcomes = (
        points["profit_gain"].values if is_market else points["mean_payoff"].values.mean(axis=1)
    )
    width = _BAND if is_market else (np.ptp(outcomes) or 1.0) * _BAND
    kinds, verdicts = points["kind"].values, points["stability"].values
    bands = np.where(kinds == "strict", np.rint(outcomes / width), 0)
    rows = []
    for kind, verdict, band in sorted(
        {*zip(kinds.tolist(), verdicts.tolist(), bands.tolist(), strict=True)},
        key=lambda key: (key[0] != "strict", key[1], -key[2]),
    ):
        members = (kinds == kind) & (verdicts == verdict) & (bands == band)
        ends = outcomes[members].min(), outcomes[members].max()
        names = [*dict.fromkeys(filter(None, points["name"].values[members].tolist()))][
            :_MOST_NAMES
        ]
        rows.append(
            {
                "kind": kind,
                "stability": verdict,
                "profit gain" if is_market else "mean payoff": " to ".join(
                    dict.fromkeys(f"{end:z.0%}" if is_market else figure(end, 3) for end in ends)
                ),
                "points": f"{members.sum():,}",
                "among them": "\n".join(names if kind == "strict" else ()),
            }
        )
    return Table("outcomes", "Rest points by outcome", rows)
