"""Figures of finite-game runs over time: policies, gaps to targets, values and Lyapunov's L."""

import math
from itertools import product

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from restpoint.results.finite_facts import FiniteFacts
from restpoint.results.style import (
    INK,
    PALETTE,
    band,
    legend_above,
    new_figure,
    over_periods,
    short,
)

MOST_PANELS = 6
MOST_LINES = len(PALETTE)
MOST_RUNS = 10

_SHORT_NAME = 8  # characters
_SMALLEST = 1e-9


def paths(facts: FiniteFacts) -> Figure:
    runs = facts["runs"].isel(run=slice(MOST_RUNS), period=slice(1, None))
    shown = list(product(range(len(facts.states)), range(len(facts.players))))[:MOST_PANELS]
    columns = 3 if len(facts.players) % 3 == 0 else min(2, len(shown))
    rows = math.ceil(len(shown) / columns)
    figure = new_figure(9.6, 0.4 + 2.7 * rows)
    for position, (state, player) in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, columns, position)
        path, names = runs["path"].values[:, :, player, state], facts.actions[player][state]
        likeliest = np.argsort(-path[:, -1, : len(names)].mean(axis=0), kind="stable")[:MOST_LINES]
        for action, colour in zip(np.sort(likeliest), PALETTE, strict=False):
            axes.plot(runs["period"], path[1:, :, action].T, color=colour, lw=0.6, alpha=0.3)
            axes.plot(
                runs["period"],
                path[0, :, action],
                color=colour,
                lw=1.6,
                label=short(facts.label(names, action)),
            )
        over_periods(axes, runs["period"].values[-1])
        label = f"{short(facts.players[player])}: chance"
        if len(facts.states) > 1:
            label += f"\nin {short(facts.states[state])}"
        axes.set(ylim=(-0.02, 1.02), ylabel=label, xlabel="period")
        legend_above(axes, axes.get_lines()[len(path) - 1 :: len(path)])
    return figure


def gaps(facts: FiniteFacts) -> Figure:
    data = fast_gaps(facts)
    figure, axes = _single("distance from target")
    for name, colour in zip(data["variable"].values[:MOST_LINES], PALETTE, strict=False):
        band(axes, data.sel(variable=name).clip(_SMALLEST), colour, short(name, 32))
    over_periods(axes, data["period"].values[-1], logarithmic=True)
    legend_above(axes, axes.get_lines(), 2)
    return figure


def fast_gaps(facts: FiniteFacts) -> xr.DataArray:
    """The gaps of the variables above the slowest timescale or, if there is only one, of any Q."""
    data = facts["learning"]["gap"]
    fast = data["timescale"].values > 1
    return data.isel(
        variable=fast
        if fast.any()
        else np.char.startswith(data["variable"].values.astype(str), "Q")
    )


def shows_estimates(facts: FiniteFacts) -> bool:
    return "estimate" in facts["learning"] and bool(
        facts["learning"]["estimate"][0, 0, 0].notnull().all()
    )


def values(facts: FiniteFacts) -> Figure:
    data = facts["learning"]["estimate" if shows_estimates(facts) else "value"].isel(player=0)
    figure, axes = _single(f"value of {short(facts.players[0])}")
    levels = {}
    if "minimax" in facts:
        levels["minimax", "-"] = facts["minimax"]["value"].values[None]
    if at_rest := [point for point in facts.points() if point["stability"] != "unstable"][:3]:
        levels["rest point", ":"] = np.array([point["value"].values[0] for point in at_rest])
    keys = []
    for state, colour in zip(range(min(len(facts.states), MOST_LINES)), PALETTE, strict=False):
        keys.append(band(axes, data.isel(state=state), colour, short(facts.states[state])))
        for (_, dashes), heights in levels.items():
            for height in heights[:, state]:
                axes.axhline(height, color=colour, lw=0.8 if dashes == "-" else 1.3, ls=dashes)
    keys = keys if len(keys) > 1 else []
    keys += [Line2D([], [], color=INK, lw=0.8, ls=ls, label=name) for name, ls in levels]
    over_periods(axes, data["period"].values[-1])
    legend_above(axes, keys, 4 if max(map(len, facts.states)) <= _SHORT_NAME else 2)
    return figure


def lyapunov(facts: FiniteFacts) -> Figure:
    data = facts["learning"]["lyapunov"].sum("state")
    figure, axes = _single("L" + (", summed over states" if len(facts.states) > 1 else ""))
    band(axes, data.clip(_SMALLEST), PALETTE[0], "")
    over_periods(axes, data["period"].values[-1], logarithmic=True)
    return figure


def _single(label: str) -> tuple[Figure, Axes]:
    figure = new_figure(4.8, 3.9)
    axes = figure.subplots()
    axes.set(xlabel="period", ylabel=label)
    return figure, axes
