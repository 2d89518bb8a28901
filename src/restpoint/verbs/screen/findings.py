"""The datasets of `screen`: every screen's measures, its flags, and the order in which to look.

Each of the five screens is held to a false discovery rate of 1% over its tests, by Benjamini and
Hochberg's method. So a log with nothing in it gets any flag about one time in twenty, or less.
"""

import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import false_discovery_control

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.cores import Progress
from restpoint.logs.labels import as_saved, length_label
from restpoint.logs.log import PriceLog
from restpoint.verbs.screen.adoption import Adoption, adoption
from restpoint.verbs.screen.cycles import Cycles, cycles
from restpoint.verbs.screen.leading import Leading, leading
from restpoint.verbs.screen.panel import Panel
from restpoint.verbs.screen.reactions import reactions
from restpoint.verbs.screen.regimes import high_regime
from restpoint.verbs.screen.variance import Variance, variance

RATE = 0.01
MIRROR_RATE = 0.05
DRAWN = 6
_MOST_POINTS = 1500  # that are drawn of one series


def screened(log: PriceLog, progress: Progress) -> dict[str, xr.Dataset]:
    panel, found = Panel(log), []
    for screen in (screens := (cycles, variance, adoption, leading, reactions)):
        found.append(screen(panel))
        progress(len(found) / (len(screens) + 1))
    cycle, stretch, adopted, led, reacted = cast(
        tuple[Cycles, Variance, Adoption, Leading, Any], found
    )
    tests: dict[str, Cycles | Variance | Adoption | Leading] = {
        "cycling": cycle,
        "regime_break": stretch,
        "adoption": adopted,
        "leadership": led,
    }
    q_values = {name: _q_values(own.p_values) for name, own in tests.items()}
    flags = {name: own <= RATE for name, own in q_values.items()}
    flags["cycling"] |= cycle.mirror_rate <= MIRROR_RATE
    table = {
        "prices": np.bincount(log.series, np.isfinite(log.prices)).astype(int),
        "rivals": panel.rival_counts,
    }
    for name, own in tests.items():
        table |= own.measures | {name: flags[name], f"{name}_q": q_values[name]}
    for name in [*adopted.measures, *(name for name in stretch.measures if "price" not in name)]:
        is_found = flags["adoption" if name in adopted.measures else "regime_break"]
        table[name] = np.where(is_found, table[name], np.nan)
    number = np.sum([*flags.values()], axis=0)
    surprise = sum(
        -np.log(np.nan_to_num(own.p_values, nan=1).clip(1e-300)) for own in tests.values()
    )
    order = np.lexsort((-panel.change_counts, -np.round(surprise, 6), -number))
    # A firm's second flagged series comes after every other firm's first.
    earlier = log.labels.iloc[order].groupby(["market", "firm"]).cumcount().to_numpy()
    order = order[np.lexsort((earlier, number[order] == 0))]
    table["rank"] = order.argsort() + 1

    is_marked = cycle.windows | ~cycle.windows.any(axis=1, keepdims=True)
    edges = panel.block_time(np.arange(panel.blocks + 1))
    after = np.arange(panel.blocks) >= adopted.block[:, None]
    stretches = [
        _stretches("cycling", is_marked & flags["cycling"][:, None], cycle.edges),
        _stretches("regime_break", stretch.marked & flags["regime_break"][:, None], edges),
        _stretches("adoption", after & flags["adoption"][:, None], edges),
    ]
    times = panel.calendar.time_of(np.arange(panel.calendar.count + 1))
    wants_regimes = ~flags["cycling"] & ((number > 0) | (panel.count <= DRAWN))
    for k in filter(wants_regimes.__getitem__, order[:DRAWN]):
        if (is_high := high_regime(panel.margins(k))) is not None:
            stretches.append(
                _stretches("high_regime", is_high[None], times).assign(of_series=k + 1)
            )
    about = {
        "period": length_label(panel.calendar.length, log.are_dates),
        "has_costs": int(log.costs is not None),
    }
    return {
        "log": log.dataset(),
        "series": _dataset("series", log.labels, table).assign_attrs(about),
        "groups": _groups(panel, reacted, number > 0),
        "stretches": _within_spans(panel, pd.concat(stretches)),
        "drawn": _drawn(panel, order[:DRAWN]),
    }


def _q_values(p_values: Array) -> Array:
    found, is_tested = p_values.copy(), np.isfinite(p_values)
    if is_tested.any():
        found[is_tested] = false_discovery_control(p_values[is_tested])
    return found


def _dataset(axis: str, labels: pd.DataFrame, table: Mapping[str, Any]) -> xr.Dataset:
    names = {name: (axis, own.to_numpy(dtype=str)) for name, own in labels.items()}
    variables = {name: (axis, own) for name, own in table.items()}
    return xr.Dataset(variables, {axis: np.arange(1, len(labels) + 1), **names})


def _groups(panel: Panel, reacted: Mapping[str, Array], is_flagged: Mask) -> xr.Dataset:
    firsts, q_values = np.unique(panel.groups, return_index=True)[1], _q_values(reacted["p_value"])
    table = {
        "firms": np.bincount(panel.groups),
        "owners": np.bincount(panel.groups[np.unique(panel.owners, return_index=True)[1]]),
        "flagged_firms": np.bincount(panel.groups, is_flagged).astype(int),
        "own_reaction": reacted["own"],
        "rival_reaction": reacted["rival"],
        "standard_error": reacted["standard_error"],
        "reacting": q_values <= RATE,
        "reacting_q": q_values,
    }
    return _dataset("group", panel.log.labels.loc[firsts, ["product", "market"]], table)


def _stretches(name: str, marked: Mask, edges: Array) -> pd.DataFrame:
    """A row for each unbroken stretch of the marks [series, part], whose parts have these edges."""
    series, places = np.nonzero(np.diff(marked, axis=1, prepend=False, append=False))
    ends = {"start": edges[places[::2]], "end": edges[places[1::2]]}
    return pd.DataFrame({"of_series": series[::2] + 1, "screen": name, **ends})


def _within_spans(panel: Panel, frame: pd.DataFrame) -> xr.Dataset:
    """A stretch holds its start and not its end, so the last ends just after the log does."""
    frame = frame.sort_values(["of_series", "start"], kind="stable")
    firsts, lasts = (own[frame["of_series"].to_numpy() - 1] for own in panel.spans)
    log, calendar = panel.log, panel.calendar
    lasts = panel.spans[1].max() if log.lists_changes else lasts
    ends = np.where(frame["end"] >= calendar.times[-1], np.inf, frame["end"])
    starts, ends = np.maximum(frame["start"], firsts), np.minimum(ends, lasts + calendar.length)
    kept = (starts < ends).to_numpy()
    table = {
        "of_series": frame["of_series"].to_numpy()[kept],
        "screen": frame["screen"].to_numpy(dtype=str)[kept],
        "start": as_saved(starts.to_numpy()[kept], log.are_dates),
        "end": as_saved(ends[kept], log.are_dates),
    }
    return _dataset("stretch", pd.DataFrame(index=range(kept.sum())), table)


def _drawn(panel: Panel, chosen: Indexes) -> xr.Dataset:
    """The prices of the first series. Of a long one, each point has the range of several prices."""
    log, parts = panel.log, []
    for k in chosen:
        own = slice(*np.searchsorted(log.series, [k, k + 1]))
        rows = pd.DataFrame({"time": log.times[own], "price": log.prices[own]})
        if log.lists_changes:
            rows.loc[len(rows)] = panel.spans[1].max(), rows["price"].iloc[-1]
        points = rows.groupby(rows.index // math.ceil(len(rows) / _MOST_POINTS))
        prices = points["price"].agg(price="mean", lowest="min", highest="max")
        parts.append(prices.assign(time=points["time"].first()).rename_axis("step").to_xarray())
    drawn = xr.concat(parts, pd.Index(chosen + 1, name="of_series"), join="outer")
    return drawn.assign(time=(drawn["time"].dims, as_saved(drawn["time"].values, log.are_dates)))
