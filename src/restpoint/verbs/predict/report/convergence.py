"""The figure of convergence: the predicted band over the runs."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from restpoint.results.facts import Facts
from restpoint.results.style import (
    INK,
    PALETTE,
    Plan,
    legend_above,
    new_figure,
    over_periods,
    short,
)
from restpoint.verbs.predict.report import rates

_MOST_PATHS = 40


def band_figure(facts: Facts) -> dict[str, Plan]:
    if "runs" not in facts:
        return {}
    runs_at = {
        point: rates.nearest_runs(facts, point).sum() for point in facts["rates"]["point"].values
    }
    point = int(max(runs_at, key=runs_at.__getitem__))
    if not (runs_at[point] and facts["rates"]["deviation"].sel(point=point).max() > 0):
        return {}
    caption = (
        f"Runs that ended nearest rest point {point}. Left: the policy's most scattered entry, "
        "with two predicted standard deviations either side. Right: the root-mean-square "
        "distance. The prediction leaves out where the runs started."
    )
    return {"band": Plan(partial(_band, facts, point), caption)}


def _band(facts: Facts, point: int) -> Figure:
    errors = rates.errors(facts, point, slice(1, None))
    predicted = facts["rates"]["deviation"].sel(point=point)
    periods = predicted["period"].values[1:]
    deviation = predicted.values.reshape(len(predicted), -1)[1:]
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
