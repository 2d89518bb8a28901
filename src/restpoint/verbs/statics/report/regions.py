"""Pictures of regions: a slice of the basins, and the map of two parameters."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from restpoint.core.arrays import Indexes
from restpoint.results.facts import HIGH_GAIN, Facts
from restpoint.results.style import (
    FAINT,
    INK,
    PALETTE,
    Plan,
    new_figure,
    outcome_colours,
    parameter_axis,
    short,
)
from restpoint.verbs.statics.report.basins import attractors
from restpoint.verbs.statics.report.mapping import regions
from restpoint.verbs.statics.report.stretches import plain_name

_REGIONS = ("#777777", FAINT, PALETTE[0], PALETTE[4], PALETTE[1], PALETTE[3])


def basins_figure(facts: Facts) -> dict[str, Plan]:
    how = "other entries of the policy follow the axis that they resemble, or start midway"
    if facts["basins"].attrs["form"] == "triangle":
        how = "every player starts with this mix of three actions, in every state"
    if facts["basins"].attrs["form"] == "q":
        how = "every learner starts with these values of Q, in every state"
    caption = f"Where the ODE leads from a slice of the starts: {how}."
    return {"basins": Plan(partial(_basins, facts), caption)}


def map_figure(facts: Facts) -> dict[str, Plan]:
    if "rests" in facts["map"]:
        caption = (
            "Where each named policy is a rest point, and what the strict points come to. Lines "
            "mark the study's own values."
        )
        return {"map": Plan(partial(_policy_regions, facts["map"]), caption)}
    caption = "The stable rest points found in each cell. Lines mark the study's own values."
    if "profit_gain" in facts["map"]:
        caption += f" A profit gain counts from {HIGH_GAIN:.0%}."
    return {"map": Plan(partial(_map, facts["map"]), caption)}


def _paint(
    axes: Axes, x: xr.DataArray, y: xr.DataArray, kinds: Indexes, colours: Sequence[str]
) -> None:
    """A kind of -1 is left blank."""
    pixels = to_rgba_array([*colours, "none"])[kinds]
    heights = y.values if len(y) > 1 else np.array([0.25, 0.75])
    axes.pcolormesh(
        x, heights, np.broadcast_to(pixels, (len(heights), *pixels.shape[1:])), rasterized=True
    )


def _basins(facts: Facts) -> Figure:
    data, names = facts["basins"], attractors(facts)
    colours, kinds = [INK] * data.sizes["outcome"], data["slice"].values
    # Rest points keep the colours that their runs have in the other figures.
    of_runs = outcome_colours(facts).tolist() if "match" in facts else [FAINT]
    colours[: len(of_runs)] = [
        FAINT,
        *(colour if k in names else INK for k, colour in enumerate(of_runs) if k),
    ]
    spare = [colour for colour in PALETTE if colour not in colours]
    for number, colour in zip(
        [number for number in names if colours[number] == INK], spare, strict=False
    ):
        colours[number] = colour
    figure = new_figure(4.8, 5.0 if data.sizes["y"] > 1 else 1.8)
    axes = figure.subplots()
    _paint(axes, data["x"], data["y"], kinds, colours)
    axes.set(xlabel=short(data["x"].label, 48), ylabel=short(data["y"].label, 48))
    if data.attrs["form"] == "triangle":
        axes.set(aspect=0.866, xlim=(-0.05, 1.05), ylim=(-0.1, 1.1))
        for name, place in zip(
            data.attrs["corners"], [(0.5, 1.04), (0.05, -0.06), (0.95, -0.06)], strict=True
        ):
            axes.text(
                *place,
                short(f"action {name}" if name.isdecimal() else name),
                ha="center",
                va="center",
            )
        axes.set_axis_off()
    elif data.sizes["y"] == 1:
        axes.yaxis.set_visible(False)
    labels = {
        colours[k]: "others" if colours[k] == INK else names.get(k, "unresolved")
        for k in np.unique(kinds[kinds >= 0])
    }
    figure.legend(
        handles=[Patch(color=c, label=label) for c, label in labels.items()],
        loc="outside lower center",
        ncols=1 if data.attrs["form"] == "q" else 3,  # its attractors have long names
    )
    return figure


def _map(data: xr.Dataset) -> Figure:
    kinds, names = regions(data)
    has_gains = "profit_gain" in data
    figure = new_figure(9.6, 4.9)
    panels = figure.subplots(1, 1 + has_gains, squeeze=False)[0]
    _paint(panels[0], data["first"], data["second"], kinds, _REGIONS)
    if has_gains:
        top = max(float(data["profit_gain"].max()), 2 * HIGH_GAIN)
        mesh = panels[1].pcolormesh(
            data["first"],
            data["second"],
            data["profit_gain"],
            cmap="cividis",
            vmax=top,
            rasterized=True,
        )
        figure.colorbar(
            mesh, label="best profit gain that can be learnt", format=PercentFormatter(1.0)
        )
    else:
        panels[0].set_box_aspect(0.7)
    for axes in panels:
        _label_sides(axes, data)
    keys = [Patch(color=_REGIONS[k], label=names[k]) for k in np.unique(kinds)]
    figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return figure


def _label_sides(axes: Axes, data: xr.Dataset) -> None:
    for axis, side in ((axes.xaxis, data["first"]), (axes.yaxis, data["second"])):
        parameter_axis(
            axis, short(plain_name(side.parameter), 48), side.values[[0, -1]], side.attrs
        )


def _policy_regions(data: xr.Dataset) -> Figure:
    """A panel for each of the commonest named policies, and a last for all strict points."""
    names = data["name"].sortby(-data["rests"].sum(["first", "second"])).values[: len(PALETTE) - 1]
    columns = 2 if len(names) in (1, 3) else min(len(names) + 1, 3)
    rows = math.ceil((len(names) + 1) / columns)
    figure = new_figure(9.6, rows * (3.7 if columns < 3 else 3.1))
    panels = [figure.add_subplot(rows, columns, k + 1) for k in range(len(names) + 1)]
    for axes, name, colour in zip(panels, names, PALETTE, strict=False):
        _paint(
            axes,
            data["first"],
            data["second"],
            data["rests"].sel(name=name).values - 1,
            [colour + "99"],
        )
        axes.set_title(short(name, 40), size=10)
    shown, label = (
        ("profit_gain", "best profit gain at a strict point")
        if "profit_gain" in data
        else ("stable", "strict points")
    )
    mesh = panels[-1].pcolormesh(
        data["first"],
        data["second"],
        data[shown],
        cmap="cividis",
        vmin=0,
        vmax=1 if shown == "profit_gain" else None,
        rasterized=True,
    )
    figure.colorbar(mesh, format=PercentFormatter(1.0) if shown == "profit_gain" else None)
    panels[-1].set_title(label, size=10)
    for axes in panels:
        _label_sides(axes, data)
    return figure
