"""The figures of a prediction: the portrait of its ODE, and its eigenvalues."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from restpoint.results.facts import Facts, is_complex
from restpoint.results.finite_facts import FiniteFacts
from restpoint.results.style import FAINT, INK, Plan, first_of, new_figure
from restpoint.verbs.predict.report.portrait import MOST_DOTS, portrait
from restpoint.verbs.predict.report.simplex import panels, simplex_portrait


def portraits(facts: Any) -> dict[str, Plan]:
    runs = facts["runs"].sizes["run"] if "runs" in facts and "path" in facts["runs"] else 0
    dots = f" Dots are the final policies{first_of(runs, MOST_DOTS, 'runs')}." if runs else ""
    return (_in_a_plane if "window" in facts["portrait"] else _in_simplices)(facts, dots)


def _in_a_plane(facts: Facts, dots: str) -> dict[str, Plan]:
    coordinates = len(facts.players) * len(facts.states)
    seen = ", seen in two of its coordinates" if coordinates > 2 else ""
    caption = f"Paths of the limiting ODE{seen}, and its numbered rest points.{dots}"
    plans = {"portrait": Plan(partial(portrait, facts, "whole"), caption)}
    whole, close = np.ptp(facts["portrait"]["window"].values, axis=1)
    if (close < 0.6 * whole).any() and "stable" in facts["rest_points"]["stability"].values:
        plans["close-up"] = Plan(partial(portrait, facts, "close"), "The same, close up.")
    return plans


def _in_simplices(facts: FiniteFacts, dots: str) -> dict[str, Plan]:
    if not (shown := panels(facts)):
        return {}
    states = first_of(len(facts.states), shown[-1].state + 1, "states")
    caption = f"Paths of the limiting ODE and its numbered rest points{states}.{dots}"
    if facts.game.sizes["action"] > 3:
        caption += " With over three actions, different mixed actions can fall on one spot."
    return {"portrait": Plan(partial(simplex_portrait, facts), caption)}


def eigenvalues(facts: Facts) -> dict[str, Plan]:
    if not any(np.isfinite(point["eigenvalue_real"][0]) for point in facts.featured()):
        return {}
    caption = "Eigenvalues of the ODE. A rest point is stable if all of them lie left of zero."
    return {"eigenvalues": Plan(partial(_eigenvalues, facts), caption)}


def _eigenvalues(facts: Facts) -> Figure:
    judged = facts["rest_points"]["eigenvalue_real"].dropna("point", how="all")["point"].values
    names = {number: name for number, name in facts.outcomes().items() if number in judged}
    points = facts["rest_points"].sel(point=[*names])
    real = points["eigenvalue_real"].values
    paired = is_complex(points)
    rows = np.indices(real.shape)[0]
    figure = new_figure(4.8, 1.5 + 0.35 * len(names))
    axes = figure.subplots()
    for chosen, shape, label in ((~paired, "o", "real"), (paired, "x", "complex pair")):
        if (chosen & np.isfinite(real)).any():
            axes.plot(real[chosen], rows[chosen], shape, color=INK, alpha=0.7, ms=6, label=label)
    axes.axvline(0, color=INK, lw=0.8)
    axes.grid(axis="y", color=FAINT, lw=0.4)
    axes.set_yticks(range(len(names)), names.values())
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel="real part", ylabel="rest point")
    figure.legend(loc="outside lower center", ncols=2)
    return figure
