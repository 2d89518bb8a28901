"""The figures of Q-learners' limit: the flow in Q-space, and the ladder."""

import math
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator, PercentFormatter

from restpoint.core.arrays import Array
from restpoint.results.facts import Facts
from restpoint.results.finite_facts import FiniteFacts
from restpoint.results.style import FAINT, INK, PALETTE, Plan, first_of, marker, new_figure, short
from restpoint.verbs.predict.report.portrait import MOST_DOTS

_ATTRACTOR: dict[str, Any] = {"marker": "*", "ms": 12, "color": PALETTE[1], "ls": "none"}
_RUN: dict[str, Any] = {
    "marker": "o",
    "ms": 3.5,
    "color": PALETTE[0],
    "alpha": 0.6,
    "mew": 0,
    "ls": "none",
}


def flow_figure(facts: FiniteFacts) -> dict[str, Plan]:
    portrait = facts["q_portrait"]
    caption = (
        f"Paths of the ODE in two entries of the Q of {facts.players[portrait.attrs['player']]}. "
        "The greedy action changes at the tie line."
    )
    if "drift" in portrait:
        caption += " Arrows show the field where all learners have the same Q."
    if "runs" in facts and "q" in facts["runs"]:
        caption += (
            f" Dots are the runs' last Q{first_of(facts['runs'].sizes['run'], MOST_DOTS, 'runs')}."
        )
    return {"flow": Plan(partial(_flow, facts), caption)}


def _flow(facts: FiniteFacts) -> Figure:
    states = facts["q_portrait"]["panel"].values.tolist()
    figure = new_figure(9.6, 5.0 if len(states) <= 2 else 7.4)
    keys: dict[str, Line2D] = {}
    for position, state in enumerate(states, start=1):
        axes = figure.add_subplot(math.ceil(len(states) / 2), min(2, len(states)), position)
        keys |= _panel(axes, facts, state)
    figure.legend([*keys.values()], [*keys], loc="outside lower center", ncols=4)
    return figure


def _panel(axes: Axes, facts: FiniteFacts, state: int) -> dict[str, Line2D]:
    portrait = facts["q_portrait"]
    player, actions = portrait.attrs["player"], portrait["side"].values

    def turned(pairs: Array) -> Array:
        """[..., 2]: the first entry, and the lead of the second on it."""
        return np.stack([pairs[..., 0], pairs[..., 1] - pairs[..., 0]], axis=-1)

    def places(dataset: xr.Dataset) -> Array:
        return turned(dataset["q"].values[:, player, state][:, actions])

    paths = turned(portrait["path"].sel(panel=state).values)
    keys = {"tie line": axes.axhline(0, color=INK, lw=1, ls=(0, (4, 2.5)), zorder=2)}
    if "drift" in portrait:
        _arrows(axes, portrait, turned(portrait["drift"].values))
    for path in paths:
        (keys["path from a small square"],) = axes.plot(
            *path.T, color="#7d8790", lw=0.7, marker="s", ms=3, markevery=[0]
        )
    if "runs" in facts and "q" in facts["runs"]:
        (keys["last Q of a run"],) = axes.plot(
            *places(facts["runs"])[:MOST_DOTS].T, **_RUN, zorder=3
        )
    points, ends = facts["rest_points"], facts["attractors"]
    is_shown = (points["stability"].values == "stable") | (points.sizes["point"] <= 6)
    for k in np.flatnonzero(is_shown)[:12]:
        place, verdict = places(points)[k], points["stability"].values[k]
        name = "rest point, no verdict" if verdict == "set-valued" else f"{verdict} rest point"
        (keys[name],) = axes.plot(*place, **marker(verdict), zorder=5)
        axes.annotate(
            str(k + 1), place, (6, 7), textcoords="offset points", weight="bold", zorder=6
        )
    if (wandering := ends["kind"].values == "sliding").any():
        (keys["time average of an attractor"],) = axes.plot(
            *places(ends)[wandering].T, **_ATTRACTOR, zorder=4
        )
    first, second = (short(facts.label(facts.actions[player][state], action)) for action in actions)
    axes.set(xlabel=f"Q of {first}", ylabel=f"Q of {second} less Q of {first}")
    if "drift" in portrait:  # a path may stray far beyond all that matters
        reach = 1.1 * np.nanmax(np.abs([portrait["lead"].values[-1], *places(points)[:, 1]]))
        axes.set_ylim(-reach, reach)
    if len(facts.states) > 1:
        axes.set_title(f"in state {short(facts.states[state], 40)}", size=10)
    return keys


def _arrows(axes: Axes, portrait: xr.Dataset, drift: Array) -> None:
    """All arrows have one length on the page, and the field's direction."""
    levels, leads = portrait["level"].values, portrait["lead"].values
    sides = np.array([np.ptp(levels), np.ptp(leads)])
    lengths = np.linalg.norm(drift / sides, axis=-1, keepdims=True)
    arrows = np.moveaxis(0.025 * drift / np.where(lengths > 0, lengths, 1), -1, 0)
    axes.quiver(
        levels, leads, *arrows, color=FAINT, angles="xy", scale_units="xy", scale=1, width=0.002
    )


def ladder_figure(facts: Facts) -> dict[str, Plan]:
    caption = "Simulated outcomes as the step shrinks, with bars of two standard errors each way."
    return {"ladder": Plan(partial(_ladder, facts["ladder"]), caption)}


def _ladder(ladder: xr.Dataset) -> Figure:
    figure = new_figure(4.8, 3.4)
    axes, shrinks = figure.subplots(), ladder["shrink"].values
    draw_means(axes, shrinks, ladder)
    axes.set(xscale="log", xlabel="step", xlim=(0.8, 1.25 * shrinks.max()))
    axes.set_xticks(
        shrinks,
        [
            f"{step:.3g}\n(1/{shrink})" if shrink > 1 else f"{step:.3g}\n(own)"
            for step, shrink in zip(ladder["step"].values, shrinks, strict=True)
        ],
    )
    axes.xaxis.set_minor_locator(NullLocator())
    return figure


def draw_means(axes: Axes, places: Any, data: xr.Dataset) -> None:
    """Simulated profit gains, or payoffs where the game is no market, with their errors."""
    name, error = (
        ("profit_gain", "standard_error")
        if "profit_gain" in data
        else ("mean_payoff", "payoff_error")
    )
    axes.errorbar(places, data[name], 2 * data[error], fmt="o-", color=PALETTE[0], capsize=3)
    axes.set_ylabel(name.replace("_", " "))
    if name == "profit_gain":
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, 0), max(high, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1.0))
