"""The prices of the first series to look at, with the stretches that the screens have marked."""

import math
from functools import partial

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from restpoint.results.facts import Facts
from restpoint.results.style import PALETTE, Plan, new_figure, short
from restpoint.verbs.screen.report.reasons import name_of, ranked, stretches_of

# Each screen has its own strip above the prices, so that none is told by its colour alone.
_SCREENS = {
    "cycling": ("cycles", PALETTE[4]),
    "regime_break": ("break", PALETTE[1]),
    "adoption": ("algorithm", PALETTE[3]),
    "high_regime": ("high regime", PALETTE[2]),
}
_STRIP = 0.1  # of a panel's height


def price_figure(facts: Facts) -> dict[str, Plan]:
    caption = (
        "The prices of the first series in the ranking. Bars and shading mark the stretches that "
        "a screen found."
    )
    if (facts["drawn"]["highest"] > facts["drawn"]["lowest"]).any():
        caption += " In a long series the line is a running mean, within the range of the prices."
    return {"prices": Plan(partial(_prices, facts), caption)}


def _prices(facts: Facts) -> Figure:
    chosen = ranked(facts, facts["drawn"].sizes["of_series"])
    columns = 1 + (len(chosen) > 3)
    lines = math.ceil(len(chosen) / columns)
    figure = new_figure(9.6, 0.6 + 2.3 * lines)
    for k, series in enumerate(chosen):
        _panel(figure.add_subplot(lines, columns, k + 1), facts, series)
    return figure


def _panel(axes: Axes, facts: Facts, series: xr.Dataset) -> None:
    drawn = facts["drawn"].sel(of_series=series["series"].item()).dropna("step", subset=["time"])
    times = drawn["time"].values
    if (drawn["highest"] > drawn["lowest"]).any():
        axes.fill_between(
            times,
            drawn["lowest"],
            drawn["highest"],
            step="post",
            color=PALETTE[0],
            alpha=0.25,
            lw=0,
        )
    axes.step(
        times, drawn["price"], where="post", color=PALETTE[0], lw=1.2 if len(times) < 400 else 0.7
    )
    marked = {
        name: own
        for name in _SCREENS
        if (own := stretches_of(facts, series, name)).sizes["stretch"]
    }
    low, high = axes.get_ylim()
    top = 1 - _STRIP * len(marked)
    axes.set_ylim(low, low + (high - low) / top)
    for k, (name, stretches) in enumerate(marked.items()):
        (label, colour), bottom = _SCREENS[name], top + k * _STRIP
        label = _break_label(series) if name == "regime_break" else label
        for start, end in zip(stretches["start"].values, stretches["end"].values, strict=True):
            axes.axvspan(start, end, bottom + 0.01, bottom + _STRIP, color=colour, alpha=0.45, lw=0)
            if not k:
                axes.axvspan(start, end, 0, top, color=colour, alpha=0.08, lw=0)
        place = axes.get_xaxis_transform()
        widest = (stretches["end"] - stretches["start"]).values.argmax()
        axes.text(
            stretches["start"].values[widest],
            bottom + _STRIP / 2,
            f" {label}",
            transform=place,
            va="center",
            fontsize=8,
        )
    axes.set_title(
        f"{series['rank'].item()}. {short(name_of(series), 52)}", fontsize=10, loc="left"
    )
    axes.set_ylabel("price")
    if times.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        axes.set_xlabel("period")


def _break_label(series: xr.Dataset) -> str:
    signs = {
        "higher": series["marked_mean"] > series["other_mean"] + series["other_sd"] / 2,
        "steadier": series["marked_sd"] < 0.8 * series["other_sd"],
    }
    return " and ".join(filter(signs.get, signs)) or "break"
