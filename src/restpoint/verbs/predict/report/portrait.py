"""The phase portrait: paths of the ODE, its rest points, and where the runs ended."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from restpoint.core.arrays import Array
from restpoint.results.facts import Facts
from restpoint.results.style import CYCLE, FAINT, INK, marker, new_figure, run_colours, run_keys

MOST_DOTS = 2000

_DOT = 14
_KEYS = {"not-applicable": "no verdict"}


def portrait(facts: Facts, view: str) -> Figure:
    data = facts["portrait"].sel(view=view)
    players, states = data["axis_player"].values.tolist(), data["axis_state"].values.tolist()
    plane = ..., [*map(facts.players.index, players)], [*map(facts.states.index, states)]
    window = data["window"].values
    extent = window[1] - window[0]
    figure = new_figure(4.8, 5.0)
    axes = figure.subplots()
    draw_flow(axes, data["path"].values.swapaxes(0, 1), extent)
    loops = facts["cycles"]["policy"].values if "cycles" in facts else ()
    for loop in loops:
        axes.plot(*loop[plane].T, color=CYCLE, lw=1.8, zorder=2)
    draw_outcomes(axes, facts, lambda policy: policy[plane], extent)
    xlim, ylim = (window + 0.03 * np.array([-extent, extent])).T
    xlabel, ylabel = map(facts.coordinate, players, states, strict=True)
    axes.set(xlim=xlim, ylim=ylim, xlabel=xlabel, ylabel=ylabel)
    axes.locator_params(nbins=6)
    figure.legend(
        handles=outcome_keys(facts) + ([cycle_key()] if len(loops) else []),
        loc="outside lower center",
        ncols=3,
    )
    return figure


def draw_outcomes(
    axes: Axes,
    facts: Facts,
    project: Callable[[Array], Array],
    extent: Array,
    arrived: float = _DOT,
) -> None:
    """The final policies and the rest points. `project` takes policies to the plane.

    `arrived` is the area of the dot of a run that ended at a rest point.
    """
    if "runs" in facts and (facts.has_paths or "late_policy" in facts["runs"]):
        final = project(
            facts["runs"].get("late_policy", facts["runs"]["policy"]).values[:MOST_DOTS]
        )
        colours = run_colours(facts)[:MOST_DOTS]
        at = facts["match"]["rest_point"].values[:MOST_DOTS] if "match" in facts else 0
        axes.scatter(
            final[:, 0],
            final[:, 1],
            s=np.where(at, arrived, _DOT),
            c=colours,
            alpha=0.75,
            lw=0,
            zorder=3,
        )

    # Rest points that fall on one spot in this plane share a label.
    labels: dict[int, list[str]] = {}
    places = np.array([project(point["policy"].values) for point in facts.featured()])
    for point, place in zip(facts.featured(), places, strict=True):
        if point["continuum"]:
            axes.plot(*project(facts.members(point)).T, ".", color=INK, ms=2, zorder=2)
        axes.plot(*place, **marker(point["stability"].item()), zorder=4)
        first = (np.abs(places - place) < 0.035 * extent).all(axis=1).argmax()
        labels.setdefault(int(first), []).append(str(point["point"].item()))
    for spot, numbers in labels.items():
        axes.annotate(
            ", ".join(numbers), places[spot], (7, 7), textcoords="offset points", zorder=5
        )


def outcome_keys(facts: Facts) -> list[Line2D]:
    kinds = dict.fromkeys(point["stability"].item() for point in facts.featured())
    keys = [Line2D([], [], label=_KEYS.get(kind, kind), **marker(kind)) for kind in kinds]
    return keys + run_keys(facts, marker="o", ms=4, ls="none")


def cycle_key() -> Line2D:
    return Line2D([], [], color=CYCLE, lw=1.8, label="cycle of the ODE")


def draw_flow(axes: Axes, paths: Array, extent: Array) -> None:
    """`paths` is [line, step, axis]. Each gets an arrowhead a little way along it."""
    axes.add_collection(LineCollection(list(paths), colors=FAINT, linewidths=0.8))
    travelled = np.linalg.norm(np.diff(paths, axis=1) / extent, axis=2).cumsum(axis=1)
    head = {"arrowstyle": "-|>", "color": FAINT, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
    for path, lengths in zip(paths, travelled, strict=True):
        if lengths[-1] > 0.02:
            step = np.searchsorted(lengths, min(0.4 * lengths[-1], 0.25))
            axes.annotate("", tuple(path[step + 1]), tuple(path[step]), arrowprops=head, zorder=1)
