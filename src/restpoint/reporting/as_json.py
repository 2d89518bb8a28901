"""Results as the JSON object of `--json`. A number that is missing or not finite is null."""

from typing import Any

import numpy as np
import xarray as xr

from restpoint.reporting.answer import answer
from restpoint.reporting.facts import Facts

_RENAMED = {"value": "values"}
_WORTH = ("policy", "value", "exploitability", "stationary", "mean_payoff", "profit_gain")
_POINT = ("stability", *_WORTH, "symmetric", "on_bound", "static_nash", "equilibrium", "bias")


def as_json(facts: Facts) -> dict[str, Any]:
    found: dict[str, Any] = {
        "title": facts.title,
        "answer": " ".join(answer(facts)),
        "players": facts.players,
        "states": facts.states,
    }
    if "rest_points" in facts:
        found |= {name: _points(facts, name) for name in ("rest_points", "equilibria")}
        found["search"] = {
            name: facts[name].attrs["search"] for name in ("rest_points", "equilibria")
        }
        found["assumptions"] = _rows(
            facts["assumptions"], "assumption", "holds", "source", "detail"
        )
        if reason := facts["rest_points"].attrs.get("reason"):
            found["reason"] = reason
    if "market" in facts:
        found["benchmarks"] = _rows(facts["market"], "benchmark", "policy", "mean_payoff")
    if "runs" in facts:
        runs = facts.matched_runs()
        found["runs"] = _rows(runs, "status", "periods", *_WORTH, "rest_point", "distance")
        found["summary"] = {
            name: {"mean": _plain(mean), "standard_error": _plain(error)}
            for name, mean, error in facts.summary.itertuples()
        }
        found["seconds"] = float(runs.attrs["seconds"])
    if "match" in facts:
        shares = facts["match"].drop_dims("run").rename(outcome="rest_point")
        found["match"] = _rows(shares, "rest_point", *map(str, shares.data_vars))
    return found


def _points(facts: Facts, name: str) -> list[dict[str, Any]]:
    rows = _rows(facts[name], *_POINT)
    for row, point in zip(rows, facts.points(name), strict=True):
        pairs = np.column_stack([point["eigenvalue_real"], point["eigenvalue_imaginary"]])
        row["eigenvalues"] = pairs[np.isfinite(pairs[:, 0])].tolist() or None
        members = facts.members(point)
        extent = {"lowest": members.min(axis=0).tolist(), "highest": members.max(axis=0).tolist()}
        row["continuum"] = extent if point["continuum"] else None
    return rows


def _rows(dataset: xr.Dataset, *names: str) -> list[dict[str, Any]]:
    """An object for each entry along the first axis of those variables that the dataset has."""
    columns = {
        _RENAMED.get(n, n): _plain(dataset[n].values) for n in names if n in dataset.variables
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _plain(values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        array = np.where(np.isfinite(array), array.astype(object), None)  # type: ignore[call-overload]
    return array.tolist()
