"""Results as the JSON object of `--json`. A number that is missing or not finite is null."""

from typing import Any

import numpy as np
import xarray as xr

from restpoint.reporting.answer import answer
from restpoint.reporting.facts import MATCHED, Facts
from restpoint.reporting.finite.facts import FiniteFacts

_LARGEST_POLICY = 2000  # numbers; a run's larger policy is only in the saved results
_RENAMED = {"value": "values", "estimate": "estimates"}
_WORTH = ("policy", "value", "exploitability", "stationary", "mean_payoff", "profit_gain")
_POINT = (
    "stability",
    *_WORTH,
    "symmetric",
    "on_bound",
    "static_nash",
    "equilibrium",
    "bias",
    "timescale",
)


def as_json(facts: Facts) -> dict[str, Any]:
    found: dict[str, Any] = {
        "title": facts.title,
        "answer": " ".join(answer(facts)),
        "players": facts.players,
        "states": facts.states,
    }
    if isinstance(facts, FiniteFacts):
        found["actions"] = facts.actions
    if "rest_points" in facts:
        searched = [name for name in ("rest_points", "equilibria") if name in facts]
        found |= {name: _points(facts, name) for name in searched}
        found["search"] = {name: facts[name].attrs["search"] for name in searched}
        found["assumptions"] = _rows(
            facts, facts["assumptions"], "assumption", "holds", "source", "detail"
        )
        if reason := facts["rest_points"].attrs.get("reason"):
            found["reason"] = reason
    if "rates" in facts:
        names = (
            "decay_rate",
            "steps_too_small",
            "still_repels",
            "covariance",
            "asymptotic_covariance",
        )
        found["rates"] = _rows(
            facts, facts["rates"].rename(point="rest_point"), "rest_point", *names
        )
    if "minimax" in facts:
        found["minimax_values"] = _plain(facts["minimax"]["value"])
    if "market" in facts:
        found["benchmarks"] = _rows(facts, facts["market"], "benchmark", "policy", "mean_payoff")
    if "runs" in facts:
        runs = facts.matched_runs()
        if runs["policy"][0].size > _LARGEST_POLICY:
            runs = runs.drop_vars("policy")
        found["runs"] = _rows(facts, runs, "status", "periods", *_WORTH, "estimate", *MATCHED)
        found["summary"] = {
            name: {"mean": _plain(mean), "standard_error": _plain(error)}
            for name, mean, error in facts.summary.itertuples()
        }
        found["seconds"] = float(runs.attrs["seconds"])
    if "match" in facts:
        shares = facts["match"].drop_dims("run").rename(outcome="rest_point")
        found["match"] = _rows(facts, shares, "rest_point", *map(str, shares.data_vars))
    return found


def _points(facts: Facts, name: str) -> list[dict[str, Any]]:
    rows = _rows(facts, facts[name], *_POINT)
    for row, point in zip(rows, facts.points(name), strict=True):
        pairs = np.column_stack([point["eigenvalue_real"], point["eigenvalue_imaginary"]])
        row["eigenvalues"] = pairs[np.isfinite(pairs[:, 0])].tolist() or None
        members = facts.members(point)
        ends = {"lowest": members.min(axis=0), "highest": members.max(axis=0)}
        extent = {name: facts.plain_policy(end.tolist()) for name, end in ends.items()}
        row["continuum"] = extent if point["continuum"] else None
    return rows


def _rows(facts: Facts, dataset: xr.Dataset, *names: str) -> list[dict[str, Any]]:
    """An object for each entry along the first axis of those variables that the dataset has."""
    columns = {
        _RENAMED.get(n, n): _plain(dataset[n].values) for n in names if n in dataset.variables
    }
    if "policy" in columns:
        columns["policy"] = [*map(facts.plain_policy, columns["policy"])]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _plain(values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        array = np.where(np.isfinite(array), array.astype(object), None)  # type: ignore[call-overload]
    return array.tolist()
