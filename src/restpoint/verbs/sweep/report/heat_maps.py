"""The figure of a sweep: heat maps over its first two settings, or lines over its only one."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from restpoint.results.facts import Facts
from restpoint.results.style import PALETTE, Plan, first_of, new_figure, short
from restpoint.verbs.statics.report.stretches import plain_name
from restpoint.verbs.sweep.report import answer as sweep

_MOST_ROWS = 4
_MOST_TICKS = 6


def sweep_figure(facts: Facts) -> dict[str, Plan]:
    data = facts["sweep"]
    slices = int(np.prod(data["fault"].shape[2:]))
    limit = first_of(slices, _MOST_ROWS, "combinations of the other settings")
    caption = f"Means over each cell's runs{limit}."
    if data["fault"].ndim == 1:
        caption += " Bars are two standard errors either side."
    return {"sweep": Plan(partial(_figure, data), caption)}


def _figure(data: xr.Dataset) -> Figure:
    keys, statistics = sweep.keys(data), [*sweep.headline(data).items()][:2]
    slices = list(np.ndindex(data["fault"].shape[2:]))[:_MOST_ROWS]
    figure = new_figure(9.6, 3.8 * len(slices))
    panels = figure.subplots(len(slices), len(statistics), squeeze=False)
    for row, place in zip(panels, slices, strict=True):
        held = dict(zip(keys[2:], place, strict=True))
        for axes, (name, values) in zip(row, statistics, strict=True):
            form = PercentFormatter(1.0) if name in sweep.SHARES else None
            title = name.replace("_", " ")
            if len(keys) == 1:
                _line(axes, values, data.get(f"{name}_standard_error", 0 * values))
                axes.set_ylabel(title)
                axes.yaxis.set_major_formatter(form or axes.yaxis.get_major_formatter())
                continue
            limits = {"vmin": values.min().item(), "vmax": values.max().item()}
            image = axes.imshow(
                values.isel(held).T,
                "cividis",
                origin="lower",
                aspect="auto",
                interpolation="nearest",
                **limits,
            )
            figure.colorbar(image, label=title, format=form)
            _name_positions(axes.xaxis, data[keys[0]])
            _name_positions(axes.yaxis, data[keys[1]])
            others = (
                f"{plain_name(key)} {sweep.label(data[key].values[k])}" for key, k in held.items()
            )
            axes.set_title(short(", ".join(others), 56), fontsize=10)
    return figure


def _line(axes: Axes, values: xr.DataArray, errors: xr.DataArray) -> None:
    """Against the setting itself if its values are evenly spaced numbers, or else its positions."""
    setting = values[values.dims[0]]
    steps = np.diff(setting.values) if setting.dtype.kind in "fi" else np.empty(0)
    is_even = len(steps) > 1 and np.allclose(steps, steps[0], atol=0)
    places = setting.values if is_even else np.arange(len(setting))
    axes.errorbar(
        places,
        values,
        2 * errors,
        fmt="o-" if len(steps) else "o",
        color=PALETTE[0],
        ms=4,
        capsize=2,
    )
    axes.set_xlabel(short(plain_name(str(setting.name)), 48))
    if not is_even:
        _name_positions(axes.xaxis, setting)


def _name_positions(axis: Axis, setting: xr.DataArray) -> None:
    places = np.unique(np.linspace(0, len(setting) - 1, _MOST_TICKS).round().astype(int))
    names = (
        value if isinstance(value, str) else f"{value:.3g}"
        for value in setting.values[places].tolist()
    )
    axis.set_ticks(places, [short(name, 16) for name in names])
    axis.set_label_text(short(plain_name(str(setting.name)), 48))
