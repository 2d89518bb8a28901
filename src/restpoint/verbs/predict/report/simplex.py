"""Simplex portraits: paths of the ODE, its rest points and cycles, and where the runs ended.

A mixed action is drawn as the mean of the corners of a regular polygon, which is exact up to three
actions. Players with two actions share a square.
"""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from restpoint.core.arrays import Array
from restpoint.results.finite_facts import FiniteFacts
from restpoint.results.style import CYCLE, INK, new_figure, short
from restpoint.verbs.predict.report.portrait import (
    cycle_key,
    draw_flow,
    draw_outcomes,
    outcome_keys,
)

_MOST_PANELS = 6
_MOST_LABELS = 12


class Panel(NamedTuple):
    state: int
    players: tuple[int, ...]  # one with a polygon, or two with a square


def panels(facts: FiniteFacts) -> list[Panel]:
    found = []
    for state in range(facts["portrait"].sizes["state"]):
        counts = [len(row[state]) for row in facts.actions]
        pairs = [i for i, number in enumerate(counts) if number == 2]
        # An odd one out is shown against the first again, or on a line if there is no other.
        pairs += pairs[:1] * (len(pairs) % 2)
        found += [
            Panel(state, tuple(dict.fromkeys(pairs[k : k + 2]))) for k in range(0, len(pairs), 2)
        ]
        found += [Panel(state, (i,)) for i, number in enumerate(counts) if number > 2]
    return sorted(found)[:_MOST_PANELS]


def simplex_portrait(facts: FiniteFacts) -> Figure:
    shown = panels(facts)
    columns = min(len(shown), 2 if len(shown) == 4 else 3)
    rows = math.ceil(len(shown) / columns)
    figure = new_figure(9.6, 0.5 + rows * (4.2 if columns < 3 else 3.2))
    for position, panel in enumerate(shown, start=1):
        _draw(figure.add_subplot(rows, columns, position), facts, panel)
    keys = outcome_keys(facts)
    if facts["portrait"].sizes["cycle"]:
        keys.append(cycle_key())
    figure.legend(handles=keys, loc="outside lower center", ncols=6)
    return figure


def _draw(axes: Axes, facts: FiniteFacts, panel: Panel) -> None:
    state, players = panel
    names = [facts.actions[player][state] for player in players]
    who = [short(facts.coordinate(facts.players[i], facts.states[state])) for i in players]
    angles = 2 * np.pi * np.arange(len(names[0])) / len(names[0]) + np.pi / 2
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) / 2

    def project(policy: Array) -> Array:
        if len(players) == 2:
            return policy[..., players, state, 0]
        return policy[..., players[0], state, : len(corners)] @ corners

    draw_flow(axes, project(facts["portrait"]["path"].values), np.ones(2))
    for loop in project(facts["portrait"]["cycle_path"].values):
        axes.plot(*loop.T, color=CYCLE, lw=1.8, zorder=2)
    # Runs that arrive would be hidden under their rest point, so they are drawn wider.
    draw_outcomes(axes, facts, project, np.ones(2), arrived=150)
    axes.set_aspect("equal")
    if len(players) == 2:
        labels = [
            f"{name}: chance of {facts.label(own, 0)}" for name, own in zip(who, names, strict=True)
        ]
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), xlabel=labels[0], ylabel=labels[1])
        return
    axes.fill(*corners.T, fill=False, ec=INK, lw=0.8)
    for k in range(0, len(corners), math.ceil(len(corners) / _MOST_LABELS)):
        x, y = corners[k]
        beside = len(corners) > 3 and abs(x) > 0.1
        axes.annotate(
            short(facts.label(names[0], k)),
            (x, y),
            (12 * x * beside, 0 if beside else (22 if y > 0 else -14)),
            textcoords="offset points",
            ha=("left" if x > 0 else "right") if beside else "center",
            va="center",
            size=9,
        )
    axes.set(xlim=(-0.66, 0.66), ylim=(corners[:, 1].min() - 0.12, 0.62))
    axes.text(-0.64, 0.6, who[0].replace(" in ", "\nin ", 1), va="top", weight="bold")
    axes.set_axis_off()
