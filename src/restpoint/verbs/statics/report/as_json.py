"""Comparative statics in the JSON object of `--json`."""

from typing import Any

import xarray as xr

from restpoint.results.facts import OUTCOMES, RANKS, Facts
from restpoint.results.plain import plain, rows
from restpoint.verbs.predict.report.as_json import cycle_rows

_ROW = (
    "kind",
    "name",
    "q",
    "attractor_gain",
    "parameter",
    "policy",
    "stability",
    "leading_real",
    "leading_imaginary",
    "residual",
    "event",
)
_EVENT = ("kind", "name", "parameter", "policy", "cause", "multiplicity", "frequency", "timescale")
_LEVER = (
    "lever",
    "rank",
    "effect",
    "direction",
    "eigenvalue_slope",
    "eigenvalue_slope_up",
    "eigenvalue_slope_down",
    "margin_slope",
    "profit_gain_slope",
    "earned_gain_slope",
    "policy_slope",
)


def statics_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if "traced_cycles" in facts:
        found["traced_cycles"] = cycle_rows(facts, facts["traced_cycles"])
    if "basins" in facts:
        shares = "count", "share", "share_low", "share_high"
        found["basins"] = rows(facts, facts["basins"], "rest_point", "cycle", "attractor", *shares)
    if "sensitivities" in facts:
        found["sensitivities"] = [
            {
                "rest_point": number,
                "levers": _levers(facts, facts["sensitivities"].sel(point=number)),
            }
            for number in facts["sensitivities"]["point"].values.tolist()
        ]
    if "branches" in facts:
        found |= _trace(facts)
    if "traced_runs" in facts:
        names = "parameter", "policy", "branch", "stability", "distance", "profit_gain"
        found["traced_runs"] = rows(facts, facts["traced_runs"], *names)
    if "map" in facts:
        data = facts["map"]
        axes = {
            side: {"parameter": data[side].parameter, "values": plain(data[side])}
            for side in ("first", "second")
        }
        found["map"] = axes | {name: plain(variable) for name, variable in data.items()}
        if "rests" in data:
            found["map"]["rests"] = dict(
                zip(plain(data["name"]), plain(data["rests"]), strict=True)
            )
    for name in ("simulated_trace", "simulated_levers"):
        if name in facts:
            found[name] = rows(facts, facts[name], *map(str, facts[name].data_vars))
    return found


def _trace(facts: Facts) -> dict[str, Any]:
    data, events = facts["branches"], facts["events"]
    branches = [
        {
            "branch": number,
            "ends": data["ends"].sel(number=number).values.tolist(),
            "points": rows(
                facts,
                data.isel(row=data["branch"].values == number),
                *_ROW,
                *OUTCOMES,
                "static_nash",
                *RANKS,
            ),
        }
        for number in data["number"].values.tolist()
    ]
    on = [
        {"branches": events["number"].values[is_on].tolist()}
        for is_on in events["on_branch"].values
    ]
    return {
        "parameter": data.attrs["parameter"],
        "range": plain(data.attrs["range"]),
        "branches": branches,
        "events": [
            event | more for event, more in zip(rows(facts, events, *_EVENT), on, strict=True)
        ],
        "trace_in_doubt": bool(data.attrs["trace_in_doubt"]),
    }


def _levers(facts: Facts, data: xr.Dataset) -> list[dict[str, Any]]:
    ranked = data.sortby("rank")
    pushed = (
        ("breaks_at", "break_kind") if data["point"].item() == int(data.attrs["featured"]) else ()
    )
    found = rows(facts, ranked, *_LEVER, *pushed)
    for row, value in zip(found, plain(ranked["value"]), strict=True):
        row |= {"value": value, "policy_slope": facts.plain_policy(row["policy_slope"])}
    return found
