"""Results as the JSON object of `--json`. A number that is missing or not finite is null."""

from typing import Any

import numpy as np

from restpoint.reporting.answer import answer
from restpoint.reporting.facts import MATCHED, OUTCOMES, RANKS, Facts
from restpoint.reporting.finite.facts import FiniteFacts
from restpoint.reporting.plain import plain, rows
from restpoint.reporting.statics.as_json import statics_json

_LARGEST_POLICY = 2000  # numbers; a run's larger policy is only in the saved results
_WORTH = ("policy", "value", "exploitability", "stationary", *OUTCOMES)
_POINT = (
    "stability",
    *_WORTH,
    "symmetric",
    "on_bound",
    "static_nash",
    "equilibrium",
    "bias",
    "timescale",
    *RANKS,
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
        found["assumptions"] = rows(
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
        found["rates"] = rows(
            facts, facts["rates"].rename(point="rest_point"), "rest_point", *names
        )
    if "minimax" in facts:
        found["minimax_values"] = plain(facts["minimax"]["value"])
    if "market" in facts:
        found["benchmarks"] = rows(facts, facts["market"], "benchmark", "policy", "mean_payoff")
    if "runs" in facts:
        runs = facts.matched_runs()
        if runs["policy"][0].size > _LARGEST_POLICY:
            runs = runs.drop_vars("policy")
        found["runs"] = rows(facts, runs, "status", "periods", *_WORTH, "estimate", *MATCHED)
        found["summary"] = {
            name: {"mean": plain(mean), "standard_error": plain(error)}
            for name, mean, error in facts.summary.itertuples()
        }
        found["seconds"] = float(runs.attrs["seconds"])
    if "match" in facts:
        shares = facts["match"].drop_dims("run").rename(outcome="rest_point")
        found["match"] = rows(facts, shares, "rest_point", *map(str, shares.data_vars))
    return found | statics_json(facts)


def _points(facts: Facts, name: str) -> list[dict[str, Any]]:
    found = rows(facts, facts[name], *_POINT)
    for row, point in zip(found, facts.points(name), strict=True):
        pairs = np.column_stack([point["eigenvalue_real"], point["eigenvalue_imaginary"]])
        row["eigenvalues"] = pairs[np.isfinite(pairs[:, 0])].tolist() or None
        members = facts.members(point)
        ends = {"lowest": members.min(axis=0), "highest": members.max(axis=0)}
        extent = {name: facts.plain_policy(end.tolist()) for name, end in ends.items()}
        row["continuum"] = extent if point["continuum"] else None
    return found
