"""Results as tidy tables: a row for each entry of a policy, each firm of a run, or each cell."""

import pandas as pd
import xarray as xr

from restpoint.results.facts import Facts
from restpoint.results.policies import policy_table
from restpoint.results.sections import stored_datasets

# The name by which other tables refer to the entries along a table's first axis.
_KEYS = {
    "rest_points": "rest_point",
    "sensitivities": "rest_point",
    "match": "rest_point",
    "equilibria": "equilibrium",
}
_WIDEST = (
    "rests",
    "share",
    "policy_slope",
    "policy",
    "punished",
    "stable",
    "profit_gain",
    "mean_action",
)


def names(facts: Facts) -> list[str]:
    ranks = {name: own.table_rank for name, own in stored_datasets().items() if own.table_rank}
    listed = [name for name in sorted(ranks, key=ranks.__getitem__) if name in facts]
    if "runs" not in facts:
        return listed
    unlisted = (
        () if facts.has_paths or "rest_points" not in facts or facts.points() else ("rest_points",)
    )
    return [name for name in (*listed, "summary", "policies") if name not in unlisted]


def table(facts: Facts, name: str) -> pd.DataFrame:
    if name == "sweep":
        return tidy_cells(facts[name])
    if name == "policies":
        return policy_table(facts["runs"])
    if name == "summary":
        return facts.summary.rename_axis("statistic").reset_index()
    whole = facts.matched_runs() if name == "runs" else facts[name]
    if name == "runs" and "audit" in facts:
        whole = whole.assign(
            verdict=facts["audit"]["verdict"].reindex(run=whole.run, fill_value="")
        )
    order = _axes(facts, name, whole)
    dataset = whole.drop_dims([axis for axis in whole.dims if axis not in order])
    labels = [axis for axis in dataset.coords if axis not in (*order, "lower", "upper")]
    frame = dataset.to_dataframe(order)[[*sorted(map(str, labels)), *dataset]]
    frame = (frame[frame["action_name"] != ""] if "action_name" in frame else frame).reset_index()
    if name in _KEYS:
        frame.insert(0, _KEYS[name], frame[order[0]])
    return frame


def _axes(facts: Facts, name: str, dataset: xr.Dataset) -> list[str]:
    if name == "runs" and not facts.has_paths:
        return ["run", "player"]
    if name == "market" and "product" in dataset.dims:
        return ["benchmark", "product"]
    if name in ("attractors", "decay"):
        return [*map(str, dataset["policy"].dims)]
    widest = next(key for key in (*_WIDEST, *dataset) if key in dataset)
    return [*map(str, dataset[widest].dims)]


def tidy_cells(sweep: xr.Dataset) -> pd.DataFrame:
    """A row for each cell of a sweep."""
    keys = sweep["fault"].dims
    return sweep.drop_dims({*sweep.dims} - {*keys}).to_dataframe(keys).reset_index()
