"""Figures of runs in a continuous game: policies over time, and a neural critic's error."""

import math
from functools import partial
from itertools import product

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from restpoint.results import style
from restpoint.results.facts import Facts
from restpoint.results.style import (
    INK,
    PALETTE,
    Plan,
    band,
    first_of,
    legend_above,
    new_figure,
    over_periods,
    short,
)

_MOST_PATHS = 100
_MOST_PANELS = 12


def continuous_figures(facts: Facts) -> dict[str, Plan]:
    runs, coordinates = facts["runs"].sizes["run"], len(facts.players) * len(facts.states)
    caption = f"Policies over time{first_of(runs, _MOST_PATHS, 'runs')}"
    caption += f"{first_of(coordinates, _MOST_PANELS, 'coordinates')}."
    if any(not point["continuum"] for point in facts.featured()):
        caption += " Lines across mark rest points, solid if stable."
    plans = {"paths": Plan(partial(_paths, facts), caption)}
    if "learning" in facts and "critic_error" in facts["learning"]:
        caption = (
            "The critic's largest error against the true Q, up to a constant: the g_Q of "
            "Assumption 2. Bands hold the middle 80% of runs."
        )
        plans["critic"] = Plan(partial(_critic, facts), caption)
    return plans


def _paths(facts: Facts) -> Figure:
    runs = facts["runs"].isel(run=slice(_MOST_PATHS), period=slice(1, None))
    colours, periods = style.run_colours(facts)[:_MOST_PATHS], runs["period"].values
    panels = list(product(facts.players, facts.states))[:_MOST_PANELS]
    columns = 3 if len(facts.states) % 3 == 0 or len(panels) == 3 else min(2, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = new_figure(9.6, 0.7 + 2.4 * rows)
    for position, (player, state) in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, position)
        here = runs.sel(player=player, state=state)
        lines = [np.column_stack([periods, path]) for path in here["path"].values]
        axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.6, alpha=0.5))
        for point in facts.featured():
            if not point["continuum"]:
                dashes = "-" if point["stability"] == "stable" else (0, (3, 3))
                level = point["policy"].sel(player=player, state=state).item()
                axes.axhline(level, color=INK, lw=0.7, ls=dashes)
        lower, upper = here["lower"].item(), here["upper"].item()
        pad = 0.02 * (upper - lower)
        style.over_periods(axes, periods[-1])
        axes.set(ylim=(lower - pad, upper + pad), ylabel=facts.coordinate(player, state))
        if position > len(panels) - columns:
            axes.set_xlabel("period")
    if keys := style.run_keys(facts):
        figure.legend(handles=keys, loc="outside lower center", ncols=6)
    return figure


def _critic(facts: Facts) -> Figure:
    errors = facts["learning"]["critic_error"].dropna("player", how="all").dropna("run", how="all")
    figure = new_figure(4.8, 3.9)
    axes = figure.subplots()
    for name, colour in zip(errors["player"].values, PALETTE, strict=False):
        band(axes, errors.sel(player=name).clip(1e-12), colour, short(name))
    over_periods(axes, errors["period"].values[-1], logarithmic=True)
    axes.set(xlabel="period", ylabel="error of Q")
    legend_above(axes, axes.get_lines())
    return figure
