"""The figure `effects`: each remedy's effects with their intervals, in the order of their rank."""

from functools import partial

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from restpoint.results.facts import Facts
from restpoint.results.style import INK, PALETTE, Plan, new_figure, short
from restpoint.verbs.statics.report.effects import (
    LABELS,
    SHARES,
    groups,
    short_name,
    shown_measures,
)

_UNCLEAR = "#777777"
_LOOKS = {
    "helps": (PALETTE[0], "o"),
    "no effect shown": (_UNCLEAR, "s"),
    "backfires": (PALETTE[1], "X"),
}


def effects_figure(facts: Facts) -> dict[str, Plan]:
    if len({*facts["remedies"]["changes"].values}) == 1:
        return {}
    caption = "What each change does, beside the market as it is. Bars are 95% intervals."
    if facts["remedies"].attrs["criterion"]:
        caption += f" The changes are ranked by the gain to {facts['remedies'].attrs['gainer']}."
    return {"effects": Plan(partial(_intervals, facts), caption)}


def _intervals(facts: Facts) -> Figure:
    found, measures = [*groups(facts)], shown_measures(facts["remedies"])
    changes = found[0][1].sizes["market"] - 1
    figure = new_figure(2.6 + 2.35 * len(measures), 0.9 + len(found) * (0.45 + 0.3 * changes))
    panels = figure.subplots(len(found), len(measures), sharex="col", sharey="row", squeeze=False)
    used = set[str]()
    for row_of_panels, (words, group) in zip(panels, found, strict=True):
        rows = [group.isel(market=k + 1) for k in range(changes)]
        looks = [
            "helps" if row["helps"] else "backfires" if row["backfires"] else "no effect shown"
            for row in rows
        ]
        used |= {*looks}
        for axes, name in zip(row_of_panels, measures, strict=True):
            axes.axvline(0, color=INK, lw=0.8)
            axes.grid(axis="y", color="#eeeeee")
            for place, (row, look) in enumerate(zip(rows, looks, strict=True)):
                scale, (colour, shape) = 100 if name in SHARES else 1, _LOOKS[look]
                mean, low, high = (
                    scale * row[f"{name}_change{end}"].item() for end in ("", "_low", "_high")
                )
                axes.plot([low, high], [place, place], color=colour, lw=2)
                axes.plot(mean, place, shape, color=colour, ms=5.5)
        row_of_panels[0].set_yticks(range(changes), [short(short_name(row), 34) for row in rows])
        row_of_panels[0].set_ylim(changes - 0.5, -0.5)
        if words:
            row_of_panels[0].set_title(short(words, 90), fontsize=10, loc="left")
    for axes, name in zip(panels[-1], measures, strict=True):
        axes.set_xlabel(f"change in {LABELS[name]}" + (", points" if name in SHARES else ""))
        axes.locator_params(axis="x", nbins=4)
    if facts["remedies"].attrs["criterion"]:
        looks = [look for look in _LOOKS if look in used]
        keys = [Line2D([], [], color=_LOOKS[look][0], marker=_LOOKS[look][1]) for look in looks]
        figure.legend(keys, looks, loc="outside upper center", ncols=3)
    return figure
