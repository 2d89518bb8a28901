"""The bifurcation diagram: branches against the parameter, with events, cycles and runs."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from restpoint.core.arrays import Array
from restpoint.results.facts import Facts
from restpoint.results.style import FAINT, INK, PALETTE, Plan, new_figure, parameter_axis, short
from restpoint.verbs.predict.report.q_figures import draw_means
from restpoint.verbs.statics.report.stretches import Traced, plain_name
from restpoint.verbs.statics.report.trace_answer import EVENTS

Height = Callable[[xr.Dataset], Array | None]

_DASHES: dict[str, Any] = {"stable": "-", "unstable": (0, (4, 2.5))}
_NO_VERDICT = (0, (1, 1.8))
_SHAPES = {"fold": "o", "branch": "s", "hopf": "D", "boundary": "X"}
_RANKS: dict[str, dict[str, Any]] = {
    "best_learnable": {"marker": "o", "ms": 10, "mfc": "#f0e442", "mew": 0, "zorder": 1},
    "best": {"marker": "2", "ms": 9, "color": INK, "mew": 0.9},
    "most_collusive": {"marker": "1", "ms": 9, "color": INK, "mew": 0.9},
}
_RUNS: dict[str, Any] = {
    "marker": "o",
    "ms": 4,
    "color": INK,
    "alpha": 0.45,
    "mew": 0,
    "ls": "none",
}
_MOST_LABELLED = 8


def diagram_figure(facts: Facts) -> dict[str, Plan]:
    if not facts["branches"].sizes["row"]:
        return {}
    caption = "Rest points against the parameter, a colour to a branch. Mirror images may overlap."
    if np.isfinite(facts["branches"].attrs["own_value"]):
        caption += " The upright line is the study's own value."
    return {"diagram": Plan(partial(_diagram, facts), caption)}


def _diagram(facts: Facts) -> Figure:
    traced, panels = Traced(facts["branches"]), _panels(facts)
    figure = new_figure(9.6, 0.9 + 3.2 * (rows := math.ceil(len(panels) / 2)))
    keys: dict[str, Line2D] = {}
    for position, (label, height) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, min(2, len(panels)), position)
        keys |= _branches(axes, traced, height(traced.data), is_labelled=position == 1)
        keys |= _overlays(axes, facts, height)
        parameter_axis(axes.xaxis, short(traced.name, 48), traced.whole, traced.data.attrs)
        axes.set_ylabel(label)
        if label == "profit gain":
            axes.yaxis.set_major_formatter(PercentFormatter(1.0))
            keys |= _ranks(axes, traced.data) | _averages(axes, facts)
        if label.startswith("leading"):
            axes.axhline(0, color=FAINT, lw=0.8, zorder=0)
            _show_the_crossing(axes, traced.data["leading_real"].values)
        elif np.ptp(axes.get_ylim()) < 1e-4 * max(1.0, *np.abs(axes.get_ylim())):
            axes.set_ylim(np.mean(axes.get_ylim()) + np.array([-0.1, 0.1]))
    figure.legend([*keys.values()], [*keys], loc="outside lower center", ncols=5)
    return figure


def _panels(facts: Facts) -> dict[str, Height]:
    data = facts["branches"]
    policy = data["policy"].values
    spread = np.ptp(policy, axis=0)
    if "traced_cycles" in facts:
        spread = spread + np.ptp(facts["traced_cycles"]["policy"].values, axis=(0, 1))
    entry = tuple(map(int, np.unravel_index(spread.round(3).argmax(), spread.shape)))
    label = short(facts.entry_label(*entry), 48)
    place: Any = (..., *entry)
    panels: dict[str, Height] = {label: lambda rows: rows["policy"].values[place]}

    def variable(name: str) -> Height:
        return lambda rows: rows[name].values if name in rows else None

    if np.isfinite(data.get("leading_real", np.nan)).any():
        panels["leading eigenvalue, real part"] = variable("leading_real")
    if "profit_gain" in data:
        panels["profit gain"] = variable("profit_gain")
        if named := [name for name in ("price", "consumer_surplus") if name in data]:
            panels |= {
                name.replace("price", "mean price").replace("_", " "): variable(name)
                for name in named
            }
        if "mean_action" in data and len(panels) % 2:
            panels["mean action"] = lambda rows: rows["mean_action"].mean("player").values
    return panels


def _branches(axes: Axes, traced: Traced, heights: Any, is_labelled: bool) -> dict[str, Line2D]:
    keys, parameter = {}, traced.data["parameter"].values
    for stretch in traced.stretches:
        dashes = _DASHES.get(stretch.stability, _NO_VERDICT)
        colour = PALETTE[(stretch.branch - 1) % len(PALETTE)]
        axes.plot(parameter[stretch.rows], heights[stretch.rows], color=colour, ls=dashes, lw=1.8)
        name = stretch.stability if stretch.stability in _DASHES else "no verdict"
        keys[name] = Line2D([], [], color=INK, ls=dashes)
    for number in traced.data["number"].values[:_MOST_LABELLED] if is_labelled else ():
        rows = np.flatnonzero(traced.data["branch"].values == number)
        row, colour = rows[len(rows) * (1 + number % 4) // 12], PALETTE[(number - 1) % len(PALETTE)]
        place = parameter[row], heights[row]
        axes.annotate(
            str(number), place, (2, 4), textcoords="offset points", color=colour, weight="bold"
        )
    return keys


def _overlays(axes: Axes, facts: Facts, height: Height) -> dict[str, Line2D]:
    keys, events = {}, facts["events"]
    for kind, shape in _SHAPES.items():
        chosen = events.isel(event=events["kind"].values == kind)
        if chosen.sizes["event"] and (heights := height(chosen)) is not None:
            look: dict[str, Any] = {"mfc": "white", "mec": INK, "ms": 7, "zorder": 5}
            (keys[EVENTS[kind]],) = axes.plot(chosen["parameter"], heights, shape, **look)
    if "traced_cycles" in facts and (heights := height(facts["traced_cycles"])) is not None:
        for value, loop in zip(facts["traced_cycles"]["parameter"].values, heights, strict=True):
            ends = [loop.min(), loop.max()]
            (keys["range of a cycle"],) = axes.plot(
                [value] * 2, ends, "_-", color="#777777", lw=1.2
            )
    if "traced_runs" in facts and (heights := height(facts["traced_runs"])) is not None:
        (keys["simulated run"],) = axes.plot(facts["traced_runs"]["parameter"], heights, **_RUNS)
    return keys


def _ranks(axes: Axes, data: xr.Dataset) -> dict[str, Line2D]:
    """Marks the best rest points at every fourth station, and gives the legend's keys."""
    shown = np.isin(data["parameter"], np.unique(data["parameter"][data["station"]])[::4])
    keys = {}
    for name, look in _RANKS.items():
        if name in data and (rows := data[name].values & shown).any():
            places = data["parameter"][rows], data["profit_gain"][rows]
            (keys[name.replace("_", " ")],) = axes.plot(*places, ls="none", **look)
    return keys


def _averages(axes: Axes, facts: Facts) -> dict[str, Line2D]:
    """The profit gains of Q-learners' attractors and of their runs, where those are known."""
    data, keys = facts["branches"], {}
    if np.isfinite(data.get("attractor_gain", np.nan)).any():
        places = data["parameter"], data["attractor_gain"]
        (keys["time average about it"],) = axes.plot(*places, "*", color=INK, ms=7)
    if "simulated_trace" in facts and "profit_gain" in (runs := facts["simulated_trace"]):
        look: dict[str, Any] = _RUNS | {"ms": 7}
        (keys["mean of runs"],) = axes.plot(runs["parameter"], runs["profit_gain"], **look)
    return keys


def simulated_figure(facts: Facts) -> dict[str, Plan]:
    caption = "Simulated outcomes against the parameter, with bars of two standard errors each way."
    return (
        {}
        if "branches" in facts
        else {"diagram": Plan(partial(_simulated, facts["simulated_trace"]), caption)}
    )


def _simulated(data: xr.Dataset) -> Figure:
    figure, data = new_figure(4.8, 3.4), data.sortby("parameter")
    axes = figure.subplots()
    draw_means(axes, data["parameter"], data)
    parameter_axis(
        axes.xaxis, short(plain_name(data.attrs["parameter"]), 48), data.attrs["range"], data.attrs
    )
    return figure


def _show_the_crossing(axes: Axes, leading: Array) -> None:
    """Eigenvalues can be huge at one end, which would flatten the rest."""
    typical = 6 * np.nanmedian(np.abs(leading)) or 1.0
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, -typical), min(high, typical))
