"""A screen in the JSON object of `--json`."""

from typing import Any

import pandas as pd
import xarray as xr

from restpoint.logs.labels import saved_labels
from restpoint.results.facts import Facts
from restpoint.results.plain import plain, rows
from restpoint.verbs.screen.report.reasons import FLAGS


def by_product(series: xr.Dataset) -> pd.DataFrame:
    """Each product's number of series, all their rises and falls together, and their flags."""
    frame = series[["rises", "falls", "mean_rise", "mean_fall", *FLAGS]].to_dataframe()
    frame = frame.assign(
        series=1,
        mean_rise=frame["mean_rise"] * frame["rises"],
        mean_fall=frame["mean_fall"] * frame["falls"],
    )
    sums = frame.groupby("product").sum(numeric_only=True)
    return sums.assign(
        mean_rise=sums["mean_rise"] / sums["rises"], mean_fall=sums["mean_fall"] / sums["falls"]
    )


def screen_json(facts: Facts, _: dict[str, Any]) -> dict[str, Any]:
    def listed(dataset: xr.Dataset) -> list[dict[str, Any]]:
        return rows(facts, dataset, *map(str, (*dataset.coords, *dataset)))

    series, marked = listed(facts["series"]), facts["stretches"]
    for entry in series:
        entry["stretches"] = []
    ends = (saved_labels(marked[key].values) for key in ("start", "end"))
    for number, screen, start, end in zip(
        plain(marked["of_series"]), plain(marked["screen"]), *ends, strict=True
    ):
        series[number - 1]["stretches"].append({"screen": screen, "start": start, "end": end})
    return {
        "period": facts["series"].attrs["period"],
        "series": series,
        "groups": listed(facts["groups"]),
        "products": listed(by_product(facts["series"]).to_xarray()),
    }
