"""The figure of the remedy table: the best profit gain that each learner can settle at."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from restpoint.results.facts import Facts
from restpoint.results.style import INK, PALETTE, Plan, first_of, new_figure, short
from restpoint.verbs.statics.report.remedies import rest_point_rows


def remedy_figure(facts: Facts) -> dict[str, Plan]:
    data = rest_point_rows(facts)
    if "profit_gain" not in data or ("rank" in data and not data["rest_points"][0].any()):
        return {}
    some = first_of(data.sizes["learner"], len(PALETTE), "learners")
    caption = f"The highest profit gain found at a stable rest point, in each variant{some}."
    return {"remedies": Plan(partial(_bars, data.isel(learner=slice(len(PALETTE)))), caption)}


def _bars(data: xr.Dataset) -> Figure:
    markets, learners = data["market"].values, data["learner"].values
    figure = new_figure(7.2, 1.1 + len(markets) * (0.12 + 0.2 * len(learners)))
    axes, height, keys = figure.subplots(), 0.8 / len(learners), list[Any]()
    for k, colour in enumerate(PALETTE[: len(learners)]):
        gains, reasons = (data[name].values[:, k] for name in ("profit_gain", "reason"))
        places = np.arange(len(markets)) - 0.4 + (k + 0.5) * height
        keys.append(axes.barh(places, np.nan_to_num(gains), height, color=colour))
        labels = (
            f"{gain:z.0%}" if np.isfinite(gain) else "no ODE" if reason else "none stable"
            for gain, reason in zip(gains, reasons, strict=True)
        )
        axes.bar_label(keys[-1], [*labels], padding=3, size=8.5)
    axes.axvline(0, color=INK, lw=0.8)
    axes.set_yticks(range(len(markets)), [short(name, 36) for name in markets])
    axes.xaxis.set_major_formatter(PercentFormatter(1.0, 0))
    low, high = axes.dataLim.intervalx
    room = 0.15 * max(high - low, 0.3)
    axes.set(xlim=(low - room * (low < -0.005), high + room), ylim=(len(markets) - 0.5, -0.5))
    axes.set(xlabel="best profit gain that can be learnt", ylabel="market")
    figure.legend(keys, [short(name, 40) for name in learners], loc="outside upper center", ncols=3)
    return figure
