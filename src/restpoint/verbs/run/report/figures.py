"""The figure of where the runs ended."""

from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from restpoint.results import style
from restpoint.results.facts import Facts
from restpoint.results.style import INK, Plan, new_figure


def shares_figure(facts: Facts) -> dict[str, Plan]:
    caption = "The share of runs that ended at each rest point, with 95% Wilson intervals."
    return {"shares": Plan(partial(_shares, facts), caption)}


def _shares(facts: Facts) -> Figure:
    numbers, names = [*facts.outcomes()], [*facts.outcomes().values()]
    match = facts["match"].sel(outcome=numbers)
    share, low, high = (match[name].values for name in ("share", "share_low", "share_high"))
    figure = new_figure(4.8, 1.0 + 0.35 * len(numbers))
    axes = figure.subplots()
    axes.barh(names, share, height=0.6, color=style.outcome_colours(facts)[numbers])
    axes.errorbar(share, names, xerr=[share - low, high - share], fmt="none", c=INK, capsize=3)
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1.0))
    axes.set(xlim=(0, 1.01), xlabel="share of runs", ylabel="rest point")
    return figure
