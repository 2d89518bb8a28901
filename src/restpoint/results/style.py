"""How figures look. Colours are Okabe and Ito's, which colour-blind readers can tell apart."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator
from numpy.typing import NDArray

from restpoint.results.facts import Facts
from restpoint.results.formats import as_image

INK = "#222222"
FAINT = "#b4bcc4"
CYCLE = "#d55e00"
_NO_OUTCOME = "#777777"
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")

_SETTINGS: Any = {
    "text.parse_math": False,  # a dollar sign in a state's name is a dollar sign
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 10,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.hashsalt": "restpoint",
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MARKERS = {"stable": ("o", INK), "unstable": ("o", "white")}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS):
        yield


class Plan(NamedTuple):
    painter: Callable[[], Figure]
    caption: str

    def draw(self) -> Figure:
        with styled():
            return self.painter()


def first_of(number: int, most: int, things: str) -> str:
    """A caption's clause for when only some are drawn."""
    return f", for the first {most:,} of {number:,} {things}" if number > most else ""


def short(name: str, longest: int = 24) -> str:
    return name if len(name) <= longest else name[: longest - 1] + "\N{HORIZONTAL ELLIPSIS}"


def over_periods(axes: Axes, last: int, logarithmic: bool = False) -> None:
    """Periods on a logarithmic axis, and with `logarithmic` the heights too."""
    axes.set(xscale="log", xlim=(1, max(last, 10)))
    if logarithmic:
        low, high = np.log10(axes.dataLim.intervaly)
        axes.set(yscale="log", ylim=(10.0 ** math.floor(low), 10.0 ** (math.floor(high) + 1)))
    for axis in (axes.xaxis, axes.yaxis)[: 1 + logarithmic]:
        axis.set_major_formatter(FuncFormatter(_power_of_ten))
        axis.set_minor_locator(NullLocator())


def _power_of_ten(value: float, position: int | None) -> str:
    return "10" + str(round(math.log10(value))).translate(_SUPERSCRIPTS)


class _Figure(Figure):
    """Keeps its style when it is saved, and shows in a notebook that has not loaded pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        return as_image(self, "png", 100)


def new_figure(width: float, height: float) -> Figure:
    return _Figure(figsize=(width, height), layout="constrained")


def marker(stability: str) -> dict[str, Any]:
    """Filled for stable, hollow for unstable, and a diamond where there is no verdict."""
    shape, face = _MARKERS.get(stability, ("D", FAINT))
    return {"marker": shape, "mfc": face, "mec": INK, "mew": 1.3, "ms": 7, "ls": "none"}


def outcome_colours(facts: Facts) -> NDArray[np.str_]:
    """[outcome]: the commonest rest points get the palette; the rest, and none, are greys."""
    ranks = (-facts["match"]["count"].values[1:]).argsort(kind="stable").argsort()
    return np.array([_NO_OUTCOME, *np.array([*PALETTE, INK])[np.minimum(ranks, len(PALETTE))]])


def run_colours(facts: Facts) -> list[str]:
    if "match" not in facts:
        return [PALETTE[0]] * facts["runs"].sizes["run"]
    return outcome_colours(facts)[facts["match"]["rest_point"].values].tolist()


def run_keys(facts: Facts, **look: Any) -> list[Line2D]:
    """Legend entries for the colours that runs have."""
    if "match" not in facts:
        return []
    colours, counts = outcome_colours(facts), facts["match"]["count"].values
    names = {colours[k]: f"runs at {k}" for k in range(1, len(counts)) if counts[k]}
    if INK in names:
        names[INK] = "runs at others"
    if counts[0]:
        names[_NO_OUTCOME] = "runs at none"
    return [Line2D([], [], color=colour, label=name, **look) for colour, name in names.items()]


def band(axes: Axes, data: xr.DataArray, colour: str, label: str) -> Line2D:
    """The median run, and the middle 80% of runs."""
    periods = data["period"].values[1:]
    low, middle, high = np.nanquantile(data.values[:, 1:], [0.1, 0.5, 0.9], axis=0)
    axes.fill_between(periods, low, high, color=colour, alpha=0.2, lw=0)
    return axes.plot(periods, middle, color=colour, lw=1.6, label=label)[0]


def legend_above(axes: Axes, keys: list[Line2D], columns: int = 3) -> None:
    # Labels are passed apart, since one that starts with an underscore would be left out.
    labels = [str(key.get_label()) for key in keys]
    axes.legend(
        keys,
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        handlelength=1.4,
        columnspacing=1.2,
    )


def parameter_axis(axis: Axis, label: str, ends: Any, about: Mapping[Any, Any]) -> None:
    """`about` says whether it is `logarithmic`, and gives the study's `own_value` to mark."""
    axes, name = axis.axes, "x" if axis is axis.axes.xaxis else "y"
    if about["logarithmic"]:
        axes.set(**{f"{name}scale": "log"})
        axis.set_major_formatter(FuncFormatter(_power_of_ten))
        axis.set_minor_locator(NullLocator())
    axes.set(**{f"{name}label": label, f"{name}lim": tuple(ends)})
    if np.isfinite(own := about["own_value"]):
        (axes.axvline if name == "x" else axes.axhline)(own, color=FAINT, lw=0.8, zorder=1.5)


def benchmark_lines(draw: Callable[..., Line2D], facts: Facts) -> list[Line2D]:
    """At the firms' mean action in each benchmark, where actions have values."""
    if "market" not in facts or "mean_action" not in facts["market"]:
        return []
    levels = facts["market"]["mean_action"].mean("player").values
    looks = {"static Nash": (0, (4, 2.5)), "joint optimum": (0, (1, 1.8))}
    return [
        draw(level, color=INK, lw=0.9, ls=ls, label=name)
        for level, (name, ls) in zip(levels, looks.items(), strict=True)
    ]
