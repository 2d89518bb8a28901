"""A prediction, and a market's benchmarks, in the JSON object of `--json`."""

from typing import Any

import numpy as np
import xarray as xr

from restpoint.games.continuous.model import MEASURES
from restpoint.results.facts import OUTCOMES, RANKS, Facts
from restpoint.results.plain import pairs, plain, rows

WORTH = ("policy", "value", "exploitability", "stationary", *OUTCOMES)
_RATES = ("decay_rate", "steps_too_small", "still_repels", "covariance", "asymptotic_covariance")
_POINT = (
    "kind",
    "name",
    "q",
    "together",
    "margin",
    "stability",
    *WORTH,
    "symmetric",
    "on_bound",
    "static_nash",
    "equilibrium",
    "bias",
    "unbiased_gain",
    "gain_in_narrower_bounds",
    "timescale",
    *RANKS,
)


def prediction(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    searched = [name for name in ("rest_points", "equilibria") if name in facts]
    found: dict[str, Any] = {name: _points(facts, name) for name in searched}
    found["search"] = {name: facts[name].attrs["search"] for name in searched}
    found["search"]["complete"] = facts.search_is_complete
    checks = facts["assumptions"]
    found["assumptions"] = rows(facts, checks, "assumption", "holds", "source", "detail")
    if reason := facts["rest_points"].attrs.get("reason"):
        found["reason"] = reason
    if "rates" in facts:
        rates = facts["rates"].rename(point="rest_point")
        found["rates"] = rows(facts, rates, "rest_point", *_RATES)
    if "minimax" in facts:
        found["minimax_values"] = plain(facts["minimax"]["value"])
    if "attractors" in facts:
        names = "attractor", "rest_point", "share", "own_share", "step"
        found["attractors"] = rows(facts, facts["attractors"], *names, *_POINT)
    if "decay" in facts:
        ends = "from_period", "until_period", "from_exploration", "until_exploration"
        found["decay"] = rows(facts, facts["decay"], *ends, *_POINT)
    if "cooling" in facts:
        found["cooling"] = rows(facts, facts["cooling"], "period", "temperature", *_POINT)
    if "cycles" in facts:
        found["cycles"] = cycle_rows(facts, facts["cycles"])
    return found


def benchmarks(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    market = facts["market"]
    both = rows(facts, market, "benchmark", "policy", "mean_payoff", "mean_action", *MEASURES)
    both[0]["substitute"] = market.attrs.get("substitute") or None
    for name in ("product_price", "product_share") if "product" in market.dims else ():
        for row, values in zip(both, plain(market[name]), strict=True):
            row[name] = dict(zip(plain(market["product"]), values, strict=True))
    return {"benchmarks": both}


def _points(facts: Facts, name: str) -> list[dict[str, Any]]:
    found = rows(facts, facts[name], *_POINT)
    if not facts.has_field:
        return [row | {"eigenvalues": None, "continuum": None} for row in found]
    for row, point in zip(found, facts.points(name), strict=True):
        row["eigenvalues"] = pairs(point, "eigenvalue")
        members = facts.members(point)
        ends = {"lowest": members.min(axis=0), "highest": members.max(axis=0)}
        extent = {name: facts.plain_policy(end.tolist()) for name, end in ends.items()}
        row["continuum"] = extent if point["continuum"] else None
    return found


def cycle_rows(facts: Facts, cycles: xr.Dataset) -> list[dict[str, Any]]:
    found = rows(facts, cycles, "parameter", "period", "stability")
    for k, row in enumerate(found):
        cycle = cycles.isel(cycle=k)
        row["multipliers"] = pairs(cycle, "multiplier")
        row["lowest"], row["highest"] = (
            facts.plain_policy(plain(end(cycle["policy"].values, axis=0)))
            for end in (np.min, np.max)
        )
    return found
