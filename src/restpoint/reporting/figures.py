"""The figures of the report."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

from restpoint.core.arrays import Indexes
from restpoint.reporting.facts import Facts
from restpoint.reporting.style import FAINT, INK, marker, new_figure, outcome_colours, styled
from restpoint.reporting.tables import outcome_labels

_MOST_PATHS = 100
_MOST_DOTS = 2000
_MOST_PANELS = 12
_MOST_ROWS = 30


class Plan(NamedTuple):
    painter: Callable[[], Figure]
    caption: str

    def draw(self) -> Figure:
        with styled():
            return self.painter()


def available_figures(facts: Facts) -> dict[str, Plan]:
    plans = {}
    if "portrait" in facts:
        dots = " Dots are the runs' final policies." * ("runs" in facts)
        seen = ", seen in two of its coordinates" * (len(facts.players) * len(facts.states) > 2)
        whole = f"Paths of the limiting ODE{seen}, and its numbered rest points.{dots}"
        plans["portrait"] = Plan(partial(_portrait, facts, "whole"), whole)
        windows = np.ptp(facts["portrait"]["window"].values, axis=1)
        if (windows[1] < 0.6 * windows[0]).any():
            plans["close-up"] = Plan(partial(_portrait, facts, "close"), "The same, close up.")
    if "match" in facts:
        caption = "The share of runs that ended at each rest point, with 95% intervals."
        plans["shares"] = Plan(partial(_shares, facts), caption)
    if "runs" in facts:
        caption = "Policies over time" + _first(facts["runs"].sizes["run"], _MOST_PATHS, "runs")
        caption += _first(len(facts.players) * len(facts.states), _MOST_PANELS, "coordinates")
        rests = " Lines across mark rest points, solid if stable." * bool(facts.points())
        plans["paths"] = Plan(partial(_paths, facts), f"{caption}.{rests}")
    if any(np.isfinite(point["eigenvalue_real"][0]) for point in facts.points()):
        caption = "Eigenvalues of the ODE" + _first(len(facts.points()), _MOST_ROWS, "rest points")
        caption += ". A rest point is stable if all of them lie left of zero."
        plans["eigenvalues"] = Plan(partial(_eigenvalues, facts), caption)
    return plans


def _first(number: int, most: int, things: str) -> str:
    return f", for the first {most} of {number:,} {things}" if number > most else ""


def _outcomes(facts: Facts) -> Indexes:
    if "match" in facts:
        return facts["match"]["rest_point"].values
    return np.zeros(facts["runs"].sizes["run"], dtype=np.intp)


def _run_legend(facts: Facts, **style: Any) -> list[Line2D]:
    if "match" not in facts:
        return []
    colours, counts = outcome_colours(facts), facts["match"]["count"].values
    shown = sorted(np.argsort(-counts, kind="stable")[:6], key=lambda k: k or math.inf)
    return [
        Line2D([], [], color=colours[k], label=f"runs at {k or 'none'}", **style)
        for k in shown
        if counts[k]
    ]


def _portrait(facts: Facts, view: str) -> Figure:
    data = facts["portrait"].sel(view=view)
    names = list(zip(data["axis_player"].values, data["axis_state"].values, strict=True))
    plane = (
        ...,
        [facts.players.index(p) for p, _ in names],
        [facts.states.index(s) for _, s in names],
    )
    figure = new_figure(4.8, 5.0)
    axes = figure.subplots()
    window = data["window"].values
    _draw_flow(axes, data["path"].values.swapaxes(0, 1), window[1] - window[0])
    if "runs" in facts:
        colours = np.array(outcome_colours(facts))[_outcomes(facts)[:_MOST_DOTS]]
        final = facts["runs"]["policy"].values[:_MOST_DOTS][plane]
        axes.scatter(*final.T, s=14, c=colours, alpha=0.75, linewidths=0, zorder=3)
    labels: dict[tuple[float, ...], list[str]] = {}
    for point in facts.points():
        place = point["policy"].values[plane]
        if point["continuum"]:
            axes.plot(*facts.members(point)[plane].T, ".", color=INK, ms=2, zorder=2)
        axes.plot(*place, **marker(point["stability"].item()), zorder=4, clip_on=False)
        key = tuple(np.round((place - window[0]) / (window[1] - window[0]), 3))
        labels.setdefault(key, []).append(str(point["point"].item()))
    for spot, numbers in list(labels.items())[:_MOST_ROWS]:
        at = window[0] + np.array(spot) * (window[1] - window[0])
        axes.annotate(", ".join(numbers), tuple(at), (7, 7), textcoords="offset points", zorder=5)
    pad = 0.03 * np.array([[-1], [1]]) * (window[1] - window[0])
    axes.set(xlim=(window + pad)[:, 0], ylim=(window + pad)[:, 1])
    axes.set(xlabel=facts.coordinate(*names[0]), ylabel=facts.coordinate(*names[1]))
    kinds = dict.fromkeys(point["stability"].item() for point in facts.points())
    keys = [Line2D([], [], label=kind, **marker(kind)) for kind in kinds]
    keys += _run_legend(facts, marker="o", ms=4, ls="none")
    figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return figure


def _draw_flow(axes: Axes, paths: Any, extent: Any) -> None:
    """`paths` is [line, step, axis]. Each gets an arrowhead a little way along it."""
    axes.add_collection(LineCollection(list(paths), colors=FAINT, linewidths=0.8))
    travelled = np.linalg.norm(np.diff(paths, axis=1) / extent, axis=2).cumsum(axis=1)
    for path, lengths in zip(paths, travelled, strict=True):
        if lengths[-1] > 0.02:
            step = np.searchsorted(lengths, min(0.4 * lengths[-1], 0.25))
            head = {"arrowstyle": "-|>", "color": FAINT, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", tuple(path[step + 1]), tuple(path[step]), arrowprops=head, zorder=1)


def _shares(facts: Facts) -> Figure:
    match = facts["match"]
    commonest = np.argsort(-match["count"].values[1:], kind="stable")[: _MOST_ROWS - 1]
    order = [*np.sort(commonest) + 1, 0]
    share, low, high = (match[name].values[order] for name in ("share", "share_low", "share_high"))
    figure = new_figure(4.8, 1.0 + 0.35 * len(order))
    axes = figure.subplots()
    labels, colours = (
        np.array(outcome_labels(facts))[order],
        np.array(outcome_colours(facts))[order],
    )
    axes.barh(
        labels, share, 0.6, xerr=[share - low, high - share], color=colours, ecolor=INK, capsize=3
    )
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1.0))
    axes.set(xlim=(0, 1), xlabel="share of runs", ylabel="rest point")
    return figure


def _paths(facts: Facts) -> Figure:
    runs = facts["runs"].isel(run=slice(_MOST_PATHS), period=slice(1, None))
    colours = np.array(outcome_colours(facts))[_outcomes(facts)[:_MOST_PATHS]]
    panels = list(product(facts.players, facts.states))[:_MOST_PANELS]
    columns = 3 if len(facts.states) % 3 == 0 or len(panels) == 3 else min(2, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = new_figure(9.6, 0.7 + 2.4 * rows)
    periods = runs["period"].values
    for position, (player, state) in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, position)
        here = runs.sel(player=player, state=state)
        lines = [np.column_stack([periods, path]) for path in here["path"].values]
        axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.6, alpha=0.5))
        for point in facts.points()[:_MOST_ROWS]:
            if not point["continuum"]:
                dashes = "-" if point["stability"] == "stable" else (0, (3, 3))
                level = point["policy"].sel(player=player, state=state).item()
                axes.axhline(level, color=INK, lw=0.8, ls=dashes)
        lower, upper = here["lower"].item(), here["upper"].item()
        pad = 0.02 * (upper - lower)
        axes.set(xscale="log", xlim=(1, max(periods[-1], 10)), ylim=(lower - pad, upper + pad))
        axes.xaxis.set_major_formatter(FuncFormatter(_power_of_ten))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set(
            ylabel=facts.coordinate(player, state),
            xlabel="period" * (position > len(panels) - columns),
        )
    if keys := _run_legend(facts):
        figure.legend(handles=keys, loc="outside lower center", ncols=6)
    return figure


def _power_of_ten(value: float, position: int | None) -> str:
    return "10" + str(round(math.log10(value))).translate(
        str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
    )


def _eigenvalues(facts: Facts) -> Figure:
    points = facts.points()[:_MOST_ROWS]
    figure = new_figure(4.8, 1.5 + 0.35 * len(points))
    axes = figure.subplots()
    real, imaginary = (
        facts["rest_points"][f"eigenvalue_{p}"].values[: len(points)] for p in ("real", "imaginary")
    )
    rows = np.indices(real.shape)[0]
    paired = np.abs(imaginary) > 1e-6
    for chosen, shape, label in ((~paired, "o", "real"), (paired, "x", "complex pair")):
        if (chosen & np.isfinite(real)).any():
            axes.plot(real[chosen], rows[chosen], shape, color=INK, alpha=0.7, ms=6, label=label)
    axes.axvline(0, color=INK, lw=0.8)
    axes.grid(axis="y", color=FAINT, lw=0.4)
    axes.set_yticks(range(len(points)), outcome_labels(facts)[1 : len(points) + 1])
    axes.set(ylim=(len(points) - 0.5, -0.5), xlabel="real part", ylabel="rest point")
    figure.legend(loc="outside lower center", ncols=2)
    return figure
