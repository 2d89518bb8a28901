"""Tables of text, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from restpoint.reporting.facts import Facts, count, figure


class Table(NamedTuple):
    name: str
    title: str
    rows: list[dict[str, str]]
    note: str = ""

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows).map(lambda cell: cell.replace("\n", "; "))


def tables(facts: Facts, brief: bool = True) -> list[Table]:
    """`brief` leaves out the benchmarks, and the assumptions that hold."""
    return [table for table in _tables(facts, brief) if table.rows]


def _tables(facts: Facts, brief: bool) -> Iterator[Table]:
    if "rest_points" in facts:
        ours = facts["rest_points"].attrs
        slow = " Eigenvalues are of the slowest timescale." if ours["timescales"] > 1 else ""
        rows = [_point_row(facts, point) for point in facts.points()]
        yield Table("rest_points", "Rest points of the learners' ODE", rows, ours["search"] + slow)
        if ours["biased"] or "reason" in ours:
            rows = [_point_row(facts, point) for point in facts.points("equilibria")]
            title = "Equilibria: rest points of exact best responses"
            note = facts["equilibria"].attrs["search"] * (not brief or "reason" in ours)
            yield Table("equilibria", title, rows, note)
    if "match" in facts:
        yield Table("match", "Where the runs ended", _match_rows(facts), "Intervals are Wilson's.")
    if "runs" in facts:
        rows = [
            {
                "statistic": name.replace("_", " ", 1),
                "mean": figure(mean),
                "standard error": figure(error, 2),
            }
            for name, mean, error in facts.summary.itertuples()
        ]
        runs = count((facts["runs"]["status"].values == "completed").sum(), "completed run")
        note = f"Long-run values of the final policies, without exploration, over {runs}."
        yield Table("summary", "Simulated outcomes", rows, note)
    if "market" in facts and not brief:
        rows = [
            {
                "benchmark": name,
                "policy": _policy(facts, it),
                "total payoff per period": figure(it["mean_payoff"].values.sum()),
            }
            for name in facts["market"]["benchmark"].values.tolist()
            for it in [facts["market"].sel(benchmark=name)]
        ]
        yield Table(
            "market", "Benchmarks for profit gain", rows, "Both lie within the action bounds."
        )
    if "assumptions" in facts:
        checks = facts["assumptions"].to_dataframe()[["source", "holds", "detail"]]
        rows = [
            {
                "assumption": f"{name}\n({source})",
                **({} if brief else {"holds": "yes" if holds else "no"}),
                "detail": detail,
            }
            for name, source, holds, detail in checks.itertuples()
            if not (brief and holds)
        ]
        yield Table("assumptions", "Assumptions that fail" if brief else "Assumptions", rows)


def _policy(facts: Facts, point: xr.Dataset) -> str:
    return "\n".join(f"{who}: {', '.join(what)}" for who, what in facts.policy_lines(point))


def _point_row(facts: Facts, point: xr.Dataset) -> dict[str, str]:
    real, imaginary = (point[f"eigenvalue_{part}"].values[0] for part in ("real", "imaginary"))
    pair = f" \N{PLUS-MINUS SIGN} {abs(imaginary):.3g}i" if abs(imaginary) > 1e-6 else ""
    marks = {"continuum": "continuum", "on_bound": "on a bound", "static_nash": "static Nash"}
    notes = [text for name, text in marks.items() if name in point and point[name]]
    row = {
        "#": str(point["point"].item()),
        "policy": _policy(facts, point),
        "stability": "\n".join([point["stability"].item(), *(f"({note})" for note in notes)]),
        "leading eigenvalue": figure(np.round(real, 6)) + pair,
        "exploitability": figure(point["exploitability"].item(), 3),
    }
    if "profit_gain" in point:
        row["profit gain"] = f"{point['profit_gain'].item():z.1%}"
    return row


def outcome_labels(facts: Facts) -> list[str]:
    """The name of each outcome of the match, from 0."""
    return ["none", *(f"{p['point'].item()} ({p['stability'].item()})" for p in facts.points())]


def _match_rows(facts: Facts) -> list[dict[str, str]]:
    shares = facts["match"][["count", "share", "share_low", "share_high"]].to_dataframe()
    rows = [
        {
            "rest point": label,
            "runs": f"{runs:,}",
            "share": f"{share:.1%}",
            "95% interval": f"{low:.1%} to {high:.1%}",
        }
        for label, (_, runs, share, low, high) in zip(
            outcome_labels(facts), shares.itertuples(), strict=True
        )
    ]
    return rows[1:] + rows[:1]
