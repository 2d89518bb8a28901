"""Figures of convergence: the predicted band over the runs, and a neural critic's error."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from restpoint.reporting import rates
from restpoint.reporting.facts import Facts
from restpoint.reporting.style import (
    INK,
    PALETTE,
    Plan,
    band,
    legend_above,
    new_figure,
    over_periods,
    short,
)

_MOST_PATHS = 40


def convergence_figures(facts: Facts) -> dict[str, Plan]:
    plans = {}
    if "rates" in facts and "runs" in facts:
        points = facts["rates"]["point"].values.tolist()
        point = max(points, key=lambda it: rates.nearest_runs(facts, it).sum())
        if (
            rates.nearest_runs(facts, point).any()
            and facts["rates"]["deviation"].sel(point=point).max() > 0
        ):
            caption = (
                f"Runs that ended nearest rest point {point}. Left: the policy's most scattered "
                "entry, with two predicted standard deviations either side. Right: the root-mean-"
                "square distance. The prediction leaves out where the runs started."
            )
            plans["band"] = Plan(partial(_band, facts, point), caption)
    if "learning" in facts and "critic_error" in facts["learning"]:
        caption = (
            "The critic's largest error against the true Q, up to a constant: the g_Q of "
            "Assumption 2. Bands hold the middle 80% of runs."
        )
        plans["critic"] = Plan(partial(_critic, facts), caption)
    return plans


def _band(facts: Facts, point: int) -> Figure:
    errors, predicted = (
        rates.errors(facts, point, slice(1, None)),
        facts["rates"]["deviation"].sel(point=point),
    )
    periods, deviation = (
        predicted["period"].values[1:],
        predicted.values.reshape(len(predicted), -1)[1:],
    )
    entry = deviation[-1].argmax()
    player, state, *action = np.unravel_index(entry, predicted.shape[1:])
    name = short(facts.coordinate(facts.players[player], facts.states[state]))
    name += "".join(f", action {k + 1}" for k in action)
    figure = new_figure(9.6, 3.8)
    left, right = figure.subplots(1, 2)
    late = (periods >= periods[-1] ** 0.5) & np.isfinite(deviation[:, entry])
    width = 2 * deviation[:, entry]
    left.plot(periods[late], errors[:_MOST_PATHS, late, entry].T, color=INK, lw=0.4, alpha=0.4)
    left.fill_between(
        periods[late], -width[late], width[late], color=PALETTE[0], alpha=0.3, lw=0, zorder=3
    )
    over_periods(left, periods[-1])
    left.set(xlabel="period", ylabel=f"{name}: error", xlim=(periods[late][0], None))
    left.set_ylim(np.array([-2, 2]) * (width[late].max() or 1.0))
    sizes = {
        "simulated": np.sqrt((errors**2).sum(axis=2).mean(axis=0)),
        "predicted": np.linalg.norm(deviation, axis=1),
    }
    for (label, size), colour in zip(sizes.items(), (INK, PALETTE[0]), strict=True):
        right.plot(
            periods,
            np.where(size > 0, np.maximum(size, 1e-12), np.nan),
            color=colour,
            lw=1.6,
            label=label,
        )
    over_periods(right, periods[-1], logarithmic=True)
    right.set(xlabel="period", ylabel="distance from the rest point")
    legend_above(right, right.get_lines())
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
