"""Impulse responses: to the most tempting deviation, to the placebo, and to every action."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from restpoint.results.facts import Facts
from restpoint.results.style import (
    FAINT,
    PALETTE,
    Plan,
    benchmark_lines,
    legend_above,
    new_figure,
    short,
)

SIDES = {"deviator": PALETTE[1], "rivals": PALETTE[0]}
_SHARES = {
    "action_punished": "punished",
    "action_unprofitable": "unprofitable",
    "action_forgiven": "forgiven",
}


def audit_figures(facts: Facts) -> dict[str, Plan]:
    if not (facts["audit"]["temptation"] > 0).any():
        return {}
    first = facts.players[0]
    responses = (
        "Expected play when one firm leaves the path in period 1: for that period only, or on the "
        "right for good. Lines are means over firms and runs, and bands hold the middle 80%."
    )
    each = f"What follows each one-period deviation of {first}, as a share of cases."
    return {
        "impulse": Plan(partial(_impulses, facts), responses),
        "deviations": Plan(partial(_each_action, facts), each),
    }


def _impulses(facts: Facts) -> Figure:
    audit, figure = facts["audit"], new_figure(9.6, 3.8)
    shown = {
        "to the static best response": audit["response"].isel(deviation=0),
        "away from competition (placebo)": audit["response"].isel(deviation=2),
        "to its full best response": audit["exploit"],
    }
    panels = figure.subplots(1, len(shown), sharey=True)
    for axes, (title, response) in zip(panels, shown.items(), strict=True):
        keys = [
            _path(axes, audit["usual_level"].sel(side=side), response.sel(side=side), side)
            for side in SIDES
        ]
        keys += benchmark_lines(axes.axhline, facts)
        axes.set_title(title, fontsize=10)
        axes.set(xlabel="period", xlim=(0, audit.sizes["lag"]))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    panels[0].set_ylabel(audit.attrs["level"])
    figure.legend(handles=keys, loc="outside lower center", ncols=4)
    return figure


def _path(axes: Axes, before: xr.DataArray, response: xr.DataArray, side: str) -> Line2D:
    paths = np.column_stack([before.values.ravel(), response.values.reshape(before.size, -1)])
    if not len(paths := paths[np.isfinite(paths).all(axis=1)]):
        return Line2D([], [], color=SIDES[side], label=side)
    periods = np.arange(paths.shape[1])
    axes.fill_between(
        periods, *np.quantile(paths, [0.1, 0.9], axis=0), color=SIDES[side], alpha=0.15, lw=0
    )
    return axes.plot(periods, paths.mean(axis=0), "o-", color=SIDES[side], ms=3, label=side)[0]


def _each_action(facts: Facts) -> Figure:
    audit, figure = facts["audit"].isel(player=0), new_figure(4.8, 3.7)
    axes = figure.subplots()
    has_levels = "option_level" in audit.coords
    places = audit["option_level"].values if has_levels else 1 + np.arange(audit.sizes["option"])
    keys = [
        axes.plot(
            places,
            audit[name].to_pandas().mean(),
            f"{shape}-",
            color=colour,
            ms=3.5,
            lw=1.2,
            label=label,
        )[0]
        for (name, label), colour, shape in zip(_SHARES.items(), PALETTE, "os^", strict=False)
    ]
    if has_levels:
        usual = audit["usual_level"].sel(side="deviator").mean().item()
        keys.append(axes.axvline(usual, color=FAINT, label="usual"))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(axes, keys, 4)
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    what = audit.attrs["level"] if has_levels else "action"
    axes.set(xlabel=f"{what} that {short(facts.players[0])} deviates to", ylim=(-0.03, 1.03))
    axes.set_ylabel("share of cases")
    return figure
