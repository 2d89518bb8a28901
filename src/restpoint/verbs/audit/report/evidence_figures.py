"""The event study of a log, and the range of each firm's net gain from undercutting."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from restpoint.results.facts import Facts
from restpoint.results.style import FAINT, INK, PALETTE, Plan, first_of, new_figure, short
from restpoint.verbs.audit.report.figures import SIDES

_TITLES = ("to the static best response", "towards competition", "away from it (placebo)")
_MOST_FIRMS = 4


def evidence_figures(facts: Facts) -> dict[str, Plan]:
    plans = {}
    if "responses" in facts and facts["responses"]["events"].any():
        caption = (
            "Prices around the deviations in the log, less those around like periods with no "
            f"deviation{first_of(len(facts.players), _MOST_FIRMS, 'firms')}. Bands are 95% "
            "intervals."
        )
        plans["responses"] = Plan(partial(_responses, facts), caption)
    if facts["evidence"]["net_gain"].notnull().any():
        caption = (
            "The range of each firm's discounted gain from one period at its static best "
            "response. Left of zero, that does not pay."
        )
        plans["deterrence"] = Plan(partial(_deterrence, facts), caption)
    return plans


def _responses(facts: Facts) -> Figure:
    names, responses = facts.players[:_MOST_FIRMS], facts["responses"]
    figure = new_figure(9.6, 0.9 + 2.2 * len(names))
    panels = figure.subplots(len(names), len(_TITLES), sharex=True, sharey=True)
    for (firm, kind), axes in np.ndenumerate(panels):
        own = responses.isel(player=firm, deviation=kind)
        axes.axhline(0, color=FAINT, lw=0.8)
        keys = []
        for (side, colour), shape in zip(SIDES.items(), "os", strict=True):
            path = own.sel(side=side)
            axes.fill_between(
                path["lag"], path["lowest"], path["highest"], color=colour, alpha=0.2, lw=0
            )
            keys += axes.plot(
                path["lag"], path["change"], f"{shape}-", color=colour, ms=3, lw=1.2, label=side
            )
        axes.set_title(
            f"{short(names[firm], 12)} {_TITLES[kind]}: {own['events'].item():,}", fontsize=9
        )
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        axes.set(
            xlabel="periods after the deviation",
            ylabel=f"change in {facts['evidence'].attrs['level']}",
        )
        axes.label_outer()
    figure.legend(handles=keys, loc="outside lower center", ncols=2)
    return figure


def _deterrence(facts: Facts) -> Figure:
    figure = new_figure(4.8, 1.0 + 0.4 * len(facts.players))
    axes = figure.subplots()
    axes.axvline(0, color=INK, lw=0.9)
    for k, ends in enumerate(facts["evidence"]["net_gain"].values):
        axes.plot(ends, [k, k], "|-", color=PALETTE[0], lw=3, ms=11, mew=2)
    axes.set_yticks(range(len(facts.players)), [*map(short, facts.players)])
    axes.set(xlabel="net gain from undercutting once", ylim=(len(facts.players) - 0.5, -0.5))
    return figure
