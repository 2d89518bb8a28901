"""Figures of a market on a grid: learning curves, limit prices, and a policy as a heat map."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from restpoint.core.arrays import Array
from restpoint.games.tabular.observations import distinct
from restpoint.results.facts import Facts
from restpoint.results.grid_facts import GridFacts
from restpoint.results.style import (
    INK,
    PALETTE,
    Plan,
    band,
    benchmark_lines,
    first_of,
    legend_above,
    new_figure,
    short,
)

_MOST_FIRMS = 4


def grid_figures(facts: GridFacts) -> dict[str, Plan]:
    plans = {}
    if "learning" in facts:
        caption = (
            "Actions and profits while the firms learnt and explored. Lines are medians, and bands "
            "hold the middle 80% of runs. A run that has stopped is at its limit."
        )
        plans["curves"] = Plan(partial(_curves, facts), caption)
    firms = first_of(len(facts.players), _MOST_FIRMS, "firms")
    caption = f"The share of the long run spent at each {facts.noun}, over all runs{firms}."
    plans["limits"] = Plan(partial(_limits, facts), caption)
    if 0 < len(facts.remembered) <= 2 and _is_table(facts):
        run = _typical_run(facts)
        caption = f"The policies of run {run}, whose profit gain is the median."
        if "mixed_policy" in facts["runs"]:
            caption += " A firm that mixes is shown at its likeliest actions."
        if _has_exploiter(facts):
            caption += (
                f" Last, the policy with which {facts.players[0]} would best exploit its rivals."
            )
        plans["policy"] = Plan(partial(_policy, facts, run), caption)
    return plans


def _is_table(facts: GridFacts) -> bool:
    """Whether a state is one number that means the same to all firms, or two firms' actions."""
    if len(facts.remembered) == 1:
        return facts.remembered != ["observation"]
    is_whole = np.isfinite(facts.grids).all() and (np.diff(facts.grids) > 0).all()
    pairs = [[f"{whose}_{facts.noun}_{k}" for k in (1, 2)] for whose in ("last", "rival")]
    is_square = facts.game.sizes["state"] == facts.grids.shape[1] ** 2
    return bool(is_whole) and is_square and facts.remembered in pairs


def _has_exploiter(facts: GridFacts) -> bool:
    """Whether the audit's best response is by observation, as the policies are."""
    return "audit" in facts and facts["audit"].sizes["state"] == facts.game.sizes["state"]


def _curves(facts: GridFacts) -> Figure:
    curves, figure = facts["learning"], new_figure(9.6, 3.7)
    panels = figure.subplots(1, 2)
    keys = [
        band(panels[0], curves["mean_action"].sel(player=name), colour, short(name))
        for name, colour in zip(facts.players[:_MOST_FIRMS], PALETTE, strict=False)
    ]
    legend_above(panels[0], keys + benchmark_lines(panels[0].axhline, facts), 4)
    panels[0].set_ylabel(facts.noun)
    if "profit_gain" in curves:
        band(panels[1], curves["profit_gain"], INK, "")
        panels[1].yaxis.set_major_formatter(PercentFormatter(1.0))
    else:
        band(panels[1], curves["mean_payoff"].mean("player"), INK, "")
    panels[1].set_ylabel("profit gain" if "profit_gain" in curves else "mean payoff")
    end = max(np.quantile(facts["runs"]["periods"], 0.95), 2)
    for axes in panels:
        axes.set(xlabel="period", xlim=(0, end))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        _fit_heights(axes, end / 50)
    return figure


def _fit_heights(axes: Axes, since: float) -> None:
    """The first snapshots are of a few periods each, and their scatter would flatten the rest."""
    corners = np.concatenate(
        [path.vertices for area in axes.collections for path in area.get_paths()]
    )
    across = [
        np.asarray(line.get_ydata()) for line in axes.get_lines() if line.get_linestyle() != "-"
    ]
    heights = np.append(
        np.asarray(corners)[np.asarray(corners)[:, 0] >= since, 1], np.ravel(across)
    )
    if len(heights) and np.ptp(heights):
        axes.set_ylim(
            heights.min() - 0.05 * np.ptp(heights), heights.max() + 0.05 * np.ptp(heights)
        )


def _limits(facts: GridFacts) -> Figure:
    shares = facts["runs"]["action_shares"].mean("run").values[:_MOST_FIRMS]
    figure = new_figure(4.8, 3.7)
    axes, keys = figure.subplots(), []
    grids = [distinct(grid[np.isfinite(grid)]) for grid in facts.grids[:_MOST_FIRMS]]
    span = np.nanmax(facts.grids) - np.nanmin(facts.grids) or 1.0
    gap = max(
        min(np.diff(levels).min(initial=span) for levels, _ in grids),
        span / max(30, facts.grids.shape[1]),
    )
    for k, ((levels, places), own) in enumerate(zip(grids, shares, strict=True)):
        width, heights = 0.85 * gap / len(shares), np.bincount(places, own[: len(places)])
        axes.bar(levels + (k + 0.5 - len(shares) / 2) * width, heights, width, color=PALETTE[k])
        keys.append(Line2D([], [], color=PALETTE[k], lw=5, label=short(facts.players[k])))
    legend_above(axes, keys + benchmark_lines(axes.axvline, facts), 4)
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    axes.set(xlabel=f"limit {facts.noun}", ylabel="share of periods")
    return figure


def _policy(facts: GridFacts, run: int | str) -> Figure:
    shown_run, grids = facts["runs"].sel(run=run), facts.grids
    shown = {
        short(name): grids[i][shown_run["policy"].values[i]]
        for i, name in enumerate(facts.players[:2])
    }
    if _has_exploiter(facts):
        exploiter = facts["audit"]["exploiting_policy"].sel(run=run).values[0]
        shown[f"best response of {short(facts.players[0], 14)}"] = grids[0][exploiter]
    figure = new_figure(9.6, 3.4)
    panels = figure.subplots(1, len(shown), sharex=True, sharey=True)
    limits = (np.nanmin(grids[:2]), np.nanmax(grids[:2]))
    names = [name.replace("_", " ") for name in facts.remembered]
    for axes, (title, levels) in zip(panels, shown.items(), strict=True):
        axes.set_title(title, fontsize=10)
        if len(names) == 2:
            mesh = axes.pcolormesh(
                grids[1],
                grids[0],
                levels.reshape(len(grids[0]), -1),
                cmap="cividis",
                clim=limits,
                rasterized=True,
            )
            axes.set_xlabel(names[1])
            if "limit_cycle" in shown_run:
                _mark_cycle(axes, grids, shown_run["limit_cycle"].values)
        else:
            axes.plot(levels, "o-", color=PALETTE[0], ms=3, lw=0.8)
            axes.set_xlabel(f"{names[0]}, by position from 0")
    panels[0].set_ylabel(names[0] if len(names) == 2 else facts.noun)
    if len(names) == 2:
        figure.colorbar(mesh, ax=panels, label=f"{facts.noun} chosen")
    if len(names) == 2 and "limit_cycle" in shown_run:
        figure.legend([panels[0].get_lines()[0]], ["limit cycle"], loc="outside lower center")
    return figure


def _mark_cycle(axes: Axes, grids: Array, cycle: Array) -> None:
    first, second = cycle[cycle[:, 0] >= 0].astype(int).T
    axes.plot(grids[1][second], grids[0][first], "o", mfc=PALETTE[1], mec="white", ms=7)


def _typical_run(facts: Facts) -> int | str:
    runs = facts["runs"]
    gains = runs["profit_gain"].values if "profit_gain" in runs else np.zeros(runs.sizes["run"])
    return runs["run"][np.argsort(gains, kind="stable")[(len(gains) - 1) // 2]].item()
